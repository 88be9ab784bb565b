/* perftally bench: options in, verdicts out. Its everyday options are hyperfine's. */
#include "tools/bench/bench.h"

#include <getopt.h>
#include <sys/param.h>

#include "cli/bench/report.h"
#include "cli/common/delivery.h"
#include "cli/common/metric_request.h"
#include "cli/common/progress.h"
#include "cli/common/tuning.h"
#include "host/sched.h"
#include "host/storage/claims.h"
#include "report/render.h"
#include "tools/bench/hyperfine.h"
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

struct call {
	struct arena arena;
	char **argv; /* for options that take several values */
	struct bench_request request;
	struct cpus cpus;
	struct tuner tuner;
	struct delivery delivery, save, exports[EXPORT_KINDS];
	struct bench_view view;
	struct progress_bar bar;
	bool no_progress, seed_given, budget_given;
};

/* For the options that are only kept. */
static struct tally_error *store(struct call *call, int id, const char *argument)
{
	struct bench_request *request = &call->request;
	const struct {
		int id;
		string_vec *list;
		const char **text;
		bool *given;
	} places[] = {
		{ 'e', &request->events },
		{ 'n', &request->names },
		{ OPTION_PHASE, &request->phases },
		{ OPTION_MARGIN, &request->margins },
		{ OPTION_FAIL_ABOVE, &request->gates },
		{ OPTION_BETTER, &request->directions },
		{ 's', &request->hooks[HOOK_SETUP] },
		{ 'p', &request->hooks[HOOK_PREPARE] },
		{ 'C', &request->hooks[HOOK_CONCLUDE] },
		{ 'c', &request->hooks[HOOK_CLEANUP] },
		{ 'S', .text = &request->shell },
		{ 'D', .text = &request->scan.step },
		{ OPTION_REFERENCE, .text = &request->reference },
		{ OPTION_REFERENCE_NAME, .text = &request->reference_name },
		{ OPTION_PRIMARY, .text = &request->primary },
		{ OPTION_BASELINE, .text = &request->baseline },
		{ OPTION_INPUT, .text = &request->series.input },
		{ OPTION_SAVE, .text = &call->save.path },
		{ OPTION_CACHE, .given = &request->cache },
		{ OPTION_SIMULATE, .given = &request->simulate },
		{ 'i', .given = &request->ignores_failure },
	};
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		if (places[i].id != id)
			continue;
		if (places[i].text)
			*places[i].text = argument;
		else if (places[i].given)
			*places[i].given = true;
		else
			TRY_ALLOC(VEC_PUSH(&call->arena, places[i].list, argument));
	}
	if (id >= OPTION_EXPORT)
		call->exports[id - OPTION_EXPORT].path = argument;
	return NULL;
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

static struct tally_error *take_choice(struct call *call, const struct option_spec *option,
				       const char *argument)
{
	static const char *const units[] = { "s", "ms", "µs" };
	size_t index;
	if (option->id == 'u') {
		TRY(choose(option, argument, "second millisecond microsecond", &index));
		call->view.time_unit = units[MIN(index, COUNT_OF(units) - 1)];
	} else if (option->id == OPTION_SORT) {
		TRY(choose(option, argument, "mean-time command auto", &index));
		call->view.sorts_by_time = index == 0;
	} else {
		TRY(choose(option, argument, "auto full nocolor basic color none", &index));
		call->no_progress = index > 2;
	}
	return NULL;
}

static struct tally_error *take_parameter(struct call *call, const struct option_spec *option,
					  const char *name)
{
	char **values = call->argv + optind;
	if (!values[0] || (option->id == 'P' && !values[1]))
		return usage_error(&bench_command, "--%s needs %s", option->name, option->argument);
	optind += 1 + (option->id == 'P');
	struct parameter_scan *scan = &call->request.scan;
	if (option->id == 'L')
		TRY_ALLOC(VEC_PUSH(&call->arena, &call->request.parameters,
				   (struct parameter){ name, values[0] }));
	else if (scan->name)
		return usage_error(&bench_command, "there can be only one --parameter-scan");
	else
		*scan = (struct parameter_scan){ name, values[0], values[1], scan->step };
	return NULL;
}

