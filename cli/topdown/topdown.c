/* The command line of `perftally topdown`. Whom to count, and how, is said as for `stat`. */
#include "tools/topdown/topdown.h"

#include "cli/common/counting.h"
#include "tools/stat/notes.h"
#include "tools/topdown/saved.h"
#include "tools/topdown/tables.h"

enum {
	OPTION_NODES = OPTION_LONG_ONLY + 1024,
	OPTION_DRILL,
	OPTION_ALL,
	OPTION_LIST,
	OPTION_IMPORT,
	OPTION_CPU_MODEL,
	OPTION_ASSUME,
	OPTION_DECIMAL_MARK,
};

/* Those without an id are stat's, and get from there what is not given here. */
static const struct option_spec options[] = {
	{ 'l', "level", "N", "measure down to level N, from 1 (the default) to 6" },
	{ OPTION_NODES, "nodes", "NAMES",
	  "also these nodes; NAME/N with those below, -NAME without" },
	{ OPTION_DRILL, "drill", NULL, "run again for the children of what is over its threshold" },
	{ OPTION_ALL, "all", NULL, "show every node that was measured" },
	{ OPTION_LIST, "list", NULL, "show the nodes of the tree, and run nothing" },
	{ 0, "metrics", .help = "also compute these metrics, or groups of them" },
	{ 0, "formula" },
	{ 0, "formulas", .help = "take formulas, or a whole tree, from FILE" },
	{ OPTION_IMPORT, "import", "FILE", "analyse what perf stat or perftally stat saved" },
	{ OPTION_CPU_MODEL, "cpu-model", "ID",
	  "the CPU that FILE is from: icelakex, GenuineIntel-6-6A, a MIDR" },
	{ OPTION_ASSUME, "assume", "NAME=VALUE",
	  "what FILE does not say of its machine, as smt_on=1" },
	{ OPTION_DECIMAL_MARK, "decimal-mark", "MARK", "point or comma, where FILE leaves doubt" },
	REPORT_OPTIONS,
	{ 0, "strict", .help = "exit with 125 unless every share is exact, and adds up" },

	/* From here on, they make no sense for saved counts. */
	{ 0, "passes" },
	{ 0, "plan" },
	{ 0, "save-plan" },
	{ 0, "use-plan" },
	{ 0, "pass" },
	{ 0, "pid" },
	{ 0, "tid" },
	{ 0, "all-cpus" },
	{ 0, "cpu" },
	{ 0, "for-each-cgroup" },
	{ 0, "no-inherit" },
	{ 0, "all-user" },
	{ 0, "all-kernel" },
	{ 0, "cputype" },
	{ 0, "per-thread" },
	{ 0, "no-aggr" },
	{ 0, "per-core" },
	{ 0, "per-socket" },
	{ 0, "per-node" },
	{ 0, "repeat" },
	{ 0, "ignore-failure" },
	{ 0, "pre" },
	{ 0, "post" },
	{ 0, "wait-descendants" },
	{ 0, "duration" },
	{ 0, "delay" },
	{ 0, "control" },
	{ 0, "interval-print", .help = "show the shares of each interval" },
	{ 0, "interval-count" },
	{ 0, "interval-clear" },
	{ 0, "summary", .help = "with -I, end JSON and CSV with the whole run too" },
	{ 0, "pin" },
	{ 0, "no-pin" },
};

struct topdown_call {
	struct counting counting;
	struct topdown_request request; /* gets the counting's last */
	struct import_options import;
	struct topdown_view view;
	const struct option_spec *first_live, *live; /* the latter was given */
	bool list;
	struct topdown_result result;
};

static void call_free(struct topdown_call *call)
{
	topdown_result_free(&call->result);
	counting_free(&call->counting);
}

