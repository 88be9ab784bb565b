/* The tables and pictures of `perftally bench`. */
#pragma once

#include "tools/bench/result.h"

struct bench_view {
	const struct bench_result *result;
	const struct trials *trials; /* its own */
	struct report *report;
	const char *time_unit; /* or NULL */
	bool sorts_by_time;
};

FALLIBLE bench_report(const struct bench_view *view);
FALLIBLE bench_plots(const struct bench_view *view); /* for HTML */

enum tone bench_tone(const struct comparison *comparison);

/* In which people can read a metric's values that are about as large as @typical. */
struct unit_scale bench_scale(const struct bench_view *view, const struct measure *metric,
			      double typical);
