/* Fills a pass's gaps by interpolation, corrects that by the anchors, and says how well it did. */
#pragma once

#include "base/stats/block.h"

/* Of one event's gaps in a block, in its unit of rate times time. */
struct gap_fill {
	double total;
	double variance, freedom;
	double allowance; /* for what the variance cannot know; is added to the margin */
};

struct gaps {
	struct gap_fill *fills; /* for each event of the pass */
	double *residuals; /* of the rates, beside the anchors: for each own slice, one for each
			      event */
};

/* @pass has a slice at least. */
FALLIBLE gaps_fill(const struct block *block, size_t pass, struct arena *arena, struct gaps *gaps);