static struct tally_error *import_option(struct import_options *import,
					 const struct option_spec *option, const char *argument)
{
	if (option->id == OPTION_IMPORT) {
		if (import->path)
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "--import takes one file"),
				"join them: cat FILE... | perftally topdown --import -");
		import->path = argument;
	} else if (option->id == OPTION_CPU_MODEL) {
		import->cpu_model = argument;
	} else if (option->id == OPTION_ASSUME) {
		if (import->assumption_count == COUNT_OF(import->assumptions))
			return error_new(TALLY_ERROR_LIMIT, "--assume is given more than %zu times",
					 import->assumption_count);
		import->assumptions[import->assumption_count++] = argument;
	} else if (text_equal(argument, "point") || text_equal(argument, ".")) {
		import->decimal_mark = '.';
	} else if (text_equal(argument, "comma") || text_equal(argument, ",")) {
		import->decimal_mark = ',';
	} else {
		return error_new(TALLY_ERROR_INVALID, "--decimal-mark is point or comma, not '%s'",
				 argument);
	}
	return NULL;
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct topdown_call *call = state;
	int id = option->id;
	if (option >= call->first_live || id == OPTION_DRILL)
		call->live = option;
	call->request.drill |= id == OPTION_DRILL;
	call->view.show_all |= id == OPTION_ALL;
	call->list |= id == OPTION_LIST;
	if (id == 'l')
		return option_number(option, argument, 1, LEVEL_MAX, &call->request.level);
	if (id == OPTION_NODES)
		TRY_ALLOC(VEC_PUSH(&call->counting.arena, &call->request.node_lists, argument));
	if (id >= OPTION_IMPORT)
		return import_option(&call->import, option, argument);
	return id < OPTION_NODES ? counting_option(&call->counting, option, argument) : NULL;
}

static struct tally_error *check_options(const struct topdown_call *call)
{
	const struct import_options *import = &call->import;
	const struct stat_request *stat = &call->counting.request;
	const struct experiment *experiment = &stat->experiment;
	bool drill = call->request.drill, has_command = experiment->argv[0];
	if (import->path && call->live)
		return usage_error(&topdown_command,
				   "--%s cannot go with --import, which measures nothing",
				   call->live->name);
	const struct usage_check checks[] = {
		{ has_command && (import->path || call->list),
		  "--import and --list run no command" },
		{ import->path && call->list, "--list takes --cpu-model, but not --import" },
		{ drill && stat->saved.pass, "--drill cannot go with --pass" },
		{ drill && experiment->timing.interval, "--drill cannot go with -I" },
		{ drill && experiment->split.threads,
		  "--drill cannot go with --per-thread: each run has other threads" },
		{ drill && !has_command && !experiment->timing.duration && !stat->method.only_plan,
		  "--drill needs a command, or a --duration for each of its steps" },
	};
	TRY(usage_check(&topdown_command, checks, COUNT_OF(checks)));
	const char *given = import->cpu_model	       ? "--cpu-model"
			    : import->assumption_count ? "--assume"
			    : import->decimal_mark     ? "--decimal-mark"
						       : NULL;
	if (given && !import->path && !call->list)
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "%s describes a saved file", given),
			"add --import FILE");
	return counting_check(&call->counting);
}

static struct tally_error *list_nodes(struct topdown_call *call)
{
	static const struct column columns[] = {
		{ "pmu", FOR_ALL, .title = "PMU" },   { "level", FOR_MACHINES },
		{ "name", FOR_ALL, .title = "node" }, { "parent", FOR_MACHINES },
		{ "threshold", FOR_MACHINES },	      { "formula", FOR_MACHINES },
		{ "description", FOR_ALL },
	};
	const struct tree *tree = &call->result.tree;
	AUTO(report_free) struct report report = { 0 };
	TRY(topdown_list(&call->request, call->import.cpu_model, &call->result));
	struct table *table =
		report_table(&report, (struct table){ "nodes", COLUMNS(columns), FOR_ALL });
	VEC_EACH(node, &tree->nodes) {
		struct cell cells[] = {
			cell_text(node->pmu),
			cell_number(node->level, 0),
			cell_text(node->name),
			node->level > 1 ? cell_text(tree->nodes.items[node->parent].name)
					: CELL_NO_VALUE,
			cell_text(node->metric->threshold),
			cell_text(node->metric->formula),
			cell_text(node->metric->brief),
		};
		cells[2].depth = (uint8_t)(node->level - 1);
		if (node->level <= (call->request.level ?: LEVEL_MAX))
			report_row(&report, table, cells);
	}
	TRY(delivery_open(&call->counting.delivery, STDOUT_FILENO));
	return delivery_send(&call->counting.delivery, &report);
}

