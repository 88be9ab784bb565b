/* The options with which stat and bench are asked for metrics. */
#pragma once

#include "base/vec.h"
#include "cli/common/command.h"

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

/* Zeroed before the first option. */
struct metric_request {
	string_vec names, formulas, files;
	uint64_t tree_level; /* 0 for no tree */

	/* For a hybrid CPU. */
	const struct pmu *kind_of_core; /* the only one, or NULL */
	bool per_kind_of_core;
};

struct book;
struct metric_set;
struct tree;

static inline bool is_metric_option(int id)
{
	return id >= OPTION_METRICS && id <= OPTION_METRIC_LEVEL;
}

static inline bool metric_request_is_made(const struct metric_request *request)
{
	return request->names.count || request->formulas.count || request->files.count ||
	       request->tree_level;
}

FALLIBLE metric_request_option(struct metric_request *request, struct arena *arena,
			       const struct option_spec *option, const char *argument);

/* Adds the user's formulas to @book, and all that was asked for to @set: first the nodes of @tree,
 * which comes empty. */
FALLIBLE metric_request_meet(const struct metric_request *request, struct machine *machine,
			     struct book *book, struct metric_set *set, struct tree *tree);
