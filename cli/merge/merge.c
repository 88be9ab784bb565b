/* perftally merge: its options. */
#include "cli/merge/merge.h"

#include "cli/common/delivery.h"
#include "cli/common/recorded.h"

enum {
	OPTION_TOP = OPTION_LONG_ONLY,
	OPTION_BY,
	OPTION_LATEST,
	OPTION_CPU_MODEL,
	OPTION_MIX_CPUS,
	OPTION_STRICT,

	USUAL_TOP = 5,
};

static const struct option_spec options[] = {
	{ OPTION_TOP, "top", "N", "show the N slowest ranks and hosts, or all with 0 (5)" },
	{ OPTION_BY, "by", "EVENT", "the slowest are those with the most of EVENT (wall-time)" },
	{ OPTION_LATEST, "latest", NULL, "leave out what earlier jobs have left in the folder" },
	{ OPTION_CPU_MODEL, "cpu-model", "ID", "merge only the ranks that ran on this model" },
	{ OPTION_MIX_CPUS, "mix-cpus", NULL, "add up the counts of different CPU models" },
	{ OPTION_STRICT, "strict", NULL, "exit with 125 unless every count is exact" },
	REPORT_OPTIONS,
};

struct merge_job {
	struct merge_request request;
	struct delivery *delivery;
	uint64_t top;
	bool strict;
};

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct merge_job *job = state;
	switch (option->id) {
	case OPTION_TOP:
		return option_number(option, argument, 0, UINT32_MAX, &job->top);
	case OPTION_BY:
	case OPTION_CPU_MODEL:
		*(option->id == OPTION_BY ? &job->request.by : &job->request.choice.cpu) = argument;
		return NULL;
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(job->delivery, option, argument);
	default:
		job->request.choice.latest |= option->id == OPTION_LATEST;
		job->request.choice.mix_cpus |= option->id == OPTION_MIX_CPUS;
		job->strict |= option->id == OPTION_STRICT;
		return NULL;
	}
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(delivery_free) struct delivery delivery = { 0 };
	struct merge_job job = { .delivery = &delivery, .top = USUAL_TOP };
	AUTO(merge_result_free) struct merge_result result = { 0 };
	AUTO(report_free) struct report report = { 0 };
	char **operands;
	TRY(options_parse(&merge_command, argc, argv, take_option, &job, &operands));
	if (!*operands)
		return usage_error(&merge_command, "no folder or files to merge");
	TRY(delivery_open(&delivery, STDOUT_FILENO));
	job.request.operands = operands;
	TRY(merge_run(&job.request, &result));
	TRY(merge_add_tables(&result, delivery.format, job.top, &report));
	merge_explain(&result, &report);
	TRY(delivery_send(&delivery, &report));
	ending->status = job.strict && (result.incomplete || result.inexact) ? EXIT_OWN_FAILURE
			 : result.incomplete				     ? EXIT_DAMAGED
									     : 0;
	return NULL;
}

const struct command merge_command = {
	"merge",	  "FOLDER | FILE...", "Join the results of ranks, hosts and passes",
	OPTIONS(options), .run = run,
};
