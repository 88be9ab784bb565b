#include "base/stats/gaps.h"

#include <math.h>
#include <sys/param.h>

enum {
	SLICES_FOR_CORRECTION = 8,
	SLICES_FOR_EACH_ANCHOR = 4,
	ODD_REACH = 2, /* an odd slice surprises its neighbours too, and may come with another */
};

/* Smaller changes of a rate are no measure of how another follows it. */
#define LEAST_CHANGE 1e-3
#define STEEPEST_SLOPE 30.0

/* An event may follow an anchor more steeply than it has yet. */
#define ALLOWANCE_FACTOR 1.25
#define ONE_SLICE_FACTOR 4.0

/*
 * A step in the rate, at an unknown place in a gap, has a variance of 1/12 of its square. One that
 * falls inside a slice shows as two smaller changes, with 2/3 of its square between them.
 */
#define STEP_VARIANCE (1.0 / 8)

/* By chance, some of any noise passes for steps. */
#define NOISE_FACTOR 1.2

/*
 * An anchor, less what the earlier ones have of it. Its surprise in a slice is the count that
 * interpolation would have missed there.
 */
struct regressor {
	double *rates, *surprises;
	double squares;		 /* of the surprises in the pass's own slices */
	size_t odd_from, odd_to; /* the own slices, by number, around its largest surprise */
	double other_squares;	 /* of the surprises in the rest */
	double in_gaps;		 /* the sum of those in its gaps, each within reach */
};

/* What an anchor did in the gaps that no regression accounts for. */
struct excess {
	double count;
	double changes; /* the sum of its squared changes between the pass's own slices */
};

struct filler {
	const struct block *block;
	const struct block_pass *pass;
	size_t number; /* of the pass */
	struct regressor *regressors;
	size_t regressor_count;
	struct excess *excesses;
	double *leverages;	   /* of each slice in the regression */
	double *spans;		   /* of the gap before each own slice, and of the last one */
	double *rates, *surprises; /* of the event in hand */
};

static bool is_gap(const struct filler *filler, size_t slice)
{
	return filler->block->slices[slice].pass != filler->number;
}

static double interpolate(const struct filler *filler, const double *rates, size_t slice)
{
	double before = rates[filler->pass->before[slice]];
	return before + filler->pass->weights[slice] * (rates[filler->pass->after[slice]] - before);
}

static double surprise_in(const struct filler *filler, const double *rates, size_t slice)
{
	return (rates[slice] - interpolate(filler, rates, slice)) *
	       filler->block->slices[slice].time;
}

static double own_product(const struct filler *filler, const double *a, const double *b)
{
	double sum = 0;
	VEC_EACH(slice, &filler->pass->own)
		sum += a[*slice] * b[*slice];
	return sum;
}

static double own_changes(const struct filler *filler, const double *rates)
{
	const index_vec *own = &filler->pass->own;
	double squares = LEAST_CHANGE * LEAST_CHANGE;
	for (size_t i = 1; i < own->count; i++)
		squares += block_difference(&rates[own->items[i - 1]], &rates[own->items[i]], 1);
	return squares;
}

/*
 * A regression holds for what the pass's own slices have shown, from one to the next or over the
 * whole block. This cuts the gaps' surprises down to that, or to nothing, and gives what it cut
 * off.
 */
static double limit_surprises(const struct filler *filler, struct regressor *regressor,
			      bool corrects)
{
	double largest = 0, lowest = INFINITY, highest = -INFINITY, excess = 0;
	VEC_EACH(slice, &filler->pass->own) {
		largest = MAX(largest, fabs(regressor->surprises[*slice]));
		lowest = MIN(lowest, regressor->rates[*slice]);
		highest = MAX(highest, regressor->rates[*slice]);
	}
	regressor->in_gaps = 0;
	for (size_t slice = 0; slice < filler->block->count; slice++) {
		if (!is_gap(filler, slice))
			continue;
		double surprise = regressor->surprises[slice],
		       most = corrects *
			      MAX(largest, (highest - lowest) * filler->block->slices[slice].time);
		regressor->surprises[slice] = MIN(MAX(surprise, -most), most);
		regressor->in_gaps += regressor->surprises[slice];
		excess += surprise - regressor->surprises[slice];
	}
	return excess;
}

static void find_odd_slices(const struct filler *filler, struct regressor *regressor)
{
	const index_vec *own = &filler->pass->own;
	const double *surprises = regressor->surprises;
	size_t odd = 0;
	for (size_t i = 1; i < own->count; i++)
		odd = fabs(surprises[own->items[i]]) > fabs(surprises[own->items[odd]]) ? i : odd;
	regressor->odd_from = odd - MIN(odd, ODD_REACH);
	regressor->odd_to = MIN(odd + ODD_REACH + 1, own->count);
	for (size_t i = 0; i < own->count; i++)
		if (i < regressor->odd_from || i >= regressor->odd_to)
			regressor->other_squares +=
				surprises[own->items[i]] * surprises[own->items[i]];
}

