/* The command line of `perftally stat`, which is that of `perf stat` and more. */
#include <errno.h>
#include <limits.h>

#include "cli/stat/stat.h"
#include "events/edit.h"
#include "host/sched.h"

enum {
	OPTION_STRICT = OPTION_LONG_ONLY,
	OPTION_PIN,
	OPTION_NO_PIN,
	OPTION_PASSES,
	OPTION_PLAN,
	OPTION_SAVE_PLAN,
	OPTION_USE_PLAN,
	OPTION_PASS,
	OPTION_SIMULATE,
	OPTION_PER_PMU,
	OPTION_WAIT_DESCENDANTS,
	OPTION_IGNORE_FAILURE,
	OPTION_FILTER,
	OPTION_PFM_EVENTS,
	OPTION_ALL_USER,
	OPTION_ALL_KERNEL,
	OPTION_CPU_TYPE,
	OPTION_PMU_FILTER,
	OPTION_NO_MERGE,
	OPTION_HYBRID_MERGE,
	OPTION_HIDE_ZEROS,
	OPTION_FOR_EACH_CGROUP,
	OPTION_PER_THREAD,
	OPTION_REGIONS,
	OPTION_SORT,
	OPTION_INTERVAL_COUNT,
	OPTION_INTERVAL_CLEAR,
	OPTION_CUMULATIVE,
	OPTION_SUMMARY,
	OPTION_NO_CSV_SUMMARY,
	OPTION_DURATION,
	OPTION_TIMEOUT,
	OPTION_CONTROL,
	OPTION_PRE,
	OPTION_POST,
	OPTION_TABLE,
	OPTION_APPEND,
	OPTION_LOG_FD,
	OPTION_SCALE,
	OPTION_NO_SCALE,
	OPTION_NO_BIG_NUM,
	OPTION_QUIET,
	OPTION_PRINT_HW_COUNTER,
	OPTION_APP,
	OPTION_DEVFREQ,
	OPTION_IN_APP,
	OPTION_METRIC_ONLY,
	OPTION_METRIC_NO_GROUP,
	OPTION_METRIC_NO_THRESHOLD,
	OPTION_ALREADY_SO,
	OPTION_LACKING,
	OPTION_PER_SCOPE, /* plus an enum scope */

	ROUNDS_MAX = 100000000,
};

