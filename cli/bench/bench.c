/* perftally bench: options in, verdicts out. Its everyday options are hyperfine's. */
#include "cli/bench/bench.h"

#include <getopt.h>
#include <sys/param.h>

#include "base/stats/maths.h"
#include "host/sched.h"
#include "host/storage/claims.h"
#include "report/render.h"
#include "tools/common/membership.h"

enum {
	OPTION_BUDGET = OPTION_LONG_ONLY,
	OPTION_MAX_RUNS,
	OPTION_BETTER,
	OPTION_SEED,
	OPTION_CPU,
	OPTION_TUNE,
	OPTION_INPUT,
	OPTION_OUTPUT,
	OPTION_SHOW_OUTPUT,
	OPTION_REFERENCE,
	OPTION_REFERENCE_NAME,
	OPTION_CACHE,
	OPTION_SIMULATE,
	OPTION_FILE_SIZE,
	OPTION_SUM,
	OPTION_COUNT,
	OPTION_PHASE,
	OPTION_PRIMARY,
	OPTION_MARGIN,
	OPTION_FAIL_ABOVE,
	OPTION_SAVE,
	OPTION_BASELINE,
	OPTION_STYLE,
	OPTION_SORT,
	OPTION_EXPORT, /* plus an enum export_kind */

	ROUNDS_MAX = 1000000,
};

static const struct option_spec options[] = {
	{ OPTION_FAIL_ABOVE, "fail-above", "[METRIC=]P%",
	  "exit with 1 if it is worse by more than P%, and 2 if that is open" },
	{ OPTION_PRIMARY, "primary", "METRIC",
	  "the one that decides; by default the first of -e, or wall-time" },
	{ OPTION_MARGIN, "margin", "[METRIC=]P%", "call a change within P% equivalent" },
	{ OPTION_BUDGET, "budget", "SECONDS",
	  "stop without a verdict after this time (default 10)" },
	{ 'r', "runs", "N", "do exactly N rounds" },
	{ 'm', "min-runs", "N", "do at least N" },
	{ OPTION_MAX_RUNS, "max-runs", "N", "do at most N" },
	{ 'w', "warmup", "N", "do N rounds first that do not count (default 1)" },
	{ OPTION_SEED, "seed", "N", "fix the order of the runs, and the environment's sizes" },
	{ OPTION_CPU, "cpu", "LIST", "run the commands on these CPUs" },
	{ OPTION_TUNE, "tune", "[=SETTINGS]",
	  "run under these settings of tune, between commas (default quiet)" },

	{ 'e', "event", "EVENTS", "measure these too, as in stat" },
	{ OPTION_METRICS, "metrics", "NAMES", "compute these metrics, or groups of them" },
	{ 'M', NULL, "NAMES", "the same; with a number, --max-runs, as in hyperfine" },
	METRIC_OPTIONS,
	{ OPTION_BETTER, "better", "METRIC=WAY", "say whether higher or lower is better" },
	{ OPTION_CACHE, "cache", NULL, "add the cache events" },
	{ OPTION_SIMULATE, "simulate", NULL, "get counts from Valgrind, where there is no PMU" },
	{ OPTION_FILE_SIZE, "file-size", "[NAME=]FILE", "measure this file's size after each run" },
	{ OPTION_SUM, "sum", "NAME=PATTERN",
	  "add up the numbers that PATTERN finds in the output" },
	{ OPTION_COUNT, "count", "NAME=PATTERN", "count its matches" },
	{ OPTION_PHASE, "phase", "ARGUMENTS",
	  "take the metrics that follow from a further run with these" },

	{ 'n', "command-name", "NAME", "name a command; once for each" },
	{ OPTION_REFERENCE, "reference", "COMMAND",
	  "compare with this one, and not with the first" },
	{ OPTION_REFERENCE_NAME, "reference-name", "NAME", "name that one" },
	{ 'L', "parameter-list", "NAME A,B",
	  "run each command with {NAME} replaced by each value" },
	{ 'P', "parameter-scan", "NAME MIN MAX", "the same, for a range" },
	{ 'D', "parameter-step-size", "STEP", "the step in that range (default 1)" },
	{ 's', "setup", "COMMAND", "run this before the first run" },
	{ 'p', "prepare", "COMMAND", "before each run; once for all commands, or once for each" },
	{ 'C', "conclude", "COMMAND", "after each run, likewise" },
	{ 'c', "cleanup", "COMMAND", "after the last run" },
	{ 'S', "shell", "SHELL", "run the commands in this shell; 'default' is sh" },
	{ 'N', NULL, NULL, "use no shell, even where one seems needed" },
	{ 'i', "ignore-failure", NULL, "measure a command that fails all the same" },
	{ OPTION_INPUT, "input", "FILE", "give every run this as its input" },
	{ OPTION_OUTPUT, "output", "WHERE", "the commands' output: null, pipe, inherit or a file" },
	{ OPTION_SHOW_OUTPUT, "show-output", NULL, "the same as --output inherit" },

	{ OPTION_SAVE, "save", "FILE", "save the results, as --format json has them" },
	{ OPTION_BASELINE, "baseline", "FILE", "compare with saved results" },
	{ OPTION_FORMAT, "format", "FORMAT", "text, json, csv, markdown or html" },
	{ 'o', "report", "FILE", "write the report to FILE" },
	{ OPTION_EXPORT + EXPORT_JSON, "export-json", "FILE", "write hyperfine's JSON too" },
	{ OPTION_EXPORT + EXPORT_CSV, "export-csv", "FILE", "its CSV" },
	{ OPTION_EXPORT + EXPORT_MARKDOWN, "export-markdown", "FILE", "its Markdown" },
	{ 'u', "time-unit", "UNIT", "second, millisecond or microsecond" },
	{ OPTION_SORT, "sort", "ORDER", "of the commands: command, or mean-time" },
	{ OPTION_STYLE, "style", "STYLE", "basic, color or none leave out the progress bar" },
};

