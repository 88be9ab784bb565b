/* The reports of `stat`, in perftally's own formats. Other workflows read their JSON. */
#pragma once

#include "tools/stat/result.h"

struct stat_view {
	enum format format;
	bool verbose;	/* with the raw counts and their times */
	bool for_merge; /* JSON has the counts even where only metrics were asked for */
};

/* All of the final report, or the plan if that was asked for. @report borrows from @stat. */
FALLIBLE stat_report(const struct stat_result *stat, struct stat_view view, struct report *report);

/* For the experiment's on_interval. The @first also describes the machine. */
FALLIBLE stat_report_interval(const struct stat_result *stat, const struct results *interval,
			      struct stat_view view, bool first, struct report *report);

/* For reports that others make of a result: the fields that say what ran, and JSON's counts. */
void stat_describe_runs(const struct stat_result *stat, size_t runs, struct report *report);
FALLIBLE stat_add_counts(const struct stat_result *stat, struct report *report);

/* The command as one could type it again, cut short if it is long; or the other target. */
const char *stat_describe_target(const struct stat_result *stat, struct report *report);