static const struct option_spec options[] = {
	{ 'e', "event", "EVENTS", "count these, as in cycles:u,{branches,branch-misses}" },
	{ OPTION_PFM_EVENTS, "pfm-events", "EVENTS", "the same; -e takes libpfm's names too" },
	{ OPTION_FILTER, "filter", "FILTER",
	  "count the tracepoints of the last -e only where FILTER holds" },
	{ 'd', "detailed", NULL, "add cache events; up to three times" },
	{ 'n', "null", NULL, "count nothing, and only time the command" },
	{ OPTION_ALL_USER, "all-user", NULL, "count in user mode only" },
	{ OPTION_ALL_KERNEL, "all-kernel", NULL, "count in the kernel only" },
	{ OPTION_CPU_TYPE, "cputype", "KIND", "on a hybrid CPU, count on this kind of core only" },
	{ OPTION_PMU_FILTER, "pmu-filter", "PMU",
	  "of the PMUs that have an event, count on these only" },

	{ 'M', "metrics", "NAMES", "compute these metrics, or groups of them" },
	METRIC_OPTIONS,
	{ OPTION_METRIC_ONLY, "metric-only", NULL, "show the metrics without the counts" },
	{ OPTION_METRIC_NO_THRESHOLD, "metric-no-threshold", NULL,
	  "count nothing for the sake of a metric's threshold" },
	{ OPTION_METRIC_NO_GROUP, "metric-no-group", NULL,
	  "do not try to count a metric's events together" },

	{ 'p', "pid", "LIST", "count running processes, by id or by a pattern of their name" },
	{ 't', "tid", "LIST", "count running threads" },
	{ 'a', "all-cpus", NULL, "count everything, on all CPUs" },
	{ 'C', "cpu", "LIST", "count everything on these CPUs; with -p or -t, only those tasks" },
	{ 'G', "cgroup", "LIST", "count in a cgroup: one for all events, or one for each" },
	{ OPTION_FOR_EACH_CGROUP, "for-each-cgroup", "LIST",
	  "count all events in each cgroup, by name or pattern" },
	{ 'i', "no-inherit", NULL, "leave out the threads and processes that are started" },
	{ OPTION_APP, "app", "PACKAGE", "count an Android app, once it runs" },

	{ OPTION_PER_THREAD, "per-thread", NULL, "a row for each thread" },
	{ OPTION_REGIONS, "regions", NULL,
	  "a row for each region that the program marks with libperftally" },
	{ 'A', "no-aggr", NULL, "a row for each CPU" },
	{ OPTION_PER_SCOPE + SCOPE_CORE, "per-core", NULL, "a row for each physical core" },
	{ OPTION_PER_SCOPE + SCOPE_CLUSTER, "per-cluster", NULL, "a row for each cluster" },
	{ OPTION_PER_SCOPE + SCOPE_CACHE, "per-cache", "[=LEVEL]",
	  "a row for each cache, as in =L2; by default the last level" },
	{ OPTION_PER_SCOPE + SCOPE_DIE, "per-die", NULL, "a row for each die" },
	{ OPTION_PER_SCOPE + SCOPE_SOCKET, "per-socket", NULL, "a row for each socket" },
	{ OPTION_PER_SCOPE + SCOPE_NODE, "per-node", NULL, "a row for each NUMA node" },
	{ OPTION_PER_PMU, "per-pmu", NULL,
	  "a row for each kind of core, and each instance of a device" },
	{ OPTION_NO_MERGE, "no-merge" },
	{ OPTION_HIDE_ZEROS, "hide-zero-events", NULL, "leave out the counts that are exactly 0" },
	{ OPTION_SORT, "sort", "KEYS",
	  "order rows by count, count_per_thread, cpu, pid, tid, comm" },

	{ 'r', "repeat", "N", "run N times, and give means with 95% intervals" },
	{ OPTION_TABLE, "table", NULL, "with -r, show each run's time" },
	{ OPTION_IGNORE_FAILURE, "ignore-failure", NULL, "go on repeating when the command fails" },
	{ OPTION_PRE, "pre", "COMMAND", "run this shell command before each run" },
	{ OPTION_POST, "post", "COMMAND", "and this one after" },
	{ 'S', "sync", NULL, "write out the file systems' buffers first" },
	{ OPTION_WAIT_DESCENDANTS, "wait-descendants", NULL,
	  "count until all that the command or target started has ended" },
	{ OPTION_DURATION, "duration", "SECONDS", "stop after this time, and end the command" },
	{ OPTION_TIMEOUT, "timeout", "MS", "the same, in milliseconds" },
	{ 'D', "delay", "MS", "start counting after this time; -1 waits for --control" },
	{ OPTION_CONTROL, "control", "CHANNEL",
	  "take enable and disable from fd:N[,ACK] or fifo:PATH[,ACK]" },
	{ 'I', "interval-print", "MS", "show the counts of each interval" },
	{ OPTION_INTERVAL_COUNT, "interval-count", "N", "stop after N intervals" },
	{ OPTION_INTERVAL_CLEAR, "interval-clear", NULL,
	  "show each interval in place of the last" },
	{ OPTION_CUMULATIVE, "cumulative", NULL,
	  "show running totals, and not each interval's share" },
	{ OPTION_SUMMARY, "summary", NULL, "after the intervals, show the totals" },

	{ OPTION_PASSES, "passes", NULL, "run once for each set of events that fits: all exact" },
	{ OPTION_PLAN, "plan", NULL, "show the passes, and run nothing" },
	{ OPTION_SAVE_PLAN, "save-plan", "FILE",
	  "save them, for a job that is launched once a pass" },
	{ OPTION_USE_PLAN, "use-plan", "FILE", "take the events from a saved plan" },
	{ OPTION_PASS, "pass", "K", "and count those of its pass K" },
	{ OPTION_SIMULATE, "simulate", NULL, "get counts from Valgrind, where there is no PMU" },
	{ OPTION_PIN, "pin", NULL, "always take counters from holders that are not pinned" },
	{ OPTION_NO_PIN, "no-pin", NULL, "never do that" },
	{ OPTION_DEVFREQ, "use-devfreq-counters", NULL,
	  "take the counters of Qualcomm's mem_latency governor meanwhile" },
	{ OPTION_PRINT_HW_COUNTER, "print-hw-counter", NULL, "the same as 'perftally counters'" },
	{ OPTION_NO_SCALE, "no-scale", NULL,
	  "give what was counted, and no estimate of the whole" },
	{ OPTION_STRICT, "strict", NULL, "exit with 125 unless every value is exact" },

	REPORT_OPTIONS,
	{ OPTION_APPEND, "append", NULL, "add to the file of -o" },
	{ OPTION_LOG_FD, "log-fd", "N", "write the report to this descriptor" },
	{ 'x', "field-separator", "SEP", "write perf's CSV" },
	{ 'j', "json-output", NULL, "write perf's JSON lines" },
	{ 'B', "big-num", NULL, "write perf's text" },
	{ OPTION_NO_BIG_NUM, "no-big-num", NULL,
	  "the same, without the locale's thousands separators" },
	{ OPTION_NO_CSV_SUMMARY, "no-csv-summary", NULL,
	  "with -x and --summary, leave out the word 'summary'" },
	{ 'v', "verbose", NULL, "add the raw counts and their times" },
	{ OPTION_QUIET, "quiet", NULL, "write no report" },

	{ OPTION_IN_APP, "in-app", "N" },
	{ OPTION_SCALE, "scale" },
	{ OPTION_HYBRID_MERGE, "hybrid-merge" },
	{ OPTION_ALREADY_SO, "affinity" },
	{ OPTION_ALREADY_SO, "no-affinity" },
	{ 'T', "transaction" },
	{ 'b', "bpf-prog", "[=]" },
	{ 'g', "group" },
	{ OPTION_LACKING, "bpf-counters" },
	{ OPTION_LACKING, "bpf-attr-map", "[=]" },
	{ OPTION_LACKING, "metric-no-merge" },
	{ OPTION_LACKING, "record-tpebs" },
	{ OPTION_LACKING, "tpebs-mode", "[=]" },
	{ OPTION_LACKING, "smi-cost" },
	{ OPTION_LACKING, "percore-show-thread" },
	{ OPTION_LACKING, "iostat", "[=]" },
};

