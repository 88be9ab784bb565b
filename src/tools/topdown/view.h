/* One report of `topdown` while it is made: what its tables and its notes share. */
#pragma once

#include "report/complaints.h"
#include "tools/topdown/result.h"

struct topdown_view {
	enum format format;
	bool show_all; /* also the nodes under parents that are below their thresholds */
};

enum {
	LABEL_COUNT = 3, /* the run, time and place, with which the columns of every table begin */
	LINE_NODES_MAX = 8,
};

/* Its maker fills the first part, and zeroes the rest. */
struct view {
	const struct topdown_result *topdown;
	struct topdown_view options;
	struct report *report;
	bool has_runs, has_times, has_places;

	struct table *nodes, *metrics, *findings, *lines;
	struct column line_columns[LABEL_COUNT + LINE_NODES_MAX + 3];
	complaint_vec complaints;
	string_vec out_of_range, bad_sums;
	size_t hidden;
};

/* Adds @table with @columns, and fills in the first of those. */
static inline struct table *view_table(struct view *view, struct table table,
				       struct column *columns, size_t count)
{
	columns[0] = (struct column){ "run", view->has_runs ? FOR_ALL : 0, .right = true };
	columns[1] =
		(struct column){ "time", view->has_times ? FOR_ALL : 0, .right = true, .width = 9 };
	columns[2] = (struct column){ "place", view->has_places ? FOR_ALL : 0 };
	table.columns = columns;
	table.column_count = count;
	return report_table(view->report, table);
}

static inline void view_row(struct view *view, struct table *table,
			    const struct breakdown *breakdown, struct cell *cells)
{
	cells[0] = cell_number(breakdown->run, 0);
	cells[1] = cell_number(breakdown->time, 3);
	cells[2] = cell_text(breakdown->place);
	report_row(view->report, table, cells);
}
