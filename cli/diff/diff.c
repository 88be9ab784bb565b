/* perftally diff: where one program spends more than another. */
#include "cli/diff/diff.h"

#include <sys/stat.h>

#include "base/stats/maths.h"
#include "base/text.h"
#include "cli/common/delivery.h"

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
	SYMBOL_OPTIONS,
	REPORT_OPTIONS,
};

struct call {
	struct diff_job job;
	struct delivery delivery;
	uint64_t rounds;
	const char *for_commands; /* an option that was given, and is of use to commands alone */
};

void diff_job_free(struct diff_job *job)
{
	report_free(&job->report);
	for (enum side side = 0; side < SIDES; side++)
		recorded_free(&job->firsts[side]);
	diff_free(&job->diff);
	arena_free(&job->arena);
}

static void call_free(struct call *call)
{
	diff_job_free(&call->job);
	delivery_free(&call->delivery);
}

static struct tally_error *take_by(struct diff *diff, const char *argument)
{
	for (diff->by = 0; diff->by <= DIFF_BY_LOOP; diff->by++)
		if (text_equal(argument, diff_by_name(diff->by)))
			return NULL;
	return error_advise(error_new(TALLY_ERROR_INVALID, "--by cannot be '%.40s'", argument),
			    "one of: function line loop");
}

static struct tally_error *take_run_option(struct call *call, const struct option_spec *option,
					   const char *argument)
{
	struct diff_job *job = &call->job;
	call->for_commands = option->name;
	job->ignores_failure |= option->id == OPTION_IGNORE_FAILURE;
	job->shows_output |= option->id == OPTION_SHOW_OUTPUT;
	switch (option->id) {
	case 'r':
		return option_number(option, argument, 1, ROUNDS_MAX, &call->rounds);
	case 'w':
		return option_number(option, argument, 0, ROUNDS_MAX, &job->warm_ups);
	case 'F':
		return option_number(option, argument, 1, INT32_MAX, &job->sampling.frequency);
	case 'S':
		job->shell = argument;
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
		return take_by(&call->job.diff, argument);
	case 'n':
		return option_number(option, argument, 0, UINT32_MAX, &call->job.most_rows);
	case 'e':
		call->job.choice.event = argument;
		return NULL;
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(&call->delivery, option, argument);
	default:
		return recorded_option(&call->job.choice, option, argument)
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
	struct diff_job *job = &call->job;
	if (!operands[0] || !operands[1] || operands[2])
		return usage_error(&diff_command,
				   "give two recordings, or two commands, each in quotes");
	job->operands[SIDE_BEFORE] = operands[0];
	job->operands[SIDE_AFTER] = operands[1];
	job->runs_commands = !is_recording(operands[0]);
	if (job->runs_commands == is_recording(operands[1]))
		return usage_error(
			&diff_command,
			"'%.200s' is taken for a recording, but there is none at '%.200s'",
			operands[job->runs_commands], operands[!job->runs_commands]);
	if (!job->runs_commands && call->for_commands)
		return usage_error(&diff_command, "--%s is for commands, and these are recordings",
				   call->for_commands);
	if (text_equal(operands[0], "-") && text_equal(operands[1], "-"))
		return usage_error(&diff_command, "only one recording can be standard input");
	job->diff.most_rounds = job->runs_commands ? call->rounds : 1;
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(call_free)
	struct call call = {
		.job = { .most_rows = DEFAULT_ROWS, .warm_ups = 1 },
		.rounds = DEFAULT_ROUNDS,
	};
	struct diff_job *job = &call.job;
	char **operands;
	TRY(options_parse(&diff_command, argc, argv, take_option, &call, &operands));
	TRY(take_operands(&call, operands));
	TRY(recorded_open_delivery(&call.delivery));
	TRY(maths_load());
	job->shows_progress =
		!job->shows_output && isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
	TRY(job->runs_commands ? diff_run_commands(job, ending)
			       : diff_add_round(job, job->operands));
	TRY(diff_finish(&job->diff, job->rounds));
	diff_report(job);
	TRY(delivery_send(&call.delivery, &job->report));
	ending->status = job->damaged ? EXIT_DAMAGED : 0;
	return NULL;
}

const struct command diff_command = {
	"diff",
	"BEFORE.data AFTER.data | 'BEFORE' 'AFTER'",
	"Tell which functions, lines or loops take more time than before",
	OPTIONS(options),
	.run = run,
};