static string_vec *list_of(struct bench_job *job, int id)
{
	const struct {
		int id;
		string_vec *list;
	} lists[] = {
		{ 'e', &job->event_texts },	    { 'n', &job->names },
		{ OPTION_PHASE, &job->phases },	    { OPTION_MARGIN, &job->margins },
		{ OPTION_FAIL_ABOVE, &job->gates }, { 's', &job->hooks[HOOK_SETUP] },
		{ 'p', &job->hooks[HOOK_PREPARE] }, { 'C', &job->hooks[HOOK_CONCLUDE] },
		{ 'c', &job->hooks[HOOK_CLEANUP] }, { OPTION_BETTER, &job->directions },
	};
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (lists[i].id == id)
			return lists[i].list;
	return NULL;
}

static const char **text_of(struct bench_job *job, int id)
{
	const struct {
		int id;
		const char **text;
	} texts[] = {
		{ 'S', &job->shell },
		{ 'D', &job->step },
		{ OPTION_REFERENCE, &job->reference },
		{ OPTION_REFERENCE_NAME, &job->reference_name },
		{ OPTION_PRIMARY, &job->primary },
		{ OPTION_BASELINE, &job->baseline },
		{ OPTION_SAVE, &job->save.path },
		{ OPTION_INPUT, &job->contest.series.input },
	};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (texts[i].id == id)
			return texts[i].text;
	return id >= OPTION_EXPORT ? &job->exports[id - OPTION_EXPORT].path : NULL;
}

/* The index of @argument among @choices, which stand apart by blanks. */
static struct tally_error *choose(const struct option_spec *option, const char *argument,
				  const char *choices, size_t *index)
{
	size_t length = strlen(argument);
	*index = 0;
	for (const char *at = choices; *at; at += strcspn(at, " "), at += *at == ' ', ++*index)
		if (strcspn(at, " ") == length && strncmp(at, argument, length) == 0)
			return NULL;
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "--%s cannot be '%.40s'", option->name, argument),
		"one of: %s", choices);
}

static struct tally_error *take_choice(struct bench_job *job, const struct option_spec *option,
				       const char *argument)
{
	static const char *const units[] = { "s", "ms", "µs" };
	size_t index;
	if (option->id == 'u') {
		TRY(choose(option, argument, "second millisecond microsecond", &index));
		job->time_unit = units[MIN(index, COUNT_OF(units) - 1)];
	} else if (option->id == OPTION_SORT) {
		TRY(choose(option, argument, "mean-time command auto", &index));
		job->sorts_by_time = index == 0;
	} else {
		TRY(choose(option, argument, "auto full nocolor basic color none", &index));
		job->no_progress = index > 2;
	}
	return NULL;
}

