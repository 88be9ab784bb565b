/* Verdicts on metrics for which lower is not simply better, or that move in percentage points. */
#pragma once

#include "compare/verdict.h"

/*
 * Turns what verdicts_find() gave, for the same arguments, to each metric's direction and scale.
 * The intervals in points have the 5% risk to themselves.
 */
FALLIBLE verdicts_direct(const struct trials *trials, const struct baseline *baseline, double share,
			 comparison_vec *found);

/* For a look that verdicts_look() calls settled: sets *@share to 0 if it is not, once directed. */
FALLIBLE verdicts_confirm_look(const struct trials *trials, const struct baseline *baseline,
			       double *share);

/* Without a direction, "worse" is "higher" and "better" is "lower". */
const char *verdict_word(const struct metric *metric, enum verdict verdict);
