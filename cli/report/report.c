/* perftally report: where a recording's samples fell. */
#include "base/text.h"
#include "cli/common/recorded.h"
#include "sample/samples/wall_time.h"
#include "tools/report/hotspots.h"

enum {
	OPTION_TOP = OPTION_LONG_ONLY,
	OPTION_BY_TOTAL,
	OPTION_FLAT,
	OPTION_INLINE,
	OPTION_WALL,
	OPTION_CALLERS,
	OPTION_CALLEES,
	OPTION_MIN_SHARE,
	OPTION_PID,
	OPTION_TID,
	OPTION_COMM,
	OPTION_MODULE,
	OPTION_IGNORED,

	DEFAULT_TOP = 25,
};

static const struct option_spec options[] = {
	RECORDED_OPTIONS,
	{ 's', "sort", "KEYS", "any of function, line, module, comm, process, thread and cpu" },
	{ OPTION_BY_TOTAL, "by-total", NULL, "order by total, with callees, not by self" },
	{ OPTION_TOP, "top", "N", "show people N rows of a table, or all with 0 (25)" },
	{ OPTION_INLINE, "inline", NULL, "make inlined functions frames of their own" },
	{ OPTION_FLAT, "flat", NULL, "do not read the stacks, which is quicker" },
	{ OPTION_WALL, "wall", NULL, "show the time on a CPU and the waits as one event" },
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

struct report_job {
	struct arena arena;
	struct hotspots_request request;
	struct delivery delivery;
	bool wall;
};

static void report_job_free(struct report_job *job)
{
	delivery_free(&job->delivery);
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
		struct filter *filter = &job->request.from.filter;
		uint64_t id;
		if (option->id != 's') {
			TRY(option_number(option, word, 0, INT32_MAX, &id));
			int_vec *ids = option->id == OPTION_PID ? &filter->pids : &filter->tids;
			TRY_ALLOC(VEC_PUSH(&job->arena, ids, (int)id));
		} else if (key_named(word)) {
			job->request.keys |= key_named(word);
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
	struct hotspots_request *request = &job->request;
	switch (option->id) {
	case 's':
	case OPTION_PID:
	case OPTION_TID:
		return take_list(job, option, argument);
	case OPTION_COMM:
		TRY_ALLOC(VEC_PUSH(&job->arena, &request->from.filter.comms, argument));
		return NULL;
	case OPTION_MODULE:
		TRY_ALLOC(VEC_PUSH(&job->arena, &request->from.filter.modules, argument));
		return NULL;
	case OPTION_TOP:
		return option_number(option, argument, 0, UINT32_MAX, &request->top);
	case OPTION_MIN_SHARE:
		return take_share(argument, &request->least_share);
	case OPTION_CALLERS:
	case OPTION_CALLEES:
		*(option->id == OPTION_CALLERS ? &request->callers : &request->callees) = argument;
		return NULL;
	case OPTION_FORMAT:
		request->export = text_equal_any_case(argument, "folded")	? EXPORT_FOLDED
				  : text_equal_any_case(argument, "speedscope") ? EXPORT_SPEEDSCOPE
										: EXPORT_NONE;
		return delivery_option(&job->delivery, option, request->export ? "text" : argument);
	case 'o':
		return delivery_option(&job->delivery, option, argument);
	default:
		job->wall |= option->id == OPTION_WALL;
		request->tree |= option->id == 'g';
		request->flat |= option->id == OPTION_FLAT;
		request->inlines |= option->id == OPTION_INLINE;
		request->by_total |= option->id == OPTION_BY_TOTAL;
		recorded_option(&request->from, option, argument);
		return NULL;
	}
}

static struct tally_error *parse(struct report_job *job, int argc, char **argv)
{
	struct hotspots_request *request = &job->request;
	char **operands;
	*request = (struct hotspots_request){ .top = DEFAULT_TOP, .least_share = -1 };
	TRY(options_parse(&report_command, argc, argv, take_option, job, &operands));
	bool trees = request->tree || request->callers || request->callees;
	const struct usage_check checks[] = {
		{ operands[0] && (request->from.path || operands[1]),
		  "report reads one recording; diff compares two" },
		{ job->wall && request->from.event,
		  "--wall is an event of its own; leave out --event" },
		{ request->flat && (trees || request->by_total),
		  "--flat leaves out the stacks that callers and totals come from" },
		{ request->export && (request->callers || request->callees),
		  "folded and speedscope hold whole stacks, not one function's callers or "
		  "callees" },
	};
	TRY(usage_check(&report_command, checks, COUNT_OF(checks)));
	request->from.path = request->from.path ?: operands[0];
	request->from.event = job->wall ? WALL_TIME : request->from.event;
	request->from.with_waits = request->export != EXPORT_FOLDED;
	request->format = job->delivery.format;
	if (request->least_share < 0)
		request->least_share = audience_of(request->format) == FOR_PEOPLE ? 1 : 0.01;
	return NULL;
}

static struct tally_error *run_report(int argc, char **argv, struct ending *ending)
{
	AUTO(report_job_free) struct report_job job = { 0 };
	AUTO(hotspots_view_free) struct hotspots_view view = { 0 };
	TRY(parse(&job, argc, argv));
	TRY(recorded_open_delivery(&job.delivery));
	TRY(hotspots_report(&job.request, &view));
	if (job.request.export) {
		TRY(delivery_compose(&job.delivery, hotspots_export, &view));
		delivery_warn(&job.delivery, &view.report, false);
	} else {
		TRY(delivery_send(&job.delivery, &view.report));
	}
	ending->status = recorded_status(&view.recorded);
	return NULL;
}

const struct command report_command = {
	"report",	  "[FILE]",	     "Show where a recording's samples fell",
	OPTIONS(options), .run = run_report,
};