/* The options that only switch something on. */
static bool *switch_of(struct stat_job *job, int id)
{
	struct experiment *experiment = &job->experiment;
	const struct {
		int id;
		bool *flag;
	} switches[] = {
		{ 'n', &job->no_events },
		{ 'a', &job->system_wide },
		{ 'i', &experiment->target.no_inherit },
		{ 'S', &job->sync },
		{ 'v', &job->verbose },
		{ 'j', &job->perf.json },
		{ OPTION_PER_THREAD, &experiment->split.threads },
		{ OPTION_PER_PMU, &job->per_pmu },
		{ OPTION_NO_MERGE, &job->perf.no_merge },
		{ OPTION_HYBRID_MERGE, &job->perf.hybrid_merge },
		{ OPTION_HIDE_ZEROS, &job->hides_zeros },
		{ OPTION_REGIONS, &job->by_region },
		{ OPTION_TABLE, &experiment->keep_wall_times },
		{ OPTION_IGNORE_FAILURE, &experiment->ignore_failure },
		{ OPTION_WAIT_DESCENDANTS, &experiment->wait_for_descendants },
		{ OPTION_INTERVAL_CLEAR, &job->clear },
		{ OPTION_CUMULATIVE, &experiment->timing.cumulative },
		{ OPTION_SUMMARY, &job->summary },
		{ OPTION_PASSES, &experiment->run_each_pass },
		{ OPTION_PLAN, &job->only_plan },
		{ OPTION_SIMULATE, &job->simulate },
		{ OPTION_DEVFREQ, &job->use_devfreq_counters },
		{ OPTION_PRINT_HW_COUNTER, &job->only_counters },
		{ OPTION_NO_SCALE, &job->no_scale },
		{ OPTION_STRICT, &job->strict },
		{ OPTION_APPEND, &job->delivery.appends },
		{ OPTION_NO_BIG_NUM, &job->perf.no_big_numbers },
		{ OPTION_NO_CSV_SUMMARY, &job->perf.no_csv_summary },
		{ OPTION_QUIET, &job->quiet },
		{ OPTION_METRIC_ONLY, &job->only_metrics },
		{ OPTION_METRIC_NO_THRESHOLD, &job->no_thresholds },
		{ OPTION_METRIC_NO_GROUP, &job->no_metric_groups },
	};
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (switches[i].id == id)
			return switches[i].flag;
	return NULL;
}

