/* The steps of a profile that count. */
#pragma once

#include "sample/record/outcome.h"
#include "tools/profile/run/profiler.h"

struct stat_result;

enum {
	DRILL_RUNS = 20, /* at most */
	TIMELINE_INTERVALS = 50,
};

FALLIBLE step_counts(struct profiler *profiler);
FALLIBLE step_timeline(struct profiler *profiler);
FALLIBLE check_system(struct profiler *profiler);
FALLIBLE step_system(struct profiler *profiler);
FALLIBLE check_topdown(struct profiler *profiler);
FALLIBLE step_topdown(struct profiler *profiler);

/* Saves the kernel's accounts of the sampled run as the counts, until there are better ones. */
FALLIBLE count_sampled_run(struct profiler *profiler, const struct record_outcome *sampled);

FALLIBLE counts_save(struct profiler *profiler, const struct stat_result *counts);
