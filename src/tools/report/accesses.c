/* The tables of `perftally report` for samples with latencies or data addresses. */
#include <math.h>

#include "tools/report/tables.h"

enum {
	EVENT,
	WAIT,
	SHARE,
	SAMPLES,
	MEAN,
	MEAN_MARGIN,
	LONGEST,
	LEVEL,
	PID,
	ADDRESS,
	MAPPING,
	CODE,
	COLUMN_COUNT = CODE + CODE_COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[EVENT] = { "event", FOR_MACHINES },
	[WAIT] = { "wait", FOR_ALL, BARE_SHARE_PARTS, .prefixed = true },
	[SHARE] = { "share", FOR_ALL, "accesses", SHARE_PARTS },
	[SAMPLES] = { "samples", FOR_ALL, .right = true },
	[MEAN] = { "latency", FOR_ALL, "mean cycles", .right = true },
	[MEAN_MARGIN] = { "latency_margin", FOR_ALL, "95%", .right = true, .joined = true },
	[LONGEST] = { "longest", FOR_ALL, .right = true },
	[LEVEL] = { "level", FOR_ALL },
	[PID] = { "pid", FOR_ALL, .right = true },
	[ADDRESS] = { "address", FOR_ALL, .right = true },
	[MAPPING] = { "mapping", FOR_ALL, "in" },
	CODE_COLUMNS,
};

static struct tally_error *add_row(struct hotspots_view *view, struct table *table,
				   enum access_key by, const struct access_summary *summary,
				   const struct access_group *group)
{
	struct report *report = &view->report;
	const struct access *access = group->dearest;
	struct cell cells[COLUMN_COUNT] = {
		[EVENT] = view_event_cell(view),
		[SHARE] = cell_of_part(&view->report, &summary->accesses, group->period),
		[SAMPLES] = cell_number(group->samples, 0),
	};
	if (summary->wait.period && !group->latency.count) {
		cells[WAIT] = cells[MEAN] = cells[LONGEST] = CELL_NO_VALUE;
	} else if (summary->wait.period) {
		double margin = group->latency.count > 1 ? spread_margin(&group->latency) : NAN;
		struct cell shown = cell_styled(cell_number(margin, 1), NUMBER_MARGIN, 1);
		cells[WAIT] = cell_of_part(&view->report, &summary->wait, group->wait);
		cells[MEAN] = cell_number(group->latency.mean, 1);
		cells[MEAN_MARGIN] = isfinite(margin) ? cell_toned(shown, TONE_QUIET)
						      : cell_unseen_if(true, shown);
		cells[LONGEST] = cell_number(access->latency, 0);
	}
	if (by == ACCESS_BY_LEVEL)
		cells[LEVEL] = cell_text(
			report_keep(report, access_level_name(&report->arena, access->source)));
	else
		TRY(view_code_cells(view, view_labels(view, view_graph_keys(view)), group->code,
				    cells + CODE));
	if (by == ACCESS_BY_ADDRESS) {
		cells[PID] = cell_id(access->pid);
		cells[ADDRESS] =
			cell_address(report, access->address - access->address % ACCESS_LINE_SIZE);
		cells[MAPPING] = cell_text(access->mapping);
	}
	report_row(report, table, cells);
	return NULL;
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
					      COLUMNS(columns) });
		size_t shown = view_top(view, summary.groups.count, kinds[by].rows);
		for (size_t i = 0; i < shown; i++)
			TRY(add_row(view, table, by, &summary, &summary.groups.items[i]));
	}
	return NULL;
}