static struct tally_error *take_scope(struct split *split, enum scope scope, const char *level)
{
	if (split->scope != SCOPE_ALL && split->scope != scope)
		return usage_error(&stat_command,
				   "rows can be split by %s or by %s, but not by both",
				   scope_name(split->scope), scope_name(scope));
	split->scope = scope;
	uint64_t number = 0;
	if (level &&
	    (!text_to_u64(text_after(level, "L") ?: text_after(level, "l") ?: "", 10, &number) || number < 1 || number > 4))
		return usage_error(&stat_command, "--per-cache takes L1, L2, L3 or L4, not '%.40s'",
				   level);
	split->cache_level = (unsigned)number;
	return NULL;
}

static struct tally_error *take_timing(struct stat_job *job, const struct option_spec *option,
				       const char *argument)
{
	struct timing *timing = &job->experiment.timing;
	switch (option->id) {
	case 'D':
		timing->delay = text_equal(argument, "-1") ? NEVER : 0;
		return timing->delay || text_equal(argument, "0")
			       ? NULL
			       : option_time(option, argument, MILLISECOND, &timing->delay);
	case 'I':
		return option_time(option, argument, MILLISECOND, &timing->interval);
	case OPTION_INTERVAL_COUNT:
		return option_number(option, argument, 1, UINT32_MAX, &timing->interval_count);
	case OPTION_CONTROL:
		timing->control = &job->control;
		return control_open(&job->control, argument);
	default:
		return option_time(option, argument,
				   option->id == OPTION_DURATION ? SECOND : MILLISECOND,
				   &timing->duration);
	}
}