static struct tally_error *take_parameter(struct bench_job *job, const struct option_spec *option,
					  const char *name)
{
	char **values = job->argv + optind;
	if (!values[0] || (option->id == 'P' && !values[1]))
		return usage_error(&bench_command, "--%s needs %s", option->name, option->argument);
	optind += 1 + (option->id == 'P');
	if (option->id == 'L')
		return bench_add_parameter(job, name, values[0]);
	if (job->scan[0])
		return usage_error(&bench_command, "there can be only one --parameter-scan");
	memcpy(job->scan, (const char *[]){ name, values[0], values[1] }, sizeof(job->scan));
	return NULL;
}

static void take_output(struct series_setup *series, const char *where)
{
	series->output_file = where;
	series->output = text_equal(where, "null")	? OUTPUT_KEEP_TAIL
			 : text_equal(where, "pipe")	? OUTPUT_READ
			 : text_equal(where, "inherit") ? OUTPUT_SHOW
							: OUTPUT_TO_FILE;
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct bench_job *job = state;
	struct contest *contest = &job->contest;
	static const struct option_spec max_runs = { OPTION_MAX_RUNS, "max-runs" };
	/* No metric's name starts with a digit or a sign. */
	if (option->id == 'M' && strchr("+-.0123456789", *argument))
		option = &max_runs;
	int id = option->id;
	if (id == 'M' || is_metric_option(id))
		return metric_request_option(&job->request, &job->arena, option, argument);
	job->cache |= id == OPTION_CACHE;
	job->simulate |= id == OPTION_SIMULATE;
	job->seed_given |= id == OPTION_SEED;
	job->budget_given |= id == OPTION_BUDGET;
	contest->ignores_failure |= id == 'i';
	string_vec *list = list_of(job, id);
	const char **text = text_of(job, id);
	TRY_ALLOC(!list || VEC_PUSH(&job->arena, list, argument));
	if (text)
		*text = argument;
	switch (id) {
	case 'r':
		TRY(option_number(option, argument, 1, ROUNDS_MAX,
				  &contest->schedule.least_rounds));
		contest->schedule.most_rounds = contest->schedule.least_rounds;
		break;
	case 'm':
	case OPTION_MAX_RUNS:
		return option_number(option, argument, 1, ROUNDS_MAX,
				     id == 'm' ? &contest->schedule.least_rounds
					       : &contest->schedule.most_rounds);
	case 'w':
		return option_number(option, argument, 0, ROUNDS_MAX, &contest->schedule.warm_ups);
	case OPTION_SEED:
		return option_number(option, argument, 0, UINT32_MAX, &contest->schedule.seed);
	case OPTION_BUDGET:
		return option_time(option, argument, SECOND, &contest->schedule.budget);
	case OPTION_CPU:
		contest->series.cpus = &job->cpus;
		return option_cpus(&job->machine, argument, &job->cpus);
	case OPTION_TUNE:
		return tuner_wish(&job->tuner, argument ?: "quiet");
	case 'N':
		job->shell = "none";
		break;
	case 'L':
	case 'P':
		return take_parameter(job, option, argument);
	case OPTION_OUTPUT:
	case OPTION_SHOW_OUTPUT:
		take_output(&contest->series, argument ?: "inherit");
		break;
	case OPTION_FILE_SIZE:
	case OPTION_SUM:
	case OPTION_COUNT:
		return bench_add_custom(job, option, argument);
	case 'u':
	case OPTION_SORT:
	case OPTION_STYLE:
		return take_choice(job, option, argument);
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(&job->delivery, option, argument);
	default:
		break;
	}
	return NULL;
}

