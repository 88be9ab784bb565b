/* perftally diff: where one program spends more than another. */
#include <sys/stat.h>

#include "base/text.h"
#include "cli/common/progress.h"
#include "cli/common/recorded.h"
#include "cli/diff/report.h"

enum {
	OPTION_BY = OPTION_LONG_ONLY,
	OPTION_SHOW_OUTPUT,
	OPTION_IGNORE_FAILURE,

	DEFAULT_ROUNDS = 10,
	DEFAULT_ROWS = 15,
	ROUNDS_MAX = 1000,
};

static const struct option_spec options[] = {
	{ OPTION_BY, "by", "WHAT", "function (the default), line or loop" },
	{ 'n', "top", "N", "show N rows, and every sure change (default 15); 0 for all" },
	{ 'e', "event", "NAME", "the event to sample, or to take from the recordings" },
	{ 'r', "runs", "N", "run each command N times (default 10)" },
	{ 'w', "warmup", "N", "and N times before that (default 1)" },
	{ 'F', "freq", "HZ", "sample the commands so often" },
	{ 'S', "shell", "SHELL", "run them in this shell, or 'none'" },
	{ OPTION_IGNORE_FAILURE, "ignore-failure", NULL, "go on if one fails" },
	{ OPTION_SHOW_OUTPUT, "show-output", NULL, "send their output to standard error" },
	WINDOW_OPTION,
	SYMBOL_OPTIONS,
	REPORT_OPTIONS,
};

struct call {
	struct diff_request request;
	struct delivery *delivery;
	uint64_t most_rows;
	const char *for_commands; /* an option that was given, and is of use to commands alone */
};

static struct tally_error *take_by(enum diff_by *by, const char *argument)
{
	for (*by = 0; *by <= DIFF_BY_LOOP; ++*by)
		if (text_equal(argument, diff_by_name(*by)))
			return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID, "--by cannot be '%.40s'", argument),
			    "one of: function line loop");
}

static struct tally_error *take_run_option(struct call *call, const struct option_spec *option,
					   const char *argument)
{
	struct diff_request *request = &call->request;
	call->for_commands = option->name;
	request->ignores_failure |= option->id == OPTION_IGNORE_FAILURE;
	request->shows_output |= option->id == OPTION_SHOW_OUTPUT;
	switch (option->id) {
	case 'r':
		return option_number(option, argument, 1, ROUNDS_MAX,
				     &request->schedule.most_rounds);
	case 'w':
		return option_number(option, argument, 0, ROUNDS_MAX, &request->schedule.warm_ups);
	case 'F':
		return option_number(option, argument, 1, INT32_MAX, &request->frequency);
	case 'S':
		request->shell = argument;
		return NULL;
	default:
		return NULL;
	}
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct call *call = state;
	switch (option->id) {
	case OPTION_BY:
		return take_by(&call->request.by, argument);
	case 'n':
		return option_number(option, argument, 0, UINT32_MAX, &call->most_rows);
	case 'e':
		call->request.choice.event = argument;
		return NULL;
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(call->delivery, option, argument);
	default:
		return recorded_option(&call->request.choice, option, argument)
			       ? NULL
			       : take_run_option(call, option, argument);
	}
}

/* Some file systems make every file executable, and a mistyped name is not to be run. */
static bool is_recording(const char *operand)
{
	struct stat file;
	if (text_equal(operand, "-"))
		return true;
	bool exists = !stat(operand, &file);
	if (strstr(basename(operand), ".data") && (exists || !strchr(operand, ' ')))
		return true;
	return exists && !S_ISDIR(file.st_mode) && !(file.st_mode & 0111);
}

static struct tally_error *take_operands(struct call *call, char **operands)
{
	struct diff_request *request = &call->request;
	if (!operands[0] || !operands[1] || operands[2])
		return usage_error(&diff_command,
				   "give two recordings, or two commands, each in quotes");
	request->operands[SIDE_BEFORE] = operands[0];
	request->operands[SIDE_AFTER] = operands[1];
	request->runs_commands = !is_recording(operands[0]);
	if (request->runs_commands == is_recording(operands[1]))
		return usage_error(
			&diff_command,
			"'%.200s' is taken for a recording, but there is none at '%.200s'",
			operands[request->runs_commands], operands[!request->runs_commands]);
	if (!request->runs_commands && call->for_commands)
		return usage_error(&diff_command, "--%s is for commands, and these are recordings",
				   call->for_commands);
	if (text_equal(operands[0], "-") && text_equal(operands[1], "-"))
		return usage_error(&diff_command, "only one recording can be standard input");
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(delivery_free) struct delivery delivery = { 0 };
	struct call call = {
		.delivery = &delivery,
		.request.schedule = { .warm_ups = 1, .most_rounds = DEFAULT_ROUNDS },
		.most_rows = DEFAULT_ROWS,
	};
	char **operands;
	TRY(options_parse(&diff_command, argc, argv, take_option, &call, &operands));
	TRY(take_operands(&call, operands));
	TRY(recorded_open_delivery(&delivery));

	AUTO(diff_result_free) struct diff_result result = { 0 };
	struct progress_bar bar = { 0 };
	if (!call.request.shows_output)
		call.request.schedule.listener = progress_bar_listener(&bar);
	struct tally_error *error = diff_run(&call.request, &result);
	progress_bar_clear(&bar);
	*ending = result.ending;
	TRY(error);
	diff_report(&result, call.most_rows);
	TRY(delivery_send(&delivery, &result.report));
	ending->status = result.damaged ? EXIT_DAMAGED : 0;
	return NULL;
}

const struct command diff_command = {
	"diff",
	"BEFORE.data AFTER.data | 'BEFORE' 'AFTER'",
	"Tell which functions, lines or loops take more time than before",
	OPTIONS(options),
	.run = run,
};