static struct tally_error *take_value(struct stat_job *job, const struct option_spec *option,
				      const char *argument)
{
	switch (option->id) {
	case 'e':
	case OPTION_PFM_EVENTS:
		return stat_add_events(job, argument);
	case OPTION_FILTER:
		return event_list_filter(&job->events, job->last_events, argument);
	case 'p':
		return stat_add_processes(job, argument);
	case 't':
		return stat_add_threads(job, argument);
	case 'C':
		job->typed_cpus = argument;
		job->experiment.target.cpus = &job->cpus;
		return option_cpus(&job->machine, argument, &job->cpus);
	case 'G':
	case OPTION_FOR_EACH_CGROUP:
		return stat_add_cgroups(job, argument, option->id != 'G');
	case OPTION_SAVE_PLAN:
		job->only_plan = job->delivery.format_chosen = true;
		job->delivery.format = FORMAT_JSON;
		job->delivery.path = argument;
		return NULL;
	case OPTION_PMU_FILTER:
		job->pmu_filter = argument;
		return NULL;
	case OPTION_USE_PLAN:
		job->saved.path = argument;
		return NULL;
	case OPTION_PASS:
		return option_number(option, argument, 1, EVENT_COUNT_MAX, &job->saved.pass);
	case OPTION_SORT:
		return stat_parse_sort(job, argument);
	case 'r':
		return option_number(option, argument, 1, ROUNDS_MAX, &job->experiment.rounds);
	case 'D':
	case 'I':
	case OPTION_INTERVAL_COUNT:
	case OPTION_CONTROL:
	case OPTION_DURATION:
	case OPTION_TIMEOUT:
		return take_timing(job, option, argument);
	case OPTION_LOG_FD:
		return delivery_use_descriptor(&job->delivery, option, argument);
	case OPTION_IN_APP:
		return option_descriptor(option, argument, &job->experiment.timing.stop_fd);
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(&job->delivery, option, argument);
	default:
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "perf stat's --%s is not in perftally", option->name),
				    "docs/perf.md lists what is");
	}
}

bool stat_chooses_events(const struct option_spec *option)
{
	static const int ids[] = {
		'e',
		OPTION_PFM_EVENTS,
		OPTION_FILTER,
		'd',
		'n',
		OPTION_ALL_USER,
		OPTION_ALL_KERNEL,
		OPTION_CPU_TYPE,
		OPTION_PMU_FILTER,
		OPTION_PER_PMU,
		OPTION_NO_MERGE,
		'M',
		OPTION_METRIC_NO_THRESHOLD,
		OPTION_METRIC_NO_GROUP,
	};
	for (size_t i = 0; i < COUNT_OF(ids); i++)
		if (ids[i] == option->id)
			return true;
	/* The last two are topdown's. */
	return is_metric_option(option->id) || text_equal(option->name, "level") ||
	       text_equal(option->name, "nodes");
}

struct tally_error *stat_take_option(void *state, const struct option_spec *option,
				     const char *argument)
{
	struct stat_job *job = state;
	int id = option->id;
	bool *flag = switch_of(job, id);
	TRY(stat_remember_choice(job, option, argument));
	if (id == 'x' || id == 'j' || id == 'B' || id == OPTION_NO_BIG_NUM)
		job->presenter = &perf_presenter;
	job->perf.topdown |= id == OPTION_METRIC_TREE;

	if (flag)
		*flag = true;
	else if (id == 'M' || is_metric_option(id))
		return metric_request_option(&job->request, &job->arena, option, argument);
	else if (id == 'A' || id > OPTION_PER_SCOPE)
		return take_scope(&job->experiment.split,
				  id == 'A' ? SCOPE_CPU : (enum scope)(id - OPTION_PER_SCOPE),
				  argument);
	else if (id == OPTION_PIN || id == OPTION_NO_PIN)
		job->pinning = id == OPTION_PIN ? PIN_ALWAYS : PIN_NEVER;
	else if (id == OPTION_ALL_USER || id == OPTION_ALL_KERNEL)
		job->modes |= id == OPTION_ALL_USER ? MODIFIER_USER : MODIFIER_KERNEL;
	else if (id == 'd')
		job->detail++;
	else if (id == 'x')
		job->perf.separator = text_equal(argument, "\\t") ? "\t" : argument;
	else if (id == OPTION_PRE || id == OPTION_POST)
		*(id == OPTION_PRE ? &job->experiment.before : &job->experiment.after) = argument;
	else if (id == OPTION_CPU_TYPE || id == OPTION_APP)
		*(id == OPTION_APP ? &job->app : &job->cpu_type) = argument;
	else if (id == OPTION_SCALE)
		job->no_scale = false;
	else if (id != 'B' && id != OPTION_ALREADY_SO)
		return take_value(job, option, argument);
	return NULL;
}