/* Gram and Schmidt's way. An anchor that adds nothing to the earlier ones is left out. */
static void add_regressor(struct filler *filler, struct regressor regressor)
{
	double whole = own_product(filler, regressor.surprises, regressor.surprises);
	for (size_t i = 0; i < filler->regressor_count; i++) {
		const struct regressor *earlier = &filler->regressors[i];
		double part = own_product(filler, regressor.surprises, earlier->surprises) /
			      earlier->squares;
		for (size_t slice = 0; slice < filler->block->count; slice++) {
			regressor.rates[slice] -= part * earlier->rates[slice];
			regressor.surprises[slice] -= part * earlier->surprises[slice];
		}
	}
	regressor.squares = own_product(filler, regressor.surprises, regressor.surprises);
	if (regressor.squares <= whole * 1e-9)
		return;
	limit_surprises(filler, &regressor, true);
	VEC_EACH(slice, &filler->pass->own)
		filler->leverages[*slice] += regressor.surprises[*slice] *
					     regressor.surprises[*slice] / regressor.squares;
	find_odd_slices(filler, &regressor);
	filler->regressors[filler->regressor_count++] = regressor;
}

static struct tally_error *take_anchor(struct filler *filler, struct arena *arena, size_t anchor)
{
	const struct block *block = filler->block;
	size_t slices = filler->pass->own.count;
	struct regressor regressor = { 0 };
	TRY_ALLOC(ARENA_NEW(arena, regressor.rates, block->count) &&
		  ARENA_NEW(arena, regressor.surprises, block->count));
	for (size_t slice = 0; slice < block->count; slice++)
		regressor.rates[slice] = block_rates(block, slice)[anchor];
	for (size_t slice = 0; slice < block->count; slice++)
		regressor.surprises[slice] = surprise_in(filler, regressor.rates, slice);
	bool corrects = slices >= SLICES_FOR_CORRECTION;
	filler->excesses[anchor] =
		(struct excess){ fabs(limit_surprises(filler, &regressor, corrects)),
				 own_changes(filler, regressor.rates) };
	if (corrects && filler->regressor_count < slices / SLICES_FOR_EACH_ANCHOR)
		add_regressor(filler, regressor);
	return NULL;
}

/* The anchors show when the gaps were unlike all of the pass's slices. The event may have been. */
static double allowance_for_excess(const struct filler *filler)
{
	double most = 0, changes = own_changes(filler, filler->rates);
	for (size_t anchor = 0; anchor < filler->block->anchors; anchor++) {
		const struct excess *excess = &filler->excesses[anchor];
		double slope = MIN(MAX(sqrt(changes / excess->changes), 1), STEEPEST_SLOPE);
		most = MAX(most, excess->count * slope);
	}
	return ALLOWANCE_FACTOR * most;
}

/*
 * The variance of a @slope. MacKinnon and White's HC3 takes it from how far each slice is from a
 * fit without it. That overlooks a slope that rests on one odd stretch, such as the program's
 * start: so it must also hold without that.
 */
static double doubt_about(const struct filler *filler, const struct regressor *regressor,
			  double slope)
{
	const index_vec *own = &filler->pass->own;
	double doubt = 0, odd_pull = 0;
	for (size_t i = 0; i < own->count; i++) {
		size_t slice = own->items[i];
		double pull = regressor->surprises[slice] * filler->surprises[slice],
		       move = pull / MAX(1 - filler->leverages[slice], 1e-6) / regressor->squares;
		doubt += move * move;
		odd_pull += i >= regressor->odd_from && i < regressor->odd_to ? pull : 0;
	}
	double move = regressor->other_squares > regressor->squares * 1e-9
			      ? odd_pull / regressor->other_squares
			      : slope;
	return doubt + MIN(move * move, slope * slope);
}

/* Shrinks each slope by the doubt about it. */
static void regress(struct filler *filler, double *slopes, struct gap_fill *fill)
{
	const index_vec *own = &filler->pass->own;
	VEC_EACH(slice, own)
		filler->surprises[*slice] = surprise_in(filler, filler->rates, *slice);
	for (size_t i = 0; i < filler->regressor_count; i++) {
		const struct regressor *regressor = &filler->regressors[i];
		slopes[i] = own_product(filler, filler->surprises, regressor->surprises) /
			    regressor->squares;
		VEC_EACH(slice, own)
			filler->surprises[*slice] -= slopes[i] * regressor->surprises[*slice];
	}
	for (size_t i = 0; i < filler->regressor_count; i++) {
		const struct regressor *regressor = &filler->regressors[i];
		double square = slopes[i] * slopes[i],
		       doubt = doubt_about(filler, regressor, slopes[i]);
		slopes[i] *= square > 2 * doubt ? 1 - 2 * doubt / square : 0;
		fill->variance += MIN(doubt, square) * regressor->in_gaps * regressor->in_gaps;
	}
}

