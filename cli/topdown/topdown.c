/* The command line of `perftally topdown`. Whom to count, and how, is said as for `stat`. */
#include "cli/topdown/topdown.h"

#include "cli/topdown/import.h"
#include "events/catalog/names.h"

enum {
	OPTION_NODES = OPTION_LONG_ONLY + 1024,
	OPTION_DRILL,
	OPTION_ALL,
	OPTION_LIST,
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
	IMPORT_OPTIONS,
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

struct request {
	struct topdown_job job;
	struct import_options import;
	struct option_spec options[COUNT_OF(options)];
	const struct option_spec *first_live, *live; /* in those; the latter was given */
	bool list;
};

static void request_free(struct request *request)
{
	topdown_free(&request->job);
}

static void borrow_options(struct request *request)
{
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		struct option_spec *option = &request->options[i];
		*option = command_option(&topdown_command, i);
		if (text_equal(option->name, "passes"))
			request->first_live = option;
	}
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct request *request = state;
	struct topdown_job *job = &request->job;
	if (option >= request->first_live || option->id == OPTION_DRILL)
		request->live = option;
	switch (option->id) {
	case 'l':
		TRY(stat_remember_choice(&job->stat, option, argument));
		return option_number(option, argument, 1, LEVEL_MAX, &job->level);
	case OPTION_NODES:
		TRY_ALLOC(VEC_PUSH(&job->stat.arena, &job->node_lists, argument));
		return stat_remember_choice(&job->stat, option, argument);
	case OPTION_DRILL:
	case OPTION_ALL:
	case OPTION_LIST:
		*(option->id == OPTION_DRILL ? &job->drill
		  : option->id == OPTION_ALL ? &job->show_all
					     : &request->list) = true;
		return NULL;
	default:
		return is_import_option(option) ? import_option(&request->import, option, argument)
						: stat_take_option(&job->stat, option, argument);
	}
}

static struct tally_error *check_options(const struct request *request, char **operands)
{
	const struct topdown_job *job = &request->job;
	const struct experiment *experiment = &job->stat.experiment;
	if (request->import.path && request->live)
		return usage_error(&topdown_command,
				   "--%s cannot go with --import, which measures nothing",
				   request->live->name);
	const struct usage_check checks[] = {
		{ *operands && (request->import.path || request->list),
		  "--import and --list run no command" },
		{ request->import.path && request->list,
		  "--list takes --cpu-model, but not --import" },
		{ job->drill && job->stat.saved.pass, "--drill cannot go with --pass" },
		{ job->drill && experiment->timing.interval, "--drill cannot go with -I" },
		{ job->drill && experiment->split.threads,
		  "--drill cannot go with --per-thread: each run has other threads" },
		{ job->drill && !*operands && !experiment->timing.duration && !job->stat.only_plan,
		  "--drill needs a command, or a --duration for each of its steps" },
	};
	TRY(usage_check(&topdown_command, checks, COUNT_OF(checks)));
	if (!request->list)
		TRY(import_options_check(&request->import));
	return stat_check_counting(&job->stat);
}

static struct tally_error *list_nodes(struct request *request)
{
	static const struct column columns[] = {
		{ "pmu", FOR_ALL, .title = "PMU" },   { "level", FOR_MACHINES },
		{ "name", FOR_ALL, .title = "node" }, { "parent", FOR_MACHINES },
		{ "threshold", FOR_MACHINES },	      { "formula", FOR_MACHINES },
		{ "description", FOR_ALL },
	};
	struct topdown_job *job = &request->job;
	struct stat_job *stat = &job->stat;
	const char *model = request->import.cpu_model;
	if (model) {
		struct cpu_id id;
		TRY(cpu_id_parse_or_look_up(model, &id));
		TRY(book_open_model(&stat->book, id.text));
	} else {
		TRY(stat_open_book(stat));
	}
	TRY(topdown_plant(job, &stat->book));
	TRY(topdown_need_tree(job));
	struct table *table =
		report_table(&stat->report, (struct table){ "nodes", COLUMNS(columns), FOR_ALL });
	VEC_EACH(node, &job->tree.nodes) {
		struct cell cells[] = {
			cell_text(node->pmu),
			cell_number(node->level, 0),
			cell_text(node->name),
			node->level > 1 ? cell_text(job->tree.nodes.items[node->parent].name)
					: CELL_NO_VALUE,
			cell_text(node->metric->threshold),
			cell_text(node->metric->formula),
			cell_text(node->metric->brief),
		};
		cells[2].depth = (uint8_t)(node->level - 1);
		if (node->level <= (job->level ?: LEVEL_MAX))
			report_row(&stat->report, table, cells);
	}
	TRY(delivery_open(&stat->delivery, STDOUT_FILENO));
	return delivery_send(&stat->delivery, &stat->report);
}

static struct tally_error *carry_out(struct request *request, int argc, char **argv,
				     struct ending *ending)
{
	struct topdown_job *job = &request->job;
	struct command command = topdown_command;
	char **operands;
	borrow_options(request);
	command.options = request->options;
	TRY(options_parse(&command, argc, argv, take_option, request, &operands));
	TRY(stat_use_plan(&job->stat, &command, take_option, request));
	TRY(check_options(request, operands));
	if (request->list)
		return list_nodes(request);
	if (request->import.path)
		return topdown_analyse_saved(job, &request->import, ending);
	TRY(stat_join_job(&job->stat, job->drill));
	/* People want to know what the intervals came to. */
	enum format format = job->stat.delivery.format;
	job->stat.summary |= format != FORMAT_JSON && format != FORMAT_CSV;
	return topdown_execute(job, operands, ending);
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	AUTO(request_free) struct request request = { 0 };
	topdown_start(&request.job);
	struct tally_error *error = carry_out(&request, argc, argv, ending);
	return error && text_equal(error->remedy, "perftally stat --help")
		       ? error_advise(error, "perftally topdown --help")
		       : error;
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
