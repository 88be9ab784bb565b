/* What a bottleneck means, and what to do about it. */
#pragma once

#include "count/metrics/tree.h"

/* All may be NULL. */
struct advice {
	const char *meaning; /* the start of the vendor's description */
	const char *remedy;
	const char *sample_event; /* whose samples fall where the cost is */
};

/* @cpu_id is as in struct circumstances. */
FALLIBLE advice_for(const struct tree *tree, size_t node, const char *cpu_id, struct arena *arena,
		    struct advice *advice);
