/*
 * Recognises phases that come again. A phase that lasts some slices shows every pass its rates.
 * Wherever it recurs, however briefly, one pass's counts then tell the others theirs.
 */
#pragma once

#include "base/stats/steps.h"

/* For each pass: how well its events tell the phases apart. */
struct recurrence {
	struct signature *signatures; /* NULL if the phases cannot be told */
	double *familiarity; /* of each slice: near 1 if it is a mixture of phases that have lasted
			      */
};

FALLIBLE recurrence_find(struct block *block, struct recurrence *recurrence);

/* Adds to the changes of @refinement, which steps_refine() has made from the same @rates. */
void recurrence_refine(const struct block *block, const struct recurrence *recurrence, size_t pass,
		       const double *rates, const struct refinement *refinement);