static struct tally_error *send_part(void *delivery, const struct report *part)
{
	return delivery_send_part(delivery, part, false);
}

static struct tally_error *analyse_saved(struct topdown_call *call, struct ending *ending)
{
	struct delivery *delivery = &call->counting.delivery;
	AUTO(report_free) struct report report = { 0 };
	TRY(topdown_import(&call->request, &call->import, &call->result));
	TRY(topdown_import_streams(&call->result, delivery->format, &delivery->streams));
	TRY(delivery_open(delivery, STDOUT_FILENO));
	TRY(topdown_import_report(&call->result, call->view, delivery->streams ? send_part : NULL,
				  delivery, &report));
	TRY(delivery_send(delivery, &report));
	TRY(topdown_import_check(&call->result));
	*ending = call->result.ending;
	return counting_end(&call->counting, NULL, NULL, call->result.inexact, ending);
}

static struct tally_error *show_interval(void *listener, const struct results *interval)
{
	struct topdown_call *call = listener;
	AUTO(report_free) struct report report = { 0 };
	TRY(topdown_report_interval(&call->result, interval, call->view, &report));
	return delivery_send_part(&call->counting.delivery, &report, call->counting.clear);
}

static struct tally_error *show_outcome(struct topdown_call *call)
{
	const struct stat_result *counts = call->result.counts;
	struct delivery *delivery = &call->counting.delivery;
	AUTO(report_free) struct report report = { 0 };
	TRY(stat_check_exact(counts, &counts->outcome.results, &call->result.inexact));
	if (counting_has_totals(&call->counting))
		return topdown_report(&call->result, call->view, &report)
			       ?: delivery_send(delivery, &report);
	TRY(stat_explain(counts, &report));
	delivery_warn(delivery, &report, true);
	return NULL;
}

static struct tally_error *measure(struct topdown_call *call, struct ending *ending)
{
	struct counting *counting = &call->counting;
	/* People want to know what the intervals came to. */
	counting->summary |= audience_of(call->view.format) == FOR_PEOPLE;
	call->request.stat.experiment.on_interval = show_interval;
	call->request.stat.experiment.listener = call;
	TRY(counting_check_target(counting));
	TRY(counting_open(counting, STDOUT_FILENO));
	struct tally_error *error = topdown_run(&call->request, &call->result);
	*ending = call->result.ending;
	if (error && !call->result.breakdowns.count)
		return error;
	struct tally_error *unshown = show_outcome(call);
	return counting_end(counting, error, unshown, call->result.inexact, ending);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	struct option_spec borrowed[COUNT_OF(options)];
	struct command command = topdown_command;
	AUTO(call_free) struct topdown_call call = { 0 };
	command.options = borrowed;
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		borrowed[i] = command_option(&topdown_command, i);
		if (borrowed[i].id == OPTION_PASSES)
			call.first_live = &borrowed[i];
	}
	counting_start(&call.counting, &command);
	TRY(counting_parse(&call.counting, argc, argv, take_option, &call));
	TRY(check_options(&call));
	if (!call.list && !call.import.path)
		TRY(counting_join_job(&call.counting, call.request.drill, NULL));
	call.request.stat = call.counting.request;
	call.view.format = call.counting.delivery.format;
	return call.list	  ? list_nodes(&call)
	       : call.import.path ? analyse_saved(&call, ending)
				  : measure(&call, ending);
}

const struct command topdown_command = {
	"topdown",
	"[--] [COMMAND [ARGUMENT]...]",
	"Show where the cycles go, and name the bottleneck",
	OPTIONS(options),
	.wraps_command = true,
	.run = run,
	.lender = &stat_command,
};
