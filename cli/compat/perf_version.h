/* How the versions of perf that perftally can stand in for differ. */
#pragma once

#include "base/error.h"
#include "host/machine/topology.h"

struct perf_version {
	const char *name;

	/* Widths in the text. */
	int place_widths[SCOPE_NODE + 1];
	int tid_width, cgroup_width, metric_width;
	int name_width_without_count;
	int least_time_decimals; /* with -r */
	bool heads_summary;	 /* after intervals */
	bool titles_places;	 /* also without -I, for --metric-only */

	const char *cpu_title;
	const char *sum_title, *sum_key; /* for the number of CPUs in a row */
	const char *csv_time_title;
	int csv_time_width;

	/* In -j: quoted, with its threshold, and left out where a count has none. */
	bool quotes_metric;
	const char *text_without_value, *json_without_value; /* in --metric-only */

	/* Metrics come with the default events or by -M, and no longer with any event. */
	bool has_default_metrics;
	bool splits_kinds_of_core;
	bool no_merge_is_no_aggr;
	bool topdown_is_metric_only;
};

/* The one that PERFTALLY_PERF_VERSION names, or else the first. */
FALLIBLE perf_version_find(const struct perf_version **version);
