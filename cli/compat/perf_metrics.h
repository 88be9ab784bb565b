/* Metrics in the three forms of `perf stat`. */
#pragma once

#include "cli/compat/perf_sheet.h"

/* What perf prints after a count, or on a line of its own. */
struct shown_metric {
	const char *unit; /* NULL if there is none */
	double value;	  /* NaN if it has none */
	int decimals;
	bool is_percent, is_chosen;
	enum threshold_state threshold;
};

double perf_percentage(const struct reading *reading);
struct shown_metric perf_show_metric(const struct sheet_state *sheet,
				     const struct metric_line *line);
void perf_write_metric(const struct sheet_state *sheet, const struct shown_metric *metric);

/* For sorting default metrics, so that the top-down shares of one title stand together. */
int perf_by_title(const void *left, const void *right);

/* A line with nothing but @line's metric. @above, which may be NULL, is the metric before it. */
void perf_write_lone_metric(const struct sheet_state *sheet, const struct metric_line *line,
			    const struct metric_line *above);

/* For --metric-only: a line for each row, and a column for each metric. */
FALLIBLE perf_write_metric_table(const struct sheet_state *sheet, bool with_titles);
