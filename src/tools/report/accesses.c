/* The tables of `perftally report` for samples with latencies or data addresses. */
#include <inttypes.h>
#include <math.h>

#include "tools/report/tables.h"

enum {
	EVENT,
	WAIT,
	WAIT_LOW,
	WAIT_HIGH,
	SHARE,
	LOW,
	HIGH,
	STATUS,
	SHOWN_WAIT,
	SHOWN_WAIT_MARGIN,
	SHOWN_SHARE,
	SHOWN_MARGIN,
	SAMPLES,
	MEAN,
	MEAN_MARGIN,
	SHOWN_MEAN_MARGIN,
	LONGEST,
	LEVEL,
	PID,
	SHOWN_PID,
	ADDRESS,
	MAPPING,
	CODE,
	COLUMN_COUNT = CODE + CODE_COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[EVENT] = { "event", FOR_MACHINES },
	[WAIT] = { "wait", FOR_MACHINES },
	[WAIT_LOW] = { "wait_low", FOR_MACHINES },
	[WAIT_HIGH] = { "wait_high", FOR_MACHINES },
	[SHARE] = { "share", FOR_MACHINES },
	[LOW] = { "low", FOR_MACHINES },
	[HIGH] = { "high", FOR_MACHINES },
	[STATUS] = { "status", FOR_MACHINES },
	[SHOWN_WAIT] = { "wait", FOR_PEOPLE, .right = true },
	[SHOWN_WAIT_MARGIN] = { "95%", FOR_PEOPLE, .right = true, .joined = true },
	[SHOWN_SHARE] = { "accesses", FOR_PEOPLE, .right = true },
	[SHOWN_MARGIN] = { "95%", FOR_PEOPLE, .right = true, .joined = true },
	[SAMPLES] = { "samples", FOR_ALL, .right = true },
	[MEAN] = { "latency", FOR_ALL, "mean cycles", .right = true },
	[MEAN_MARGIN] = { "latency_margin", FOR_MACHINES },
	[SHOWN_MEAN_MARGIN] = { "95%", FOR_PEOPLE, .right = true, .joined = true },
	[LONGEST] = { "longest", FOR_ALL, .right = true },
	[LEVEL] = { "level", FOR_ALL },
	[PID] = { "pid", FOR_MACHINES },
	[SHOWN_PID] = { "pid", FOR_PEOPLE, .right = true },
	[ADDRESS] = { "address", FOR_ALL, .right = true },
	[MAPPING] = { "mapping", FOR_ALL, "in" },
	CODE_COLUMNS,
};

static void add_latency_cells(struct report *report, const struct access_summary *summary,
			      const struct access_group *group, struct cell *cells)
{
	if (!summary->wait.period)
		return;
	if (!group->latency.count) {
		cells[WAIT] = cells[SHOWN_WAIT] = cells[MEAN] = cells[LONGEST] = CELL_NO_VALUE;
		return;
	}
	struct reading wait = whole_share(&summary->wait, group->wait);
	cells_of_share(cells + WAIT, &wait);
	cells[SHOWN_WAIT] = cell_share(report, &wait);
	cells[SHOWN_WAIT_MARGIN] = cell_share_margin(report, &wait);
	cells[MEAN] = cell_number(group->latency.mean, 1);
	cells[LONGEST] = cell_number(group->dearest->latency, 0);
	double margin = group->latency.count > 1 ? spread_margin(&group->latency) : NAN;
	cells[MEAN_MARGIN] = cell_number(margin, 1);
	if (isfinite(margin))
		cells[SHOWN_MEAN_MARGIN] =
			cell_toned(cell_text(report_printf(report, "±%.1f", margin)), TONE_QUIET);
}

static void add_row(struct hotspots_view *view, struct table *table, enum access_key by,
		    const struct access_summary *summary, const struct access_group *group)
{
	struct report *report = &view->report;
	const struct access *access = group->dearest;
	struct reading share = whole_share(&summary->accesses, group->period);
	struct cell cells[COLUMN_COUNT] = {
		[EVENT] = cell_text(recorded_event_name(&view->recorded, view->event)),
		[STATUS] = cell_text(tally_status_name(share.status)),
		[SHOWN_SHARE] = cell_share(report, &share),
		[SHOWN_MARGIN] = cell_share_margin(report, &share),
		[SAMPLES] = cell_number(group->samples, 0),
	};
	cells_of_share(cells + SHARE, &share);
	add_latency_cells(report, summary, group, cells);
	if (by == ACCESS_BY_LEVEL)
		cells[LEVEL] = cell_text(
			report_keep(report, access_level_name(&report->arena, access->source)));
	else
		view_code_cells(view, view_labels(view, view_graph_keys(view)), group->code,
				cells + CODE);
	if (by == ACCESS_BY_ADDRESS) {
		cells[PID] = cell_number(access->pid, 0);
		cells[SHOWN_PID] = cell_text(report_printf(report, "%" PRId32, access->pid));
		cells[ADDRESS] =
			cell_address(report, access->address - access->address % ACCESS_LINE_SIZE);
		cells[MAPPING] = cell_text(access->mapping);
	}
	report_row(report, table, cells);
}

struct tally_error *tables_add_accesses(struct hotspots_view *view)
{
	static const struct {
		char key[16], title[24], rows[24];
	} kinds[] = {
		[ACCESS_BY_CODE] = { "latencies", "latency", "rows of latency" },
		[ACCESS_BY_LEVEL] = { "levels", "by memory level", "memory levels" },
		[ACCESS_BY_ADDRESS] = { "addresses", "by cache line", "cache lines" },
	};
	struct labels *labels = view_labels(view, view_graph_keys(view));
	for (enum access_key by = 0; by < COUNT_OF(kinds); by++) {
		AUTO(arena_free) struct arena scratch = { 0 };
		struct access_summary summary;
		TRY(accesses_summarise(&view->accesses, view->event, by, labels, &scratch,
				       &summary));
		if (!summary.groups.count)
			continue;
		struct table *table = view_event_table(
			view, (struct table){ kinds[by].key, view_heading(view, kinds[by].title),
					      COLUMNS(columns), FOR_ALL });
		size_t shown = view_top(view, summary.groups.count, kinds[by].rows);
		for (size_t i = 0; i < shown; i++)
			add_row(view, table, by, &summary, &summary.groups.items[i]);
	}
	return NULL;
}
