/* The values of the metrics, row by row. */
#pragma once

#include "tools/stat/lines.h"

struct metric_line {
	const struct row *row;
	size_t index; /* among the chosen, or the derivations */
	const struct metric *metric;
	const char *label;
	struct metric_result result;
	unsigned modes; /* to which it was narrowed */
};

typedef VEC(struct metric_line) metric_line_vec;

/* The chosen metrics, row by row in the order of @counts. With --metric-only and none chosen, the
 * derived values. */
FALLIBLE stat_metric_lines(const struct lines *counts, struct arena *arena, metric_line_vec *lines);

/* *@computed has one for each of @stat->binding.set.chosen. @row is one of @results. */
FALLIBLE stat_compute_metrics(const struct stat_result *stat, const struct results *results,
			      const struct row *row, struct arena *arena,
			      struct metric_result **computed);

/* False for, say, a metric of one kind of core in the row of a CPU of another. */
bool stat_metric_applies(const struct stat_result *stat, const struct row *row, size_t metric);
