/* Metrics as users ask for them: by name, by formula, or as the top-down tree. */
#pragma once

#include "count/metrics/tree.h"

/* A zeroed one asks for none. */
struct metric_request {
	string_vec names, formulas, files;
	uint64_t tree_level; /* 0 for no tree */

	/* For a hybrid CPU. */
	const struct pmu *kind_of_core; /* the only one, or NULL */
	bool per_kind_of_core;
};

static inline bool metric_request_is_made(const struct metric_request *request)
{
	return request->names.count || request->formulas.count || request->files.count ||
	       request->tree_level;
}

/* Adds the user's formulas to @book, and all that was asked for to @set: first the nodes of @tree,
 * which comes empty. */
FALLIBLE metric_request_meet(const struct metric_request *request, struct machine *machine,
			     struct book *book, struct metric_set *set, struct tree *tree);