struct tally_error *stat_check_counting(const struct stat_job *job)
{
	const struct timing *timing = &job->experiment.timing;
	const struct usage_check checks[] = {
		{ job->simulate && job->presenter == &perf_presenter,
		  "perf's forms cannot mark a value as simulated; use --format" },
		{ job->perf.json && job->perf.separator, "-x and -j cannot go together" },
		{ job->modes == (MODIFIER_USER | MODIFIER_KERNEL),
		  "--all-user and --all-kernel cannot go together" },
		{ job->delivery.path && job->delivery.descriptor && !timing->stop_fd,
		  "-o and --log-fd cannot go together" },
		{ !timing->interval && (timing->interval_count || timing->cumulative || job->clear),
		  "--interval-count, --interval-clear and --cumulative need -I" },
		{ timing->interval && job->delivery.format == FORMAT_HTML,
		  "-I writes as it goes, which an HTML page cannot be" },
		{ timing->delay == NEVER && !timing->control,
		  "with -D -1 and no --control, counting would never start" },
		{ job->experiment.keep_wall_times && job->experiment.rounds < 2,
		  "--table needs -r 2 or more" },
		{ job->no_events && (job->events.events.count || job->detail),
		  "-n cannot go with -e or -d" },
		{ job->no_events && (stat_has_metrics(job) || job->only_metrics),
		  "-n cannot go with metrics" },
	};
	return usage_check(&stat_command, checks, COUNT_OF(checks));
}

static struct tally_error *follow_perf_version(struct stat_job *job)
{
	struct perf_layout *perf = &job->perf;
	struct split *split = &job->experiment.split;
	const struct perf_version *version;
	TRY(perf_version_find(&version));
	job->per_pmu |= perf->no_merge;
	if (job->presenter != &perf_presenter)
		return NULL;
	perf->version = version;
	perf->splits_kinds_of_core = version->splits_kinds_of_core && !perf->hybrid_merge;
	job->only_metrics |= version->topdown_is_metric_only && perf->topdown;
	if (version->no_merge_is_no_aggr && (perf->no_merge || split->scope == SCOPE_CPU)) {
		job->per_pmu = true;
		return take_scope(split, SCOPE_CPU, NULL);
	}
	return NULL;
}

static struct tally_error *check_options(struct stat_job *job, char **operands, bool after_dashes)
{
	if (job->delivery.format_chosen && (job->perf.json || job->perf.separator))
		return usage_error(&stat_command, "--format cannot go with -x or -j");
	if (job->delivery.format_chosen || job->only_plan || job->only_counters)
		job->presenter = &report_presenter;
	TRY(follow_perf_version(job));

	if (!after_dashes && (text_equal(*operands, "record") || text_equal(*operands, "report")))
		return usage_error(&stat_command,
				   "'perf stat record' and 'perf stat report' are not in "
				   "perftally; to run a program of that name, put -- before it");
	return stat_check_counting(job);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	bool as_perf = text_equal(program_invocation_short_name, "perf");
	AUTO(stat_job_free)
	struct stat_job job = stat_job_new(as_perf ? &perf_presenter : &report_presenter);
	char **operands;
	TRY(options_parse(&stat_command, argc, argv, stat_take_option, &job, &operands));
	TRY(stat_use_plan(&job, &stat_command, stat_take_option, &job));
	TRY(check_options(&job, operands, text_equal(operands[-1], "--")));
	TRY(stat_join_job(&job, false));
	if (job.app && geteuid() != 0 && !job.experiment.timing.stop_fd)
		return android_run_as_app(&job, (char *[]){ argv[0], NULL }, argv + 1, ending);
	return stat_execute(&job, operands, ending);
}

const struct command stat_command = {
	"stat",
	"[--] [COMMAND [ARGUMENT]...]",
	"Count events in a command, in running processes, or on CPUs",
	OPTIONS(options),
	.wraps_command = true,
	.run = run,
};
