/* `perftally stat` in the forms of `perf stat`, and with the defaults of its later versions. */
#include "cli/compat/perf.h"

#include <errno.h>

#include "cli/compat/perf_defaults.h"
#include "cli/compat/perf_layout.h"
#include "cli/compat/perf_version.h"
#include "cli/stat/stat.h"

struct forms {
	bool perfs, ours;
};

static struct tally_error *note_form(void *state, const struct option_spec *option,
				     const char *argument)
{
	struct forms *forms = state;
	int id = option->id;
	(void)argument;
	forms->perfs |= id == 'x' || id == 'j' || id == 'B' || id == OPTION_NO_BIG_NUM;
	forms->ours |= id == OPTION_FORMAT || id == OPTION_PLAN || id == OPTION_SAVE_PLAN ||
		       id == OPTION_PRINT_HW_COUNTER;
	return NULL;
}

bool perf_is_asked_for(int argc, char **argv)
{
	struct forms forms = { text_equal(program_invocation_short_name, "perf") };
	char **operands;
	/* The command will find the same fault, and tell of it. */
	tally_error_free(options_parse(&stat_command, argc, argv, note_form, &forms, &operands));
	return forms.perfs && !forms.ours;
}

static struct tally_error *follow_version(struct stat_call *call, struct book *book)
{
	struct stat_request *request = &call->counting.request;
	const struct perf_options *perf = &call->perf;
	const struct perf_version *version;
	TRY(perf_version_find(&version));
	request->events.fixed = true;
	request->events.per_kind_of_core = version->splits_kinds_of_core && !perf->hybrid_merge;
	request->listing.only_metrics |= version->topdown_is_metric_only && perf->topdown;
	if (!request->experiment.argv[0])
		request->experiment.target.kind = TARGET_CPUS;
	if (version->no_merge_is_no_aggr &&
	    (perf->no_merge || request->experiment.split.scope == SCOPE_CPU)) {
		request->events.per_pmu = true;
		TRY(counting_split(&call->counting, SCOPE_CPU, NULL));
	}
	return version->has_default_metrics ? perf_choose_defaults(&call->counting, book) : NULL;
}

struct tally_error *perf_stat(int argc, char **argv, struct ending *ending)
{
	AUTO(book_close) struct book book = { 0 };
	AUTO(stat_call_free)
	struct stat_call call = { .dialect = { { "stat", "-B" }, STDERR_FILENO, perf_compose } };
	TRY(stat_parse(&call, argc, argv));
	TRY(follow_version(&call, &book));
	return stat_execute(&call, argv + 1, ending);
}
