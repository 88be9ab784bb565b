#include "stats/slices.h"

#include <math.h>
#include <sys/param.h>

#include "stats/spread.h"

enum {
	SLICES_FOR_SPREAD = 4,
	SLICES_FOR_CORRECTION = 8,
};

/* A quantity that explains less of the changes than this would add more noise than it takes. */
#define LEAST_EXPLAINED 0.2

/*
 * A step in the rate, at an unknown place in a gap, has a variance of 1/12 of its square. One that
 * falls inside a slice shows as two smaller changes, with 2/3 of its square between them.
 */
#define STEP_VARIANCE (1.0 / 8)

static void add_products(struct products *sums, struct slice a, struct slice b)
{
	for (int i = 0; i < QUANTITIES; i++)
		for (int j = 0; j < QUANTITIES; j++)
			sums->of[i][j] += a.of[i] * b.of[j];
}

static void add_to(struct slice *sum, struct slice slice, double factor)
{
	sum->time += slice.time * factor;
	for (int i = 0; i < QUANTITIES; i++)
		sum->of[i] += slice.of[i] * factor;
}

void slices_add_own(struct slice_series *series, double time, double count, double work)
{
	struct slice slice = { time, { count, work, 1 } };
	add_to(&series->seen, slice, 1);
	if (time <= 0)
		return;
	/* The rate in a gap is that of the slices on both sides of it together. */
	struct slice last = series->last, both = last;
	add_to(&both, slice, 1);
	add_to(&series->filled, both, series->gap / both.time);

	if (series->slices++) {
		struct slice change = { 0 };
		add_to(&change, slice, series->gap / slice.time);
		add_to(&change, last, -series->gap / last.time);
		add_products(&series->changes, change, change);
		add_products(&series->successive, change, series->last_change);
		double square = change.of[QUANTITY_COUNT] * change.of[QUANTITY_COUNT];
		series->fourth_powers += square * square;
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
	add_to(&series->unseen, (struct slice){ time, { 0, work, 1 } }, 1);
}

/* The sum of the products of two mixtures of the quantities. */
static double product(const struct products *sums, struct slice a, struct slice b)
{
	double sum = 0;
	for (int i = 0; i < QUANTITIES; i++)
		for (int j = 0; j < QUANTITIES; j++)
			sum += a.of[i] * sums->of[i][j] * b.of[j];
	return sum;
}

/*
 * Rates change in two ways. Phases longer than a gap make steps, which interpolation follows well.
 * Shorter ones make noise, which it cannot: that shows as changes that are undone at once.
 */
static double gap_variance(const struct slice_series *series, struct slice residual)
{
	double squares = MAX(product(&series->changes, residual, residual), 0);
	double noise = MIN(MAX(-product(&series->successive, residual, residual), 0), squares / 2);
	double variance = noise * (1 + series->seen.time / series->unseen.time) +
			  (squares - 2 * noise) * STEP_VARIANCE;

	/* The first and the last gap have a slice on one side only. */
	double mean_gap = series->unseen.time / (double)series->slices;
	double ends = (series->first_gap * series->first_gap + series->gap * series->gap) /
		      (mean_gap * mean_gap);
	return variance + ends * squares / (double)(series->slices - 1) / 2;
}

/* A regression of the count's changes on those of the known quantities, one after the other. */
struct fit {
	struct slice residual; /* the count, less what they explain */
	double correction;     /* by how wrongly interpolation has filled in those */
	double leverage;       /* times the residuals' variance, this is the correction's */
	size_t used;
};

static struct fit regress(const struct slice_series *series, struct slice filled)
{
	const struct products *changes = &series->changes;
	struct fit fit = { .residual.of[QUANTITY_COUNT] = 1 };
	struct slice earlier = { 0 };
	for (int quantity = QUANTITY_WORK;
	     quantity < QUANTITIES && series->slices >= SLICES_FOR_CORRECTION; quantity++) {
		/* Only the part of it that the earlier one does not have. */
		struct slice known = { 0 };
		known.of[quantity] = 1;
		if (fit.used)
			add_to(&known, earlier,
			       -product(changes, known, earlier) /
				       product(changes, earlier, earlier));
		double own = product(changes, known, known),
		       shared = product(changes, fit.residual, known);
		if (own <= changes->of[quantity][quantity] * 1e-9 ||
		    shared * shared <=
			    LEAST_EXPLAINED * own * product(changes, fit.residual, fit.residual))
			continue;
		double missed = 0;
		for (int i = QUANTITY_WORK; i < QUANTITIES; i++)
			missed += known.of[i] * (series->unseen.of[i] - filled.of[i]);
		add_to(&fit.residual, known, -shared / own);
		fit.correction += shared / own * missed;
		fit.leverage += missed * missed / own;
		fit.used++;
		earlier = known;
	}
	return fit;
}

/*
 * Too few slices for a regression may all be alike, and unlike the gaps. The anchor shows that, and
 * this is the most that a regression on it could have corrected.
 */
static double uncorrected(const struct slice_series *series, struct slice filled)
{
	double missed = fabs(series->unseen.of[QUANTITY_WORK] - filled.of[QUANTITY_WORK]);
	if (series->slices >= SLICES_FOR_CORRECTION || missed <= 0)
		return 0;
	/* Smaller changes than this are no measure of how the count follows the work. */
	double least = MAX(series->unseen.of[QUANTITY_WORK], filled.of[QUANTITY_WORK]) / 1000;
	return missed * sqrt(series->changes.of[QUANTITY_COUNT][QUANTITY_COUNT] /
			     MAX(series->changes.of[QUANTITY_WORK][QUANTITY_WORK], least * least));
}

struct slice_estimate slices_estimate(const struct slice_series *series)
{
	struct slice filled = series->filled;
	add_to(&filled, series->last, series->gap / series->last.time);
	struct slice_estimate estimate = { .total = series->seen.of[QUANTITY_COUNT] +
						    filled.of[QUANTITY_COUNT] };
	if (series->unseen.time <= 0)
		return estimate;

	/* With none seen, up to three could have been expected in the time that was watched. */
	double rare = 3 * series->unseen.time / series->seen.time;
	estimate.margin = uncorrected(series, filled);
	if (series->slices < SLICES_FOR_SPREAD) {
		estimate.margin += MAX(
			filled.of[QUANTITY_COUNT] * student_975((double)series->slices) / 2, rare);
		return estimate;
	}

	struct fit fit = regress(series, filled);
	double freedom = (double)(series->slices - 1 - fit.used);
	double squares = MAX(product(&series->changes, fit.residual, fit.residual), 0);
	double variance = gap_variance(series, fit.residual) + fit.leverage * squares / freedom;

	/* When a few changes outweigh the rest, the variance is known no better than from a few. */
	double all = series->changes.of[QUANTITY_COUNT][QUANTITY_COUNT];
	freedom =
		series->fourth_powers > 0 ? MIN(freedom, 3 * all * all / series->fourth_powers) : 1;
	estimate.total += fit.correction;
	estimate.margin += MAX(student_975(freedom) * sqrt(variance), rare);
	return estimate;
}
