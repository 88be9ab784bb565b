/* perftally report: where a recording's samples fell. */
#include "base/text.h"
#include "cli/common/delivery.h"
#include "cli/report/view.h"
#include "sample/hotspots/exports.h"

enum {
	OPTION_TOP = OPTION_LONG_ONLY,
	OPTION_BY_TOTAL,
	OPTION_FLAT,
	OPTION_INLINE,
	OPTION_CALLERS,
	OPTION_CALLEES,
	OPTION_MIN_SHARE,
	OPTION_PID,
	OPTION_TID,
	OPTION_COMM,
	OPTION_MODULE,
	OPTION_IGNORED,
};

enum {
	DEFAULT_TOP = 25,
};

static const struct option_spec options[] = {
	RECORDED_OPTIONS,
	{ 's', "sort", "KEYS", "any of function, line, module, comm, process, thread and cpu" },
	{ OPTION_BY_TOTAL, "by-total", NULL, "order by total, with callees, not by self" },
	{ OPTION_TOP, "top", "N", "show people N rows of a table, or all with 0 (25)" },
	{ OPTION_INLINE, "inline", NULL, "make inlined functions frames of their own" },
	{ OPTION_FLAT, "flat", NULL, "do not read the stacks, which is quicker" },
	{ 'g', "tree", NULL, "show the call graph" },
	{ OPTION_CALLERS, "callers", "FUNCTION", "show what calls FUNCTION" },
	{ OPTION_CALLEES, "callees", "FUNCTION", "show what FUNCTION calls" },
	{ OPTION_MIN_SHARE, "min-share", "PERCENT",
	  "cut smaller calls from a tree (1; 0.01 in JSON and CSV)" },
	{ OPTION_PID, "pid", "PIDS", "only these processes" },
	{ OPTION_TID, "tid", "TIDS", "only these threads" },
	{ OPTION_COMM, "comm", "NAME", "only threads with this name; may be repeated" },
	{ OPTION_MODULE, "module", "NAME", "only samples in this binary; may be repeated" },
	{ OPTION_FORMAT, "format", "FORMAT",
	  "text, json, csv, markdown, html, folded or speedscope" },
	{ 'o', "output", "FILE", "write the report to FILE" },
	/* As perf spells them. */
	{ OPTION_FLAT, "no-children", NULL, NULL },
	{ OPTION_BY_TOTAL, "children", NULL, NULL },
	{ OPTION_IGNORED, "stdio", NULL, NULL },
};

enum export {
	EXPORT_NONE,
	EXPORT_FOLDED,
	EXPORT_SPEEDSCOPE,
};

struct report_job {
	struct arena arena;
	struct recorded_choice from;
	struct report_view view;
	struct delivery delivery;
	enum export export;
};

static void report_job_free(struct report_job *job)
{
	delivery_free(&job->delivery);
	report_view_free(&job->view);
	arena_free(&job->arena);
}

static unsigned key_named(const char *name)
{
	static const struct {
		char name[9];
		uint8_t key;
	} keys[] = {
		{ "function", BY_FUNCTION }, { "symbol", BY_FUNCTION }, { "sym", BY_FUNCTION },
		{ "line", BY_LINE },	     { "srcline", BY_LINE },	{ "module", BY_MODULE },
		{ "dso", BY_MODULE },	     { "comm", BY_COMM },	{ "process", BY_PROCESS },
		{ "pid", BY_PROCESS },	     { "thread", BY_THREAD },	{ "tid", BY_THREAD },
		{ "cpu", BY_CPU },
	};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (text_equal_any_case(name, keys[i].name))
			return keys[i].key;
	return 0;
}

static struct tally_error *take_list(struct report_job *job, const struct option_spec *option,
				     const char *argument)
{
	char *rest = arena_copy(&job->arena, argument);
	TRY_ALLOC(rest);
	for (const char *word; (word = strsep(&rest, ","));) {
		struct filter *filter = &job->from.filter;
		uint64_t id;
		if (option->id != 's') {
			TRY(option_number(option, word, 0, INT32_MAX, &id));
			int_vec *ids = option->id == OPTION_PID ? &filter->pids : &filter->tids;
			TRY_ALLOC(VEC_PUSH(&job->arena, ids, (int)id));
		} else if (key_named(word)) {
			job->view.choice.keys |= key_named(word);
		} else {
			return error_advise(
				error_new(TALLY_ERROR_INVALID, "cannot sort by '%.40s'", word),
				"%s", option->help);
		}
	}
	return NULL;
}