/*
 * Rates change in two ways. Phases longer than a gap make steps, which interpolation follows well.
 * Shorter ones make noise, which it cannot: that shows as changes that are undone at once.
 */
static void add_spread(const struct filler *filler, struct gap_fill *fill)
{
	const index_vec *own = &filler->pass->own;
	double squares = 0, successive = 0, fourth_powers = 0, last = 0;
	for (size_t i = 1; i < own->count; i++) {
		double change = (filler->rates[own->items[i]] - filler->rates[own->items[i - 1]]) *
				filler->spans[i];
		squares += change * change;
		successive += change * last;
		fourth_powers += change * change * change * change;
		last = change;
	}
	double unseen = filler->block->time - filler->pass->time, count = (double)own->count;
	double noise = MIN(MAX(-successive, 0), squares / 2);
	fill->variance += NOISE_FACTOR * noise * (1 + filler->pass->time / unseen) +
			  (squares - 2 * noise) * STEP_VARIANCE;

	/* The first and the last gap have a slice on one side only. */
	double first = filler->spans[0] * count / unseen,
	       final = filler->spans[own->count] * count / unseen;
	fill->variance += (first * first + final * final) * squares / (count - 1) / 2;

	/* When a few changes outweigh the rest, the variance is known no better than from a few. */
	fill->freedom = fourth_powers > 0 ? MIN(count - 1 - (double)filler->regressor_count,
						3 * squares * squares / fourth_powers)
					  : 1;
}

static void fill_event(struct filler *filler, size_t event, double *slopes, struct gaps *gaps)
{
	const struct block *block = filler->block;
	const index_vec *own = &filler->pass->own;
	struct gap_fill *fill = &gaps->fills[event];
	VEC_EACH(slice, own)
		filler->rates[*slice] = block_own_rates(block, *slice)[event];
	fill->allowance = allowance_for_excess(filler);
	regress(filler, slopes, fill);
	for (size_t slice = 0; slice < block->count; slice++)
		if (is_gap(filler, slice))
			fill->total += interpolate(filler, filler->rates, slice) *
				       block->slices[slice].time;
	for (size_t i = 0; i < filler->regressor_count; i++) {
		fill->total += slopes[i] * filler->regressors[i].in_gaps;
		VEC_EACH(slice, own)
			filler->rates[*slice] -= slopes[i] * filler->regressors[i].rates[*slice];
	}
	VEC_EACH(slice, own)
		gaps->residuals[*slice * filler->pass->width + event] = filler->rates[*slice];
	fill->total = MAX(fill->total, 0);
	/* Few slices may agree by chance, and one says nothing of how the rate varies. */
	double slices = (double)own->count;
	fill->allowance += fill->total * ONE_SLICE_FACTOR / (slices * slices * slices * slices);
	if (own->count > 1)
		add_spread(filler, fill);
}

struct tally_error *gaps_fill(const struct block *block, size_t pass, struct arena *arena,
			      struct gaps *gaps)
{
	struct filler filler = { block, &block->passes[pass], pass };
	size_t width = filler.pass->width, slices = filler.pass->own.count;
	double *slopes;
	TRY_ALLOC(ARENA_NEW(arena, gaps->fills, width) &&
		  ARENA_NEW(arena, gaps->residuals, block->count * width) &&
		  ARENA_NEW(arena, filler.regressors, block->anchors) &&
		  ARENA_NEW(arena, filler.excesses, block->anchors) &&
		  ARENA_NEW(arena, slopes, block->anchors) &&
		  ARENA_NEW(arena, filler.leverages, block->count) &&
		  ARENA_NEW(arena, filler.spans, slices + 1) &&
		  ARENA_NEW(arena, filler.rates, block->count) &&
		  ARENA_NEW(arena, filler.surprises, block->count));
	if (slices == block->count)
		return NULL;
	for (size_t slice = 0, earlier = 0; slice < block->count; slice++) {
		if (is_gap(&filler, slice))
			filler.spans[earlier] += block->slices[slice].time;
		else
			earlier++;
	}
	for (size_t anchor = 0; anchor < block->anchors; anchor++)
		TRY(take_anchor(&filler, arena, anchor));
	for (size_t event = 0; event < width; event++)
		fill_event(&filler, event, slopes, gaps);
	return NULL;
}
