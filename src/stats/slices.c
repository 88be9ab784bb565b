#include "stats/slices.h"

#include <math.h>
#include <sys/param.h>

#include "stats/spread.h"

enum {
	SLICES_FOR_SPREAD = 4,
	SLICES_FOR_ANCHOR = 8,
};

/* An anchor that explains less of the changes than this would add more noise than it takes. */
#define LEAST_EXPLAINED 0.2

/*
 * A step in the rate, at an unknown place in a gap, has a variance of 1/12 of its square. One that
 * falls inside a slice shows as two smaller changes, with 2/3 of its square between them.
 */
#define STEP_VARIANCE (1.0 / 8)

static void add_products(struct products *sums, struct slice a, struct slice b)
{
	sums->cc += a.count * b.count;
	sums->cw += (a.count * b.work + a.work * b.count) / 2;
	sums->ww += a.work * b.work;
}

static void add_to(struct slice *sum, struct slice slice, double factor)
{
	sum->time += slice.time * factor;
	sum->count += slice.count * factor;
	sum->work += slice.work * factor;
}

void slices_add_own(struct slice_series *series, struct slice slice)
{
	add_to(&series->seen, slice, 1);
	if (slice.time <= 0)
		return;
	/* The rate in a gap is that of the slices on both sides of it together. */
	struct slice last = series->last, both = last;
	add_to(&both, slice, 1);
	add_to(&series->filled, both, series->gap / both.time);

	if (series->slices++) {
		struct slice change = {
			.count = series->gap * (slice.count / slice.time - last.count / last.time),
			.work = series->gap * (slice.work / slice.time - last.work / last.time),
		};
		add_products(&series->changes, change, change);
		add_products(&series->successive, change, series->last_change);
		series->fourth_powers += change.count * change.count * change.count * change.count;
		series->last_change = change;
	} else {
		series->first_gap = series->gap;
	}
	series->last = slice;
	series->gap = 0;
}

void slices_add_other(struct slice_series *series, double time, double work)
{
	series->gap += time;
	add_to(&series->unseen, (struct slice){ .time = time, .work = work }, 1);
}

/* The same sums for count - @slope * work. */
static double residual(struct products sums, double slope)
{
	return sums.cc - 2 * slope * sums.cw + slope * slope * sums.ww;
}

/*
 * Rates change in two ways. Phases longer than a gap make steps, which interpolation follows well.
 * Shorter ones make noise, which it cannot: that shows as changes that are undone at once.
 */
static double gap_variance(const struct slice_series *series, double slope)
{
	double squares = MAX(residual(series->changes, slope), 0);
	double noise = MIN(MAX(-residual(series->successive, slope), 0), squares / 2);
	double variance = noise * (1 + series->seen.time / series->unseen.time) +
			  (squares - 2 * noise) * STEP_VARIANCE;

	/* The first and the last gap have a slice on one side only. */
	double mean_gap = series->unseen.time / (double)series->slices;
	double ends = (series->first_gap * series->first_gap + series->gap * series->gap) /
		      (mean_gap * mean_gap);
	return variance + ends * squares / (double)(series->slices - 1) / 2;
}

struct slice_estimate slices_estimate(const struct slice_series *series)
{
	struct slice filled = series->filled;
	add_to(&filled, series->last, series->gap / series->last.time);
	struct slice_estimate estimate = { .total = series->seen.count + filled.count };
	if (series->unseen.time <= 0)
		return estimate;

	/* With none seen, up to three could have been expected in the time that was watched. */
	double one_event = series->unseen.time / series->seen.time, rare = 3 * one_event;
	if (series->slices < SLICES_FOR_SPREAD) {
		estimate.margin =
			MAX(fabs(filled.count) * student_975((double)series->slices) / 2, rare);
		return estimate;
	}

	struct products changes = series->changes;
	double slope = 0, slope_variance = 0, missed_work = series->unseen.work - filled.work;
	estimate.by_work = series->slices >= SLICES_FOR_ANCHOR && changes.ww > 0 &&
			   changes.cw * changes.cw > LEAST_EXPLAINED * changes.cc * changes.ww;
	if (estimate.by_work) {
		slope = changes.cw / changes.ww;
		slope_variance = MAX(residual(changes, slope), 0) / changes.ww /
				 (double)(series->slices - 2);
		estimate.total += slope * missed_work;
	}
	double variance = gap_variance(series, slope) + slope_variance * missed_work * missed_work;

	/* When a few changes outweigh the rest, the variance is known no better than from a few. */
	double freedom =
		series->fourth_powers > 0 ? 3 * changes.cc * changes.cc / series->fourth_powers : 1;
	freedom = MIN(freedom, (double)series->slices - 2);
	estimate.margin = MAX(student_975(freedom) * sqrt(variance), rare);
	return estimate;
}
