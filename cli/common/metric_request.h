/* The options with which stat and bench are asked for metrics. */
#pragma once

#include "cli/common/command.h"
#include "count/metrics/request.h"

enum {
	OPTION_METRICS = OPTION_LONG_ONLY + 768,
	OPTION_METRIC_FORMULA,
	OPTION_METRIC_FILE,
	OPTION_METRIC_TREE,
	OPTION_METRIC_LEVEL,
};

/* For metric_request_option(), as is the command's own spelling of OPTION_METRICS. */
#define METRIC_OPTIONS                                                                             \
	{ OPTION_METRIC_FORMULA, "formula", "NAME=FORMULA",                                        \
	  "compute a metric of your own, as in 'ipc=instructions/cycles'" },                       \
		{ OPTION_METRIC_FILE, "formulas", "FILE",                                          \
		  "compute the metrics in FILE, or those of them that -M names" },                 \
		{ OPTION_METRIC_TREE, "topdown", NULL, "compute the top-down metrics" },           \
	{                                                                                          \
		OPTION_METRIC_LEVEL, "td-level", "N", "the same, down to level N (default 1)"      \
	}

static inline bool is_metric_option(int id)
{
	return id >= OPTION_METRICS && id <= OPTION_METRIC_LEVEL;
}

FALLIBLE metric_request_option(struct metric_request *request, struct arena *arena,
			       const struct option_spec *option, const char *argument);