static void bench_job_free(struct bench_job *job)
{
	VEC_EACH(gauge, &job->gauges)
		if (gauge->tap)
			pattern_free(&gauge->tap->pattern);
	report_free(&job->report);
	saved_free(&job->saved);
	trials_free(&job->trials);
	simulation_free(&job->simulation);
	arrangement_free(&job->arrangement);
	survey_free(&job->survey);
	event_list_free(&job->events);
	bench_formulas_free(job->formulas);
	machine_free(&job->machine);
	tuner_free(&job->tuner);
	for (enum export_kind kind = 0; kind < EXPORT_KINDS; kind++)
		delivery_free(&job->exports[kind]);
	delivery_free(&job->save);
	delivery_free(&job->delivery);
	arena_free(&job->arena);
}

static struct tally_error *check_options(struct bench_job *job)
{
	struct contest *contest = &job->contest;
	bool exports = false, taps = false;
	for (enum export_kind kind = 0; kind < EXPORT_KINDS; kind++)
		exports |= job->exports[kind].path != NULL;
	VEC_EACH(custom, &job->customs)
		taps |= custom->gauge.kind == GAUGE_OUTPUT;
	const struct usage_check checks[] = {
		{ !job->lines.count, "no command to measure" },
		{ contest->schedule.least_rounds > contest->schedule.most_rounds,
		  "--min-runs is above --max-runs" },
		{ job->budget_given &&
			  contest->schedule.least_rounds == contest->schedule.most_rounds,
		  "--budget cannot go with a fixed number of runs" },
		{ exports && job->simulate,
		  "hyperfine's exports are of time, which --simulate does not measure" },
		{ taps && contest->series.output > OUTPUT_READ,
		  "--sum and --count read the output, which --output sends elsewhere" },
		{ job->reference && job->baseline, "--reference cannot go with --baseline" },
		{ job->step && !job->scan[0], "--parameter-step-size needs --parameter-scan" },
		{ job->phases.count && (!job->customs.count ||
					VEC_LAST(&job->customs)->gauge.phase < job->phases.count),
		  "--phase must be followed by --sum, --count or --file-size" },
	};
	TRY(usage_check(&bench_command, checks, COUNT_OF(checks)));
	if (text_equal(contest->series.input, "null"))
		contest->series.input = NULL;
	if (!job->seed_given)
		contest->schedule.seed = (uint32_t)(host_now() ^ (uint64_t)getpid() << 16);
	return NULL;
}

static struct tally_error *open_outputs(struct bench_job *job)
{
	job->save.format = job->exports[EXPORT_JSON].format = FORMAT_JSON;
	claim_input(job->baseline);
	job->save.updates = host_same_file(job->save.path, job->baseline);
	if (job->contest.series.output == OUTPUT_TO_FILE)
		TRY(output_claim_for_command(job->contest.series.output_file));
	TRY(delivery_open(&job->delivery, STDOUT_FILENO));
	if (job->save.path)
		TRY(delivery_open(&job->save, -1));
	for (enum export_kind kind = 0; kind < EXPORT_KINDS; kind++)
		if (job->exports[kind].path)
			TRY(delivery_open(&job->exports[kind], -1));
	return NULL;
}

static struct tally_error *export(struct bench_job *job, enum export_kind kind)
{
	struct draft draft;
	TRY(draft_start(&draft));
	struct tally_error *error =
		kind == EXPORT_KINDS
			? report_render(&job->report, (struct style){ FORMAT_JSON }, draft.stream)
			: hyperfine_export(&job->trials, kind, job->time_unit, draft.stream);
	return error_first(error,
			   draft_send(&draft, error		     ? NULL
					      : kind == EXPORT_KINDS ? &job->save.output
								     : &job->exports[kind].output));
}

static enum gate_result worst_gate(const struct bench_job *job)
{
	enum gate_result worst = GATE_NONE;
	VEC_EACH(comparison, &job->comparisons)
		worst = MAX(worst, comparison->gate);
	return worst;
}

/*
 * One file that cannot be written must not cost the others. After a failure there is only the
 * report: a baseline or an export from a good run is worth more than the rounds of a bad one.
 */
