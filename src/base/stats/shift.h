/* By how much one series of measurements lies above another. */
#pragma once

#include <stddef.h>

#include "base/stats/maths.h"

struct shift {
	double estimate, low, high; /* with too few values, the bounds are infinite */
	double reach; /* half the width, less what it owes to an ill-known spread: for forecasts */
};

/*
 * The centre of @values, such as paired differences, with an interval that misses it with
 * probability @risk at most. It is Wilcoxon's around the Hodges-Lehmann estimate, which needs only
 * symmetry and does not mind outliers. With too few values for ranks to reach @risk it is
 * Student's, where the spread is taken to be at least @resolution. @values are sorted in place.
 */
struct shift shift_of(const struct maths *maths, double *values, size_t count, double risk,
		      double resolution);

/* The mean of @b less that of @a, by Welch's interval. */
struct shift shift_unpaired(const struct maths *maths, const double *a, size_t a_count,
			    const double *b, size_t b_count, double risk, double resolution);

/* The largest sum of signed ranks that @count values stay within with chance @tail; -1 for none. */
double signed_rank_limit(const struct maths *maths, size_t count, double tail);

/* Sorts @values, of which there is at least one. */
double median_of(double *values, size_t count);
