/* perftally loops: a recording's hottest loops, and what holds each back. */
#include "tools/report/loops.h"

#include "cli/common/recorded.h"

enum {
	OPTION_TOTAL = OPTION_LONG_ONLY,
};

static const struct option_spec options[] = {
	RECORDED_OPTIONS,
	{ 'n', "top", "N", "show the N hottest loops, or with 0 all (10)" },
	{ OPTION_TOTAL, "total", NULL, "rank them with their inner loops and what they call" },
	REPORT_OPTIONS,
};

struct call {
	struct delivery *delivery;
	struct hot_loops_request request;
};

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	if (option->id == 'n')
		return option_number(option, argument, 0, UINT32_MAX, &call->request.most);
	if (option->id == OPTION_TOTAL)
		call->request.by_total = true;
	else if (!recorded_option(&call->request.from, option, argument))
		return delivery_option(call->delivery, option, argument);
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(delivery_free) struct delivery delivery = { 0 };
	struct call call = { &delivery, .request.most = USUAL_LOOPS };
	char **operands;
	TRY(options_parse(&loops_command, argc, argv, take_option, &call, &operands));
	if (*operands && !call.request.from.path)
		call.request.from.path = *operands++;
	if (*operands)
		return usage_error(&loops_command, "unexpected '%.80s'; it reads one recording",
				   *operands);
	TRY(recorded_open_delivery(&delivery));

	AUTO(hot_loops_free) struct hot_loops result = { 0 };
	TRY(hot_loops_report(&call.request, &result));
	TRY(delivery_send(&delivery, &result.report));
	ending->status = recorded_status(&result.recorded);
	return NULL;
}

const struct command loops_command = {
	"loops",	  "[FILE]",   "Show a recording's hottest loops, and what holds each back",
	OPTIONS(options), .run = run,
};