static struct tally_error *deliver(struct bench_job *job, bool failed)
{
	const struct baseline *baseline = job->contest.baseline;
	TRY(verdicts_find(&job->trials, baseline, job->outcome.risk_share, &job->arena,
			  &job->comparisons));
	TRY(bench_report(job));
	if (job->delivery.format == FORMAT_HTML)
		TRY(bench_plots(job));
	/* Otherwise the next run would pass, by comparison with the regression. */
	enum gate_result worst = worst_gate(job);
	bool keeps_baseline = job->save.updates && (worst == GATE_FAILED || worst == GATE_OPEN);
	if (keeps_baseline)
		report_note(&job->report,
			    "the results were not saved over the baseline, since they did not pass "
			    "its gate",
			    "to accept them, run again without --fail-above");
	struct tally_error *error =
		job->save.path && !failed && !keeps_baseline ? export(job, EXPORT_KINDS) : NULL;
	for (enum export_kind kind = 0; kind < EXPORT_KINDS && !failed; kind++)
		error = error_first(error,
				    job->exports[kind].output.name ? export(job, kind) : NULL);
	return error_first(error, delivery_send(&job->delivery, &job->report));
}

static struct tally_error *load_baseline(void *owner)
{
	struct bench_job *job = owner;
	job->contest.baseline = &job->saved.baseline;
	return saved_load(&job->saved, job->baseline, &job->trials, &job->identity);
}

static struct tally_error *compete(struct bench_job *job, const struct supervisor *supervisor,
				   struct ending *ending)
{
	struct progress_bar bar = { 0 };
	if (!job->no_progress && job->contest.series.output != OUTPUT_SHOW)
		job->contest.schedule.listener = progress_bar_listener(&bar);
	struct tally_error *error = contest_run(&job->contest, supervisor, &job->outcome);
	job->contest.schedule.listener.state = NULL;
	progress_bar_clear(&bar);
	ending->signal = job->outcome.interrupted_by;
	ending->status = job->outcome.command_failed ? EXIT_COMMAND_FAILED : 0;
	job->cut_short = error || ending->signal;
	if (!job->trials.rounds.count)
		return error;
	TRY(error_first(error, deliver(job, error)));

	enum gate_result worst = worst_gate(job);
	ending->status = worst == GATE_FAILED ? EXIT_REGRESSION
			 : worst == GATE_OPEN ? EXIT_INCONCLUSIVE
					      : 0;
	return NULL;
}

/* Before anything is read of the machine, which may have fewer CPUs afterwards. */
static struct tally_error *tune(struct bench_job *job)
{
	TRY(tuner_start(&job->tuner));
	TRY_ALLOC(job->tuned = tuner_summary(&job->tuner, &job->arena));
	machine_free(&job->machine);
	job->machine = (struct machine){ 0 };
	CPU_EACH(cpu, &job->cpus)
		if (!cpus_has(machine_online(&job->machine), cpu))
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "--tune takes CPU %d offline", cpu),
				"give --cpu some of %s",
				cpus_format(&job->arena, machine_online(&job->machine))
					?: "the rest");
	return NULL;
}

static struct tally_error *measure(struct bench_job *job, struct ending *ending)
{
	TRY(bench_parse_events(job));
	TRY(open_outputs(job));
	TRY(maths_load());

	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	TRY(supervisor_start(&supervisor));
	TRY(bench_make_metrics(job));
	TRY(machine_identify(&job->arena, &job->identity));
	job->contest.on_ready = job->baseline ? load_baseline : NULL;
	job->contest.owner = job;
	return compete(job, &supervisor, ending);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(bench_job_free)
	struct bench_job job = {
		.argv = argv,
		.contest.schedule = { .warm_ups = 1,
				      .most_rounds = ROUNDS_MAX,
				      .budget = 10 * SECOND },
	};
	char **operands;
	TRY(options_parse(&bench_command, argc, argv, take_option, &job, &operands));
	for (; *operands; operands++)
		TRY_ALLOC(VEC_PUSH(&job.arena, &job.lines, *operands));
	TRY(check_options(&job));
	TRY(refuse_if_rank("bench"));
	job.contest.trials = &job.trials;
	TRY(bench_make_contenders(&job));
	return tune_finish(&job.tuner, tune(&job) ?: measure(&job, ending));
}

const struct command bench_command = {
	"bench",
	"'COMMAND' ['COMMAND']...",
	"Tell whether one command is really slower than another",
	OPTIONS(options),
	.run = run,
};
