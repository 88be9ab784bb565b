/* The command line of `perftally stat`, which is that of `perf stat` and more, and its output. */
#include "cli/stat/stat.h"

#include "cli/common/census.h"
#include "host/files.h"
#include "host/machine/tenants.h"
#include "tools/stat/app.h"
#include "tools/stat/notes.h"
#include "tools/stat/stat.h"
#include "tools/stat/tables.h"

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

void stat_call_free(struct stat_call *call)
{
	stat_result_free(&call->result);
	struct tally_error *stuck = tuner_finish(&call->tuner);
	if (stuck)
		error_print(stuck);
	tuner_free(&call->tuner);
	counting_free(&call->counting);
}

struct tally_error *stat_option(void *state, const struct option_spec *option, const char *argument)
{
	struct stat_call *call = state;
	struct perf_options *perf = &call->perf;
	int id = option->id;
	call->verbose |= id == 'v';
	call->quiet |= id == OPTION_QUIET;
	call->only_counters |= id == OPTION_PRINT_HW_COUNTER;
	call->use_devfreq_counters |= id == OPTION_DEVFREQ;
	call->counting.delivery.appends |= id == OPTION_APPEND;
	call->counting.request.events.per_pmu |= id == OPTION_NO_MERGE;
	perf->json |= id == 'j';
	perf->no_big_numbers |= id == OPTION_NO_BIG_NUM;
	perf->no_csv_summary |= id == OPTION_NO_CSV_SUMMARY;
	perf->no_merge |= id == OPTION_NO_MERGE;
	perf->hybrid_merge |= id == OPTION_HYBRID_MERGE;
	perf->topdown |= id == OPTION_METRIC_TREE;
	if (id == 'x')
		perf->separator = text_equal(argument, "\\t") ? "\t" : argument;
	if (id == OPTION_LOG_FD)
		return option_descriptor(option, argument, &call->counting.delivery.descriptor);
	if (id == 'T' || id == 'b' || id == 'g' || id == OPTION_LACKING)
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "perf stat's --%s is not in perftally", option->name),
				    "docs/perf.md lists what is");
	bool taken = id == 'v' || id == 'j' || id == 'x' || id == 'B' ||
		     (id >= OPTION_AFTER_COUNTING && id < OPTION_AFTER_STAT);
	return taken ? NULL : counting_option(&call->counting, option, argument);
}

struct tally_error *stat_parse(struct stat_call *call, int argc, char **argv)
{
	struct counting *counting = &call->counting;
	counting_start(counting, &stat_command);
	TRY(counting_parse(counting, argc, argv, stat_option, call));
	char *const *operands = counting->request.experiment.argv;
	const struct usage_check checks[] = {
		{ counting->delivery.format_chosen && (call->perf.json || call->perf.separator),
		  "--format cannot go with -x or -j" },
		{ !text_equal(operands[-1], "--") &&
			  (text_equal(*operands, "record") || text_equal(*operands, "report")),
		  "'perf stat record' and 'perf stat report' are not in perftally; to run a "
		  "program of that name, put -- before it" },
		{ counting->request.method.simulate && call->dialect.compose,
		  "perf's forms cannot mark a value as simulated; use --format" },
		{ call->perf.json && call->perf.separator, "-x and -j cannot go together" },
	};
	return usage_check(&stat_command, checks, COUNT_OF(checks)) ?: counting_check(counting);
}

static struct tally_error *check_regions(const struct stat_call *call)
{
	const struct stat_request *request = &call->counting.request;
	const struct experiment *experiment = &request->experiment;
	const struct timing *timing = &experiment->timing;
	bool filtered = false;
	VEC_EACH(event, &request->events.named.events)
		filtered |= event->filter != NULL;
	const struct {
		bool given;
		const char *options;
	} conflicts[] = {
		{ stat_target_kind(request) != TARGET_COMMAND, "-p, -t, -a, -C or a cgroup" },
		{ experiment->target.no_inherit || request->events.none, "-i or -n" },
		{ experiment->split.scope != SCOPE_ALL, "rows for CPUs or groups of them" },
		{ timing->interval || timing->delay || timing->control, "-I, -D or --control" },
		{ call->dialect.compose, "perf's layouts; use --format" },
		{ stat_has_metrics(request) || request->listing.only_metrics,
		  "metrics or formulas" },
		{ filtered || request->method.simulate, "--filter or --simulate" },
		{ request->listing.no_scale || call->verbose || request->listing.sort[0] ||
			  experiment->keep_wall_times,
		  "--no-scale, -v, --sort or --table" },
	};
	for (size_t i = 0; i < COUNT_OF(conflicts); i++)
		if (conflicts[i].given)
			return usage_error(&stat_command, "--regions cannot go with %s",
					   conflicts[i].options);
	return NULL;
}

