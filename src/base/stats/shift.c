#include "base/stats/shift.h"

#include <math.h>
#include <stdint.h>
#include <sys/param.h>

#include "base/stats/spread.h"

enum {
	EXACT_RANKS_MAX = 80,
	RANKS_MIN = 8, /* with fewer, their few possible levels waste much of the risk */
};

double median_of(double *values, size_t count)
{
	sort_values(values, count);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double signed_rank_limit(const struct maths *maths, size_t count, double tail)
{
	double n = (double)count, middle = n * (n + 1) / 4;
	/* The sum's tails are lighter than the normal's, so this errs on the safe side. */
	if (count > EXACT_RANKS_MAX)
		return (double)(int64_t)(middle - 0.5 -
					 normal_quantile(maths, tail) *
						 sqrt(middle * (2 * n + 1) / 6));

	double chance[EXACT_RANKS_MAX * (EXACT_RANKS_MAX + 1) / 4 + 1] = { 1 };
	size_t top = (size_t)middle;
	for (size_t rank = 1; rank <= count; rank++)
		for (size_t sum = top + 1; sum--;)
			chance[sum] = (chance[sum] + (sum >= rank ? chance[sum - rank] : 0)) / 2;
	size_t limit = 0;
	for (double below = 0; limit <= top && (below += chance[limit]) <= tail;)
		limit++;
	return (double)limit - 1;
}

/* Of the means of two sorted values: how many are at most @bound, and the nearest on each side. */
static double count_means(const double *values, size_t count, double bound, double *below,
			  double *above)
{
	double found = 0;
	*below = -INFINITY;
	*above = INFINITY;
	for (size_t i = 0, end = count; i < count; i++) {
		while (end > i && (values[i] + values[end - 1]) / 2 > bound)
			end--;
		end = MAX(end, i);
		found += (double)(end - i);
		if (end > i)
			*below = MAX(*below, (values[i] + values[end - 1]) / 2);
		if (end < count)
			*above = MIN(*above, (values[i] + values[end]) / 2);
	}
	return found;
}

/* The @rank-th smallest of those means, from 1, without making them all. */
static double mean_of_rank(const double *values, size_t count, double rank)
{
	double low = values[0], high = values[count - 1];
	while (low < high) {
		double below, above, middle = low + (high - low) / 2;
		if (count_means(values, count, middle < high ? middle : low, &below, &above) >=
		    rank)
			high = below;
		else
			low = above;
	}
	return low;
}

static double variance_of_mean(const struct spread *spread, double resolution)
{
	double error = spread_standard_error(spread);
	return MAX(error * error, resolution * resolution / (double)spread->count);
}

/* Rounds @freedom down, which errs on the safe side. */
static struct shift by_student(const struct maths *maths, double mean, double variance,
			       double freedom, double risk)
{
	double error = sqrt(variance);
	double margin = student_quantile(maths, risk / 2, (unsigned)MAX(freedom + 1e-9, 1)) * error;
	return (struct shift){ mean, mean - margin, mean + margin,
			       normal_quantile(maths, risk / 2) * error };
}

struct shift shift_of(const struct maths *maths, double *values, size_t count, double risk,
		      double resolution)
{
	double limit = count >= RANKS_MIN ? signed_rank_limit(maths, count, risk / 2) : -1;
	if (limit < 0) {
		struct spread spread = spread_of(values, count);
		return by_student(maths, (double)spread.mean,
				  count < 2 ? INFINITY : variance_of_mean(&spread, resolution),
				  (double)count - 1, risk);
	}
	sort_values(values, count);
	uint64_t means = (uint64_t)count * (count + 1) / 2, lower_middle = (means + 1) / 2,
		 upper_middle = means / 2 + 1;
	double low = mean_of_rank(values, count, limit + 1),
	       high = mean_of_rank(values, count, (double)means - limit);
	return (struct shift){
		(mean_of_rank(values, count, (double)lower_middle) +
		 mean_of_rank(values, count, (double)upper_middle)) /
			2,
		low,
		high,
		(high - low) / 2,
	};
}

struct shift shift_unpaired(const struct maths *maths, const double *a, size_t a_count,
			    const double *b, size_t b_count, double risk, double resolution)
{
	struct spread of_a = spread_of(a, a_count), of_b = spread_of(b, b_count);
	double difference = (double)(of_b.mean - of_a.mean);
	if (a_count < 2 || b_count < 2)
		return by_student(maths, difference, INFINITY, 1, risk);
	double x = variance_of_mean(&of_a, resolution), y = variance_of_mean(&of_b, resolution);
	double parts = x * x / (double)(a_count - 1) + y * y / (double)(b_count - 1);
	return by_student(maths, difference, x + y, parts > 0 ? (x + y) * (x + y) / parts : 1,
			  risk);
}
