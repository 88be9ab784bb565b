/*
 * Recognises phases that come again. A phase that lasts some slices shows every pass its rates.
 * Wherever it recurs, however briefly, one pass's counts then tell the others theirs.
 */
#pragma once

#include "base/stats/steps.h"

/* Gives @block its signatures and familiarity. */
FALLIBLE recurrence_find(struct block *block);

/* Adds to the changes of @refinement, which steps_refine() has made from the same @rates. */
void recurrence_refine(const struct block *block, size_t pass, const double *rates,
		       const struct refinement *refinement);
