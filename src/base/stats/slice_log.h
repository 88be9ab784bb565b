/* What was counted in each slice of a run. slices.h keeps such a log. */
#pragma once

#include "base/vec.h"

/* A slice has the counts of the anchors, which every pass has, and then those of its own pass. */
struct slice_layout {
	size_t passes, anchors;
	const size_t *widths; /* the number of each pass's own events */
	bool knows_work;
	size_t work; /* the anchor that counts instructions or cycles */
};

struct slice {
	double time;
	size_t pass;
};

struct slice_log {
	struct arena *arena;
	struct slice_layout layout;
	size_t widest; /* of the passes */
	VEC(struct slice) slices;
	VEC(double) counts;
	struct slice_sums *settled; /* what the slices that were dropped have given */
};
