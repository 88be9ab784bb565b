/* perftally counters: how many there are, and how many are free now. */
#include "cli/common/census.h"

enum {
	OPTION_NOMINAL = OPTION_LONG_ONLY,
};

static const struct option_spec options[] = {
	{ OPTION_NOMINAL, "nominal", NULL,
	  "show libpfm's figures even where counters can be measured" },
	REPORT_OPTIONS,
};

struct request {
	struct delivery delivery;
	bool nominal;
};

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct request *request = state;
	request->nominal |= option->id == OPTION_NOMINAL;
	return option->id == OPTION_NOMINAL ? NULL
					    : delivery_option(&request->delivery, option, argument);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	(void)ending;
	struct request request = { 0 };
	char **operands;
	TRY(options_parse(&counters_command, argc, argv, take_option, &request, &operands));
	if (*operands)
		return usage_error(&counters_command, "unexpected argument '%.80s'", *operands);
	struct tally_error *error = census_show(&request.delivery, request.nominal);
	delivery_free(&request.delivery);
	return error;
}

const struct command counters_command = {
	"counters",	  "",	      "Measure how many counters there are, and how many are free",
	OPTIONS(options), .run = run,
};
