/* The flat profile: a row for each runner and piece of code. */
#pragma once

#include "sample/hotspots/calltree.h"

struct hotspot {
	uint32_t runner, code; /* labels; the same, where code is not told apart */
	uint64_t samples;      /* its own */
	uint64_t self,
		total; /* periods; a sample counts once in a total, however deep it recurses */
	/* For code without a name: the nearest named caller that most of its total is under. */
	uint32_t caller; /* a label, or NO_INDEX */
	uint64_t under_caller;
};

typedef VEC(struct hotspot) hotspot_vec;

/* Hottest first. @tree is one of calltree_build()'s. */
FALLIBLE hotspots_rank(const struct calltree *tree, bool by_total, struct arena *arena,
		       hotspot_vec *hotspots);
