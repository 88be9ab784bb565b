/* Finds where in a gap a program went from one phase to the next. */
#pragma once

#include "base/stats/block.h"

/* Gives each pass its steps. */
FALLIBLE steps_measure(struct block *block);

/*
 * A pass's rates, in two parts. A level is a mixture of the phases around a slice, and a burst is
 * the rest. The bursts in the gaps are unknown, so those that were seen must stand in for them.
 * Each array has one number for each slice and event.
 */
struct refinement {
	double *levels;	 /* of its own slices, and then of its gaps */
	double *bursts;	 /* of its own slices */
	double *changes; /* to the gaps' rates, from what interpolation by time has given them */
};

/* @rates are those of the pass's own slices, laid out as the refinement's. */
FALLIBLE steps_refine(const struct block *block, size_t pass, const double *rates,
		      struct arena *arena, struct refinement *refinement);
