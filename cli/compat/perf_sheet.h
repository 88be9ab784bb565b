/* The fields of which the lines of perf's three forms are made. */
#pragma once

#include "cli/compat/perf_version.h"
#include "cli/stat/stat.h"
#include "tools/stat/metrics.h"

struct sheet_state {
	const struct stat_call *call;
	const struct stat_result *stat;
	const struct perf_options *perf;
	const struct perf_version *version;
	FILE *out;
	struct report *scratch; /* has the memory, and remembers a lack of it */
	struct lines lines;
	metric_line_vec metrics;
	char time[32]; /* of an interval, or "summary"; otherwise empty */
	bool is_text, final, repeated, has_clock;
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