static struct tally_error *take_custom(struct call *call, const struct option_spec *option,
				       const char *argument)
{
	bool file = option->id == OPTION_FILE_SIZE;
	size_t length = strspn(argument,
			       "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
	bool named = length && argument[length] == '=';
	if (!named && !file)
		return usage_error(
			&bench_command,
			"--%s takes a name and a pattern, as in gc-time='GC took ([0-9.]+) ms'",
			option->name);
	struct custom_metric custom = {
		file			   ? CUSTOM_FILE_SIZE
		: option->id == OPTION_SUM ? CUSTOM_SUM
					   : CUSTOM_COUNT,
		named ? arena_copy_n(&call->arena, argument, length) : option->name,
		named ? argument + length + 1 : argument,
		call->request.phases.count,
	};
	TRY_ALLOC(custom.name && VEC_PUSH(&call->arena, &call->request.customs, custom));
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
	struct call *call = state;
	struct bench_request *request = &call->request;
	struct schedule *schedule = &request->schedule;
	static const struct option_spec max_runs = { OPTION_MAX_RUNS, "max-runs" };
	/* No metric's name starts with a digit or a sign. */
	if (option->id == 'M' && strchr("+-.0123456789", *argument))
		option = &max_runs;
	int id = option->id;
	if (id == 'M' || is_metric_option(id))
		return metric_request_option(&request->formulas, &call->arena, option, argument);
	switch (id) {
	case 'r':
		TRY(option_number(option, argument, 1, ROUNDS_MAX, &schedule->least_rounds));
		schedule->most_rounds = schedule->least_rounds;
		break;
	case 'm':
		return option_number(option, argument, 1, ROUNDS_MAX, &schedule->least_rounds);
	case OPTION_MAX_RUNS:
		return option_number(option, argument, 1, ROUNDS_MAX, &schedule->most_rounds);
	case 'w':
		return option_number(option, argument, 0, ROUNDS_MAX, &schedule->warm_ups);
	case OPTION_SEED:
		call->seed_given = true;
		return option_number(option, argument, 0, UINT32_MAX, &schedule->seed);
	case OPTION_BUDGET:
		call->budget_given = true;
		return option_time(option, argument, SECOND, &schedule->budget);
	case OPTION_CPU: {
		AUTO(machine_free) struct machine machine = { 0 };
		request->series.cpus = &call->cpus;
		return option_cpus(&machine, argument, &call->cpus);
	}
	case OPTION_TUNE:
		return tuner_wish(&call->tuner, argument ?: "quiet");
	case 'N':
		request->shell = "none";
		break;
	case 'L':
	case 'P':
		return take_parameter(call, option, argument);
	case OPTION_OUTPUT:
	case OPTION_SHOW_OUTPUT:
		take_output(&request->series, argument ?: "inherit");
		break;
	case OPTION_FILE_SIZE:
	case OPTION_SUM:
	case OPTION_COUNT:
		return take_custom(call, option, argument);
	case 'u':
	case OPTION_SORT:
	case OPTION_STYLE:
		return take_choice(call, option, argument);
	case OPTION_FORMAT:
	case 'o':
		return delivery_option(&call->delivery, option, argument);
	default:
		return store(call, id, argument);
	}
	return NULL;
}

static void call_free(struct call *call)
{
	tuner_free(&call->tuner);
	for (enum export_kind kind = 0; kind < EXPORT_KINDS; kind++)
		delivery_free(&call->exports[kind]);
	delivery_free(&call->save);
	delivery_free(&call->delivery);
	arena_free(&call->arena);
}

static struct tally_error *settle_options(struct call *call)
{
	struct bench_request *request = &call->request;
	struct schedule *schedule = &request->schedule;
	bool exports = false, taps = false;
	for (enum export_kind kind = 0; kind < EXPORT_KINDS; kind++)
		exports |= call->exports[kind].path != NULL;
	VEC_EACH(custom, &request->customs)
		taps |= custom->kind != CUSTOM_FILE_SIZE;
	const struct usage_check checks[] = {
		{ !request->lines.count, "no command to measure" },
		{ schedule->least_rounds > schedule->most_rounds,
		  "--min-runs is above --max-runs" },
		{ call->budget_given && schedule->least_rounds == schedule->most_rounds,
		  "--budget cannot go with a fixed number of runs" },
		{ exports && request->simulate,
		  "hyperfine's exports are of time, which --simulate does not measure" },
		{ taps && request->series.output > OUTPUT_READ,
		  "--sum and --count read the output, which --output sends elsewhere" },
		{ request->reference && request->baseline,
		  "--reference cannot go with --baseline" },
		{ request->scan.step && !request->scan.name,
		  "--parameter-step-size needs --parameter-scan" },
		{ request->phases.count &&
			  (!request->customs.count ||
			   VEC_LAST(&request->customs)->phase < request->phases.count),
		  "--phase must be followed by --sum, --count or --file-size" },
	};
	TRY(usage_check(&bench_command, checks, COUNT_OF(checks)));
	if (text_equal(request->series.input, "null"))
		request->series.input = NULL;
	if (!call->no_progress && request->series.output != OUTPUT_SHOW)
		schedule->listener = progress_bar_listener(&call->bar);
	if (!call->seed_given)
		schedule->seed = (uint32_t)(host_now() ^ (uint64_t)getpid() << 16);
	return NULL;
}

static struct tally_error *open_outputs(struct call *call)
{
	call->save.format = call->exports[EXPORT_JSON].format = FORMAT_JSON;
	claim_input(call->request.baseline);
	call->save.updates = host_same_file(call->save.path, call->request.baseline);
	if (call->request.series.output == OUTPUT_TO_FILE)
		TRY(output_claim_for_command(call->request.series.output_file));
	TRY(delivery_open(&call->delivery, STDOUT_FILENO));
	if (call->save.path)
		TRY(delivery_open(&call->save, -1));
	for (enum export_kind kind = 0; kind < EXPORT_KINDS; kind++)
		if (call->exports[kind].path)
			TRY(delivery_open(&call->exports[kind], -1));
	return NULL;
}

/*
 * One file that cannot be written must not cost the others. After a failure there is only the
 * report: a baseline or an export from a good run is worth more than the rounds of a bad one.
 */
static struct tally_error *deliver(struct call *call, bool failed)
{
	TRY(bench_report(&call->view));
	if (call->delivery.format == FORMAT_HTML)
		TRY(bench_plots(&call->view));
	/* Otherwise the next run would pass, by comparison with the regression. */
	bool keeps_baseline = call->save.updates && call->view.result->gate >= GATE_OPEN;
	if (keeps_baseline)
		report_note(call->view.report,
			    "the results were not saved over the baseline, since they did not pass "
			    "its gate",
			    "to accept them, run again without --fail-above");
	struct tally_error *error = NULL;
	if (call->save.path && !failed && !keeps_baseline)
		error = delivery_compose(&call->save, rendering_compose,
					 &(struct rendering){ call->view.report, { FORMAT_JSON } });
	for (enum export_kind kind = 0; kind < EXPORT_KINDS && !failed; kind++) {
		struct hyperfine_export export = { call->view.result, kind, call->view.time_unit };
		if (call->exports[kind].path)
			error = error_first(error, delivery_compose(&call->exports[kind],
								    hyperfine_compose, &export));
	}
	return error_first(error, delivery_send(&call->delivery, call->view.report));
}

static struct tally_error *measure(struct call *call, struct bench_result *result,
				   struct ending *ending)
{
	TRY(tuner_start(&call->tuner));
	TRY(open_outputs(call));
	struct tally_error *error = bench_run(&call->request, result, ending);
	progress_bar_clear(&call->bar);
	if (!result->references)
		return error;
	TRY(error_first(error, deliver(call, error)));
	ending->status = result->gate == GATE_FAILED ? EXIT_REGRESSION
			 : result->gate == GATE_OPEN ? EXIT_INCONCLUSIVE
						     : 0;
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(bench_result_free) struct bench_result result = { 0 };
	AUTO(call_free)
	struct call call = {
		.argv = argv,
		.request.schedule = { .warm_ups = 1,
				      .most_rounds = ROUNDS_MAX,
				      .budget = 10 * SECOND },
		.request.tuner = &call.tuner,
		.view = { &result, &result.trials, &result.report },
	};
	char **operands;
	TRY(options_parse(&bench_command, argc, argv, take_option, &call, &operands));
	for (; *operands; operands++)
		TRY_ALLOC(VEC_PUSH(&call.arena, &call.request.lines, *operands));
	TRY(settle_options(&call));
	TRY(refuse_if_rank("bench"));
	TRY(bench_check(&call.request));
	return tuning_finish(&call.tuner, measure(&call, &result, ending));
}

const struct command bench_command = {
	"bench",
	"'COMMAND' ['COMMAND']...",
	"Tell whether one command is really slower than another",
	OPTIONS(options),
	.run = run,
};