static struct tally_error *take_share(const char *argument, double *share)
{
	char *end;
	*share = strtod(argument, &end);
	if (end != argument && (!*end || text_equal(end, "%")) && *share >= 0 && *share <= 100)
		return NULL;
	return error_new(TALLY_ERROR_INVALID,
			 "--min-share takes a percentage from 0 to 100, not '%.40s'", argument);
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct report_job *job = state;
	struct report_choice *choice = &job->view.choice;
	uint64_t top;
	switch (option->id) {
	case 's':
	case OPTION_PID:
	case OPTION_TID:
		return take_list(job, option, argument);
	case OPTION_COMM:
		TRY_ALLOC(VEC_PUSH(&job->arena, &job->from.filter.comms, argument));
		return NULL;
	case OPTION_MODULE:
		TRY_ALLOC(VEC_PUSH(&job->arena, &job->from.filter.modules, argument));
		return NULL;
	case OPTION_TOP:
		TRY(option_number(option, argument, 0, UINT32_MAX, &top));
		choice->top = top;
		return NULL;
	case OPTION_MIN_SHARE:
		return take_share(argument, &choice->least_share);
	case OPTION_CALLERS:
	case OPTION_CALLEES:
		*(option->id == OPTION_CALLERS ? &choice->callers : &choice->callees) = argument;
		return NULL;
	case OPTION_FORMAT:
		job->export = text_equal_any_case(argument, "folded")	    ? EXPORT_FOLDED
			      : text_equal_any_case(argument, "speedscope") ? EXPORT_SPEEDSCOPE
									    : EXPORT_NONE;
		return delivery_option(&job->delivery, option, job->export ? "text" : argument);
	case 'o':
		return delivery_option(&job->delivery, option, argument);
	default:
		choice->tree |= option->id == 'g';
		choice->flat |= option->id == OPTION_FLAT;
		choice->inlines |= option->id == OPTION_INLINE;
		choice->by_total |= option->id == OPTION_BY_TOTAL;
		recorded_option(&job->from, option, argument);
		return NULL;
	}
}

static struct tally_error *parse(struct report_job *job, int argc, char **argv)
{
	struct report_choice *choice = &job->view.choice;
	char **operands;
	*choice = (struct report_choice){ .top = DEFAULT_TOP, .least_share = -1 };
	TRY(options_parse(&report_command, argc, argv, take_option, job, &operands));
	bool trees = choice->tree || choice->callers || choice->callees;
	const struct usage_check checks[] = {
		{ operands[0] && (job->from.path || operands[1]),
		  "report reads one recording; diff compares two" },
		{ choice->flat && (trees || choice->by_total),
		  "--flat leaves out the stacks that callers and totals come from" },
		{ job->export && (choice->callers || choice->callees),
		  "folded and speedscope hold whole stacks, not one function's callers or "
		  "callees" },
	};
	TRY(usage_check(&report_command, checks, COUNT_OF(checks)));
	job->from.path = job->from.path ?: operands[0];
	choice->format = job->delivery.format;
	choice->needs_threads = job->export;
	if (choice->least_share < 0)
		choice->least_share = report_for_people(choice) ? 1 : 0.01;
	return NULL;
}

static struct tally_error *compose_export(void *state, FILE *out)
{
	struct report_job *job = state;
	struct report_view *view = &job->view;
	unsigned keys = report_graph_keys(&view->choice);
	struct labels *labels = report_view_labels(view, keys | (keys & ~BY_CODE ? 0 : BY_COMM));
	if (job->export == EXPORT_SPEEDSCOPE)
		TRY(export_speedscope(labels, &view->recorded.events, view->recorded.name, out));
	else if (view->recorded.events.count)
		TRY(export_folded(labels, view->event, out));
	return error_memory_ran_out() ? error_no_memory() : NULL;
}

/* These formats have no room for notes, so warnings go to standard error. */
static struct tally_error *send_export(struct report_job *job, struct report *report)
{
	struct recorded *recorded = &job->view.recorded;
	if (job->export == EXPORT_FOLDED)
		recorded_one_event(recorded, report, &job->view.event);
	VEC_EACH(note, &report->notes)
		note->warning = true;
	recorded_notes(recorded, report, false);
	TRY_ALLOC(!report->out_of_memory);
	TRY(output_compose(&job->delivery.output, compose_export, job));
	delivery_warn(&job->delivery, report, false);
	return NULL;
}

static struct tally_error *send_report(struct report_job *job, struct report *report)
{
	struct recorded *recorded = &job->view.recorded;
	const string_vec *words = &recorded->sums.recording.command_line;
	size_t command = 0;
	while (command < words->count && !text_equal(words->items[command++], "--"))
		continue;
	report->title =
		command < words->count
			? report_printf(report, "%s in %s", words->items[command], recorded->name)
			: recorded->name;
	TRY(report_view_add(&job->view, report));
	if (filter_is_set(&job->from.filter) && recorded->events.count)
		report_note(report, "shares are of the samples that the filters keep", NULL);
	recorded_notes(recorded, report, false);
	return delivery_send(&job->delivery, report);
}

static struct tally_error *run_report(int argc, char **argv, struct ending *ending)
{
	AUTO(report_job_free) struct report_job job = { 0 };
	AUTO(report_free) struct report report = { 0 };
	TRY(parse(&job, argc, argv));
	TRY(recorded_open_delivery(&job.delivery));
	TRY(report_view_load(&job.view, &job.from));
	TRY(job.export ? send_export(&job, &report) : send_report(&job, &report));
	ending->status = recorded_status(&job.view.recorded);
	return NULL;
}

const struct command report_command = {
	"report",	  "[FILE]",	     "Show where a recording's samples fell",
	OPTIONS(options), .run = run_report,
};
