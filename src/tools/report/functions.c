/* The flat table of `perftally report`. */
#include "sample/hotspots/ranking.h"
#include "tools/report/tables.h"

enum {
	EVENT,
	SELF,
	SELF_TIME,
	TOTAL,
	TOTAL_TIME,
	SAMPLES,
	PERIOD,
	CPU,
	PID,
	TID,
	COMM,
	COMMAND,
	CODE,
	CALLER = CODE + CODE_COLUMN_COUNT,
	CALLER_SHARE,
	COLUMN_COUNT,
};

enum {
	NEARLY_ALL_PERCENT = 95,
	NOTABLE_PERCENT = 5,
};

static const struct column columns[COLUMN_COUNT] = {
	[EVENT] = { "event", FOR_MACHINES },
	[SELF] = { "self", FOR_ALL, SHARE_PARTS },
	[TOTAL] = { "total", FOR_ALL, SHARE_PARTS, .prefixed = true },
	[SELF_TIME] = { "self_time", FOR_ALL, "seconds", .right = true },
	[TOTAL_TIME] = { "total_time", FOR_ALL, "seconds", .right = true },
	[SAMPLES] = { "samples", FOR_ALL, .right = true },
	[PERIOD] = { "period", FOR_MACHINES },
	[CPU] = { "cpu", FOR_ALL, .right = true },
	[PID] = { "pid", FOR_ALL, .right = true },
	[TID] = { "tid", FOR_ALL, .right = true },
	[COMM] = { "comm", FOR_ALL },
	[COMMAND] = { "command", FOR_ALL },
	CODE_COLUMNS,
	[CALLER] = { "caller", FOR_JSON },
	[CALLER_SHARE] = { "caller_share", FOR_JSON },
};

struct table *tables_start_hotspots(struct hotspots_view *view, unsigned keys)
{
	return view_event_table(view, (struct table){ keys == BY_FUNCTION ? "functions" : "rows",
						      COLUMNS(columns) });
}

static struct tally_error *add_caller(struct hotspots_view *view, const struct hotspot *hotspot,
				      struct cell *cells)
{
	struct labels *labels = view->tree.labels;
	struct report *report = &view->report;
	const char *name, *caller = label_text(labels, hotspot->caller);
	TRY_ALLOC(caller);
	TRY(label_function(label_at(labels, hotspot->code), &name));
	double share = 100 * (double)hotspot->under_caller / (double)hotspot->total;
	cells[CALLER] = cell_text(caller);
	cells[CALLER_SHARE] = cell_number(share, 2);
	const char *part =
		share < NEARLY_ALL_PERCENT ? report_printf(report, "%.0f%% ", share) : "";
	cells[CODE + CODE_NAME] = view_name_cell(
		view, "", name,
		report_printf(report, " (%sunder %s)", part, report_shorten(report, caller, 60)));
	return NULL;
}

static struct tally_error *add_row(struct hotspots_view *view, struct table *table,
				   const struct hotspot *hotspot)
{
	struct labels *labels = view->tree.labels;
	const struct label *runner = label_at(labels, hotspot->runner);
	const struct whole *whole = &view->recorded.wholes[view->event];
	struct cell cells[COLUMN_COUNT] = {
		[EVENT] = view_event_cell(view),
		[SELF] = cell_of_part(&view->report, whole, hotspot->self),
		[SELF_TIME] = view_period_as_time(view, hotspot->self),
		[SAMPLES] = cell_unseen_if(whole->is_timed, cell_number(hotspot->samples, 0)),
		[PERIOD] = cell_number(hotspot->self, 0),
		[PID] = runner->pid >= 0 ? cell_id(runner->pid) : CELL_NONE,
		[TID] = runner->tid >= 0 ? cell_id(runner->tid) : CELL_NONE,
		[COMM] = cell_text(runner->comm),
	};
	const char *command = runner->command;
	if (command && view_is_for_people(view))
		TRY_ALLOC(command = briefs_text(&labels->briefs, &labels->arena, command));
	cells[COMMAND] = cell_text(command);
	struct reading total = whole_share(whole, hotspot->total);
	bool of_code = labels->keys & BY_CODE,
	     has_stacks = view->recorded.sums.totals[view->event].stacks;
	if (of_code && !has_stacks)
		reading_demote(&total, TALLY_PARTIAL, (struct reason){ "there are no stacks" });
	/* People are spared a total that can only repeat the self. */
	if (!view_is_for_people(view) || (of_code && (has_stacks || labels->inlines))) {
		cells[TOTAL] = cell_of_share(&view->report, &total);
		cells[TOTAL_TIME] = view_period_as_time(view, hotspot->total);
	}
	if (labels->keys & BY_CPU)
		cells[CPU] = runner->cpu >= 0 ? cell_number(runner->cpu, 0) : CELL_NO_VALUE;
	TRY(view_code_cells(view, labels, hotspot->code, cells + CODE));
	if (hotspot->caller != NO_INDEX)
		TRY(add_caller(view, hotspot, cells));
	const struct label *code = label_at(labels, hotspot->code);
	if (labels->keys & BY_LINE && code->function && code->function->named &&
	    hotspot->self >= whole->period / (100 / NOTABLE_PERCENT))
		recorded_tell_of_lines(&view->report, code->module);
	report_row(&view->report, table, cells);
	return NULL;
}

struct tally_error *tables_add_hotspots(struct hotspots_view *view, unsigned keys)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	hotspot_vec hotspots = { 0 };
	TRY(view_tree(view, keys));
	TRY(hotspots_rank(&view->tree, view->request->by_total, &scratch, &hotspots));
	struct table *table = tables_start_hotspots(view, keys);
	TRY_ALLOC(table);
	table->title = view_heading(view, "");

	const struct whole *whole = &view->recorded.wholes[view->event];
	uint64_t rest = whole->period;
	for (size_t i = 0; i < hotspots.count && i < view->request->top; i++)
		rest -= hotspots.items[i].self;
	const char *others = report_printf(&view->report, "rows, with %.2f%% of self,",
					   (double)whole_share(whole, rest).value);
	size_t shown = view_top(view, hotspots.count, others);
	for (size_t i = 0; i < shown; i++)
		TRY(add_row(view, table, &hotspots.items[i]));
	return NULL;
}