static struct tally_error *check_simulation(const struct stat_request *request)
{
	const struct usage_check checks[] = {
		{ request->experiment.rounds > 1,
		  "simulated counts repeat, so --simulate takes no -r; bench compares them" },
		{ stat_target_kind(request) != TARGET_COMMAND ||
			  !experiment_can_use_accounts(&request->experiment) ||
			  request->method.only_plan,
		  "--simulate counts the whole run of a command: no other target, split or "
		  "interval" },
	};
	return usage_check(&stat_command, checks, COUNT_OF(checks));
}

static struct stat_view view_of(const struct stat_call *call)
{
	const struct delivery *delivery = &call->counting.delivery;
	return (struct stat_view){ delivery->format, call->verbose, delivery->in_folder };
}

static struct tally_error *show_interval(void *listener, const struct results *interval)
{
	struct stat_call *call = listener;
	struct delivery *delivery = &call->counting.delivery;
	AUTO(report_free) struct report report = { 0 };
	if (call->counting.strict)
		TRY(stat_check_exact(&call->result, interval, &call->inexact));
	if (call->quiet)
		return NULL;
	if (call->dialect.compose) {
		TRY(delivery_compose(delivery, call->dialect.compose,
				     &(struct showing){ call, interval }));
	} else {
		TRY(stat_report_interval(&call->result, interval, view_of(call),
					 !call->intervals_shown, &report));
		TRY(delivery_send_part(delivery, &report, call->counting.clear));
	}
	call->intervals_shown++;
	return NULL;
}

static struct tally_error *show_outcome(struct stat_call *call)
{
	const struct results *results = &call->result.outcome.results;
	struct delivery *delivery = &call->counting.delivery;
	output_composer *compose = call->dialect.compose;
	AUTO(report_free) struct report report = { 0 };
	bool has_totals = counting_has_totals(&call->counting) && !call->quiet;
	if (has_totals && !compose) {
		TRY(stat_report(&call->result, view_of(call), &report));
		TRY(delivery_send(delivery, &report));
	} else {
		TRY(stat_explain(&call->result, &report));
		if (has_totals)
			TRY(delivery_compose(delivery, compose,
					     &(struct showing){ call, results, true }));
		if (!call->quiet)
			delivery_warn(delivery, &report, !compose);
	}
	return call->counting.strict ? stat_check_exact(&call->result, results, &call->inexact)
				     : NULL;
}

struct tally_error *stat_free_counters(struct stat_call *call)
{
	if (!call->use_devfreq_counters)
		return NULL;
	TRY(journal_check_user());
	/* Where there is no devfreq, there is nothing to free. */
	if (!host_exists(&call->counting.machine.misread, DEVFREQ_FOLDER))
		return machine_check(&call->counting.machine, NULL);
	return tuner_wish(&call->tuner, "devfreq=off") ?: tuner_start(&call->tuner);
}

static void tell_of_wait(const char *app)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "perftally: waiting for %s to start\n", app);
}

struct tally_error *stat_execute(struct stat_call *call, char *const *arguments,
				 struct ending *ending)
{
	struct counting *counting = &call->counting;
	struct delivery *delivery = &counting->delivery;
	struct stat_request *request = &counting->request;
	counting->writes_no_counts = call->quiet || call->only_counters;
	TRY(counting_join_job(counting, false,
			      !call->dialect.compose ? NULL
			      : call->perf.json	     ? ".perf.jsonl"
			      : call->perf.separator ? ".perf.csv"
						     : ".perf.txt"));
	if (request->target.app && geteuid() != 0 && !request->experiment.timing.stop_fd) {
		delivery->streams = true;
		TRY(delivery_open(delivery, call->dialect.fd));
		return app_delegate(request->target.app, call->dialect.words, arguments,
				    delivery->path ? &delivery->output : NULL, ending);
	}
	if (call->only_counters)
		return stat_free_counters(call) ?: census_show(delivery, false);
	if (request->target.app)
		TRY(app_await(request->target.app, request->experiment.timing.stop_fd, tell_of_wait,
			      &counting->arena, &request->experiment.target.pids));
	TRY(counting_check_target(counting));
	if (request->method.by_region)
		TRY(check_regions(call));
	if (request->method.simulate)
		TRY(check_simulation(request));
	if (!call->quiet)
		TRY(counting_open(counting, call->dialect.fd));
	TRY(stat_free_counters(call));

	request->experiment.on_interval = show_interval;
	request->experiment.listener = call;
	struct tally_error *error = stat_run(request, &call->result);
	*ending = call->result.ending;
	/* What earlier runs have counted is worth showing even after a failure. */
	if (error && !call->result.outcome.rounds)
		return error;
	struct tally_error *unshown = show_outcome(call);
	return counting_end(counting, error, unshown, call->inexact, ending);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(stat_call_free) struct stat_call call = { .dialect = { { "stat" }, STDERR_FILENO } };
	return stat_parse(&call, argc, argv) ?: stat_execute(&call, argv + 1, ending);
}

const struct command stat_command = {
	"stat",
	"[--] [COMMAND [ARGUMENT]...]",
	"Count events in a command, in running processes, or on CPUs",
	OPTIONS(options),
	.wraps_command = true,
	.run = run,
};
