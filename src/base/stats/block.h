/* A stretch of slices that is estimated together, as rates that can be compared with each other. */
#pragma once

#include "base/error.h"
#include "base/stats/slice_log.h"

/* One pass in a block. The other passes' slices are its gaps. */
struct block_pass {
	size_t width;
	index_vec own;		/* its slices */
	double time, work;	/* of those */
	double *units;		/* of each event's rates, in counts for a unit of time */
	size_t *before, *after; /* for each slice: the nearest other one of its own on that side, or
				   else the nearest on the other side */
	double *weights;	/* for each slice: block_weight() by time */
	double *steps; /* how much its rates change around the end of each slice; see steps.h */
};

struct block {
	struct arena *arena;
	const struct slice *slices;
	size_t count, anchors, pass_count, stride;
	struct block_pass *passes;
	double time, work;
	double *rates; /* laid out as the counts are, each over its root mean square */

	/* See recurrence.h. NULL if the phases cannot be told. */
	struct signature *signatures; /* for each pass: how well its events tell them apart */
	double *familiarity; /* of each slice: near 1 if it is a mix of phases that have lasted */
};

/* Of the first @count slices of @log, which it borrows. */
FALLIBLE block_open(struct block *block, struct arena *arena, const struct slice_log *log,
		    size_t count);

/* The anchors' rates, which those of the slice's own events follow. */
static inline const double *block_rates(const struct block *block, size_t slice)
{
	return &block->rates[slice * block->stride];
}

static inline const double *block_own_rates(const struct block *block, size_t slice)
{
	return block_rates(block, slice) + block->anchors;
}

/*
 * For interpolation: the share of @slice's rate that @pass takes from its neighbour after it, by
 * where the three stand on a @scale that rises from slice to slice.
 */
double block_weight(const struct block *block, const struct block_pass *pass, const double *scale,
		    size_t slice);

/* The mean squared difference between two lists of @count rates, or 0 if they are empty. */
double block_difference(const double *a, const double *b, size_t count);
