/* What perf_layout.c and perf_metrics.c share. */
#pragma once

#include "cli/compat/perf_version.h"
#include "cli/stat/stat.h"
#include "tools/stat/metrics.h"

FALLIBLE perf_compose(void *showing, FILE *out);

struct sheet_state {
	const struct stat_call *call;
	const struct stat_result *stat;
	const struct perf_options *perf;
	const struct perf_version *version;
	FILE *out;
	char time[32]; /* of an interval, or "summary"; otherwise empty */
	bool repeated, has_clock;
};

/* What perf prints after a count, or on a line of its own. */
struct shown_metric {
	const char *unit; /* NULL if there is none */
	double value;	  /* NaN if it has none */
	int decimals;
	bool is_percent, is_chosen;
	enum threshold_state threshold;
};

/* The start of a line in any form: the time, and whose counts follow. */
void perf_write_subject(const struct sheet_state *sheet, const struct subject *subject);
void perf_write_subject_titles(const struct sheet_state *sheet);

/* A negative @width pads on the right, as in printf(). */
void perf_write_padded(FILE *out, const char *text, int width);

void perf_write_json_text(FILE *out, const char *key, const char *text);

/* A field of -x; and the same with the separator after it. */
void perf_write_csv_field(const struct sheet_state *sheet, const char *text, const char *ending);
void perf_write_csv_text(const struct sheet_state *sheet, const char *text, const char *ending);

/* perf_metrics.c */
double perf_percentage(const struct reading *reading);
FALLIBLE perf_show_metric(const struct metric_line *line, struct arena *arena,
			  struct shown_metric *shown);
void perf_write_metric(const struct sheet_state *sheet, const struct shown_metric *metric);

/* For sorting default metrics, so that the top-down shares of one title stand together. */
int perf_by_title(const void *left, const void *right);

/* A line with nothing but @line's metric. @above, which may be NULL, is the metric before it. */
FALLIBLE perf_write_lone_metric(const struct sheet_state *sheet, const struct metric_line *line,
				const struct metric_line *above, struct arena *arena);

/* For --metric-only: a line for each row, and a column for each metric. */
FALLIBLE perf_write_metric_table(const struct sheet_state *sheet, const metric_line_vec *lines,
				 bool with_titles, struct arena *arena);
