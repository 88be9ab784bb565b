/* The flat table of `perftally report`. */
#include <inttypes.h>

#include "sample/hotspots/ranking.h"
#include "tools/report/tables.h"

enum {
	EVENT,
	SELF,
	SELF_LOW,
	SELF_HIGH,
	STATUS,
	TOTAL,
	TOTAL_LOW,
	TOTAL_HIGH,
	TOTAL_STATUS,
	SHOWN_SELF,
	SHOWN_SELF_MARGIN,
	SHOWN_TOTAL,
	SHOWN_TOTAL_MARGIN,
	SAMPLES,
	PERIOD,
	CPU,
	PID,
	TID,
	SHOWN_PID,
	SHOWN_TID,
	COMM,
	CODE,
	COLUMN_COUNT = CODE + CODE_COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[EVENT] = { "event", FOR_MACHINES },
	[SELF] = { "self", FOR_MACHINES },
	[SELF_LOW] = { "low", FOR_MACHINES },
	[SELF_HIGH] = { "high", FOR_MACHINES },
	[STATUS] = { "status", FOR_MACHINES },
	[TOTAL] = { "total", FOR_MACHINES },
	[TOTAL_LOW] = { "total_low", FOR_MACHINES },
	[TOTAL_HIGH] = { "total_high", FOR_MACHINES },
	[TOTAL_STATUS] = { "total_status", FOR_MACHINES },
	[SHOWN_SELF] = { "self", FOR_PEOPLE, .right = true },
	[SHOWN_SELF_MARGIN] = { "95%", FOR_PEOPLE, .right = true, .joined = true },
	[SHOWN_TOTAL] = { "total", FOR_PEOPLE, .right = true },
	[SHOWN_TOTAL_MARGIN] = { "95%", FOR_PEOPLE, .right = true, .joined = true },
	[SAMPLES] = { "samples", FOR_ALL, .right = true },
	[PERIOD] = { "period", FOR_MACHINES },
	[CPU] = { "cpu", FOR_ALL, .right = true },
	[PID] = { "pid", FOR_MACHINES },
	[TID] = { "tid", FOR_MACHINES },
	[SHOWN_PID] = { "pid", FOR_PEOPLE, .right = true },
	[SHOWN_TID] = { "tid", FOR_PEOPLE, .right = true },
	[COMM] = { "comm", FOR_ALL },
	CODE_COLUMNS,
};

struct table *tables_start_hotspots(struct hotspots_view *view, unsigned keys)
{
	return view_event_table(view, (struct table){ keys == BY_FUNCTION ? "functions" : "rows",
						      COLUMNS(columns), .audience = FOR_ALL });
}

static void add_runner_cells(struct hotspots_view *view, const struct labels *labels,
			     uint32_t runner, struct cell *cells)
{
	const struct label *label = label_at(labels, runner);
	if (labels->keys & BY_CPU)
		cells[CPU] = label->cpu >= 0 ? cell_number(label->cpu, 0) : CELL_NO_VALUE;
	cells[COMM] = cell_text(label->comm);
	const int64_t ids[] = { label->pid, label->tid };
	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		if (ids[i] < 0)
			continue;
		cells[PID + i] = cell_number(ids[i], 0);
		/* As text, to be without commas. */
		cells[SHOWN_PID + i] = cell_text(report_printf(&view->report, "%" PRId64, ids[i]));
	}
}

static void add_row(struct hotspots_view *view, struct table *table, const struct hotspot *hotspot)
{
	struct report *report = &view->report;
	const struct labels *labels = view->tree.labels;
	const struct whole *whole = &view->recorded.wholes[view->event];
	struct reading self = whole_share(whole, hotspot->self),
		       total = whole_share(whole, hotspot->total);
	bool of_code = labels->keys & BY_CODE;
	if (of_code && !view_has_stacks(view))
		reading_demote(&total, TALLY_PARTIAL, (struct reason){ "there are no stacks" });
	struct cell cells[COLUMN_COUNT] = {
		[EVENT] = cell_text(recorded_event_name(&view->recorded, view->event)),
		[STATUS] = cell_text(tally_status_name(self.status)),
		[TOTAL_STATUS] = cell_text(tally_status_name(total.status)),
		[SAMPLES] = cell_number(hotspot->samples, 0),
		[PERIOD] = cell_number(hotspot->self, 0),
	};
	cells_of_share(cells + SELF, &self);
	cells_of_share(cells + TOTAL, &total);
	if (view_is_for_people(view)) {
		cells[SHOWN_SELF] = cell_share(report, &self);
		cells[SHOWN_SELF_MARGIN] = cell_share_margin(report, &self);
		if (of_code && (view_has_stacks(view) || labels->inlines)) {
			cells[SHOWN_TOTAL] = cell_share(report, &total);
			cells[SHOWN_TOTAL_MARGIN] = cell_share_margin(report, &total);
		}
	}
	add_runner_cells(view, labels, hotspot->runner, cells);
	view_code_cells(view, labels, hotspot->code, cells + CODE);
	report_row(report, table, cells);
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

	uint64_t rest = view->recorded.wholes[view->event].period;
	for (size_t i = 0; i < hotspots.count && i < view->request->top; i++)
		rest -= hotspots.items[i].self;
	size_t shown = view_top(
		view, hotspots.count,
		report_printf(
			&view->report, "rows, with %.2f%% of self,",
			(double)whole_share(&view->recorded.wholes[view->event], rest).value));
	for (size_t i = 0; i < shown; i++)
		add_row(view, table, &hotspots.items[i]);
	return NULL;
}
