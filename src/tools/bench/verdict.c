#include "tools/bench/verdict.h"

#include <math.h>
#include <sys/param.h>

#include "base/stats/shift.h"
#include "base/stats/spread.h"

#define RISK 0.05
#define DECISIVE_SHARE 0.9 /* of the risk, for the primary metric and the gates together */
#define EARLY_SHARE 0.25   /* of the risk, for all looks but the last */
#define DRIFT_RISK 0.001
#define ROUNDING 1e-9 /* in percent: 101 against 100 must not come out above 1% */

enum {
	CONSTANT_VALUES_MIN = 3,
	FEW_ROUNDS = 12, /* below this, a look covers all metrics: see is_settled() */
	FIRST_LOOK_AT_COUNTS = 4,
	FIRST_LOOK_AT_TIMES = 10,
	DRIFT_ROUNDS_MIN = 12,
	/* A process that no tick finds has all its time called user time, however many rounds run.
	 */
	TICKS_MIN = 4,
};

const char *verdict_word(const struct comparison *comparison)
{
	static const char directed[][13] = { "inconclusive", "equivalent", "better", "worse" },
			  undirected[][13] = { "inconclusive", "equivalent", "lower", "higher" };
	return (comparison->measure->direction == DIRECTION_UNKNOWN
			? undirected
			: directed)[comparison->verdict];
}

static bool is_decisive(const struct trials *trials, size_t metric)
{
	return metric == trials->primary || trials->metrics.items[metric].gated;
}

/* Bonferroni's correction, with weights that are fixed before any run. */
static double risk_of(const struct trials *trials, size_t metric, size_t pairs, double share)
{
	const struct measure *metrics = trials->metrics.items;
	size_t alike = 0, others = 0;
	/* The nodes of a tree are many, and have a risk of their own so as not to blunt the rest.
	 */
	for (size_t i = 0; i < trials->metrics.count; i++)
		if (metrics[i].in_points == metrics[metric].in_points)
			*(is_decisive(trials, i) == is_decisive(trials, metric) ? &alike
										: &others) += 1;
	double part = !others			    ? 1
		      : is_decisive(trials, metric) ? DECISIVE_SHARE
						    : 1 - DECISIVE_SHARE;
	return RISK * share * part / (double)(alike * pairs);
}

static void judge(struct comparison *comparison, struct shift shift, size_t rounds)
{
	const struct measure *metric = comparison->measure;
	if (metric->direction == DIRECTION_HIGHER)
		shift = (struct shift){ -shift.estimate, -shift.high, -shift.low, shift.reach };
	/* Against a reference of 0, @shift is no percentage, and only its sign means anything. */
	bool relative = !isnan(comparison->change);
	double margin = relative ? metric->margin + ROUNDING : 0,
	       gate = relative ? metric->gate + ROUNDING : 0;
	if (shift.low >= -margin && shift.high <= margin)
		comparison->verdict = VERDICT_EQUIVALENT;
	else if (shift.low > 0 || shift.high < 0)
		comparison->verdict = shift.low > 0 ? VERDICT_WORSE : VERDICT_BETTER;
	if (metric->gated)
		comparison->gate = shift.low > gate	? GATE_FAILED
				   : shift.high <= gate ? GATE_PASSED
							: GATE_OPEN;

	/* An interval narrows with the root of the rounds, and must clear 0 or a limit. */
	double size = fabs(shift.estimate), half_width = shift.reach;
	double room = comparison->gate == GATE_OPEN ? fabs(shift.estimate - gate)
						    : MAX(size, margin - size);
	if ((!comparison->verdict || comparison->gate == GATE_OPEN) && room > 2 * ROUNDING &&
	    isfinite(half_width))
		comparison->rounds_needed =
			MAX((double)rounds * half_width * half_width / (room * room),
			    (double)(rounds + MAX(comparison->rounds_lacking, 1)));
}

static struct shift in_percent_of(struct shift shift, double base)
{
	return base ? (struct shift){ 100 * shift.estimate / fabs(base),
				      100 * shift.low / fabs(base), 100 * shift.high / fabs(base),
				      100 * shift.reach / fabs(base) }
		    : shift;
}

static double mean_of(const double *values, size_t count)
{
	double sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return sum / (double)count;
}

/* @shift is in percent of @base, unless that is 0. */
static void publish(struct comparison *comparison, struct shift shift, double base)
{
	bool same = shift.estimate == 0 && shift.low == 0 && shift.high == 0,
	     relative = base || same || comparison->measure->in_points;
	/* As a share of the mean, differences can be over all of a value that is never negative. */
	if (base > 0 && comparison->measure->by_ticks)
		shift.estimate = MAX(shift.estimate, -100);
	comparison->change = relative ? shift.estimate : NAN;
	comparison->low = relative ? MAX(shift.low, MIN(shift.estimate, -100)) : NAN;
	comparison->high = relative ? shift.high : NAN;
	comparison->difference = base ? shift.estimate / 100 * fabs(base) : shift.estimate;
}

/* Where every value on both sides is the same, there is no difference to resolve. */
static double resolution_of(const struct measure *metric, const double *a, size_t a_count,
			    const double *b, size_t b_count)
{
	bool constant = MIN(a_count, b_count) >= CONSTANT_VALUES_MIN && !metric->by_ticks;
	for (size_t i = 0; i < MAX(a_count, b_count); i++)
		constant &= (i >= a_count || a[i] == a[0]) && (i >= b_count || b[i] == a[0]);
	return constant ? 0 : metric->resolution;
}

/*
 * Equal commands that jump between two values can show only one of them on each side. That has no
 * spread, so Student's interval takes it for a sure change. This is its greatest chance.
 */
static double chance_of_parting(const struct maths *maths, size_t a_count, size_t b_count)
{
	double a = (double)a_count, b = (double)b_count;
	return 2 * maths->exp(a * maths->log(a / (a + b)) + b * maths->log(b / (a + b)));
}

/* Sides that are still apart at a later look were so at the first, so the looks share no risk. */
static double risk_of_parting(const struct trials *trials, size_t metric, size_t pairs)
{
	/* Only the program itself can move simulated counts, and then it moves them together. */
	return trials->metrics.items[metric].status == TALLY_SIMULATED
		       ? RISK / (double)pairs
		       : risk_of(trials, metric, pairs, 1);
}

/* Stretches an interval to 0 if there are too few runs to exclude that. */
static void allow_for_parting(const struct maths *maths, struct comparison *comparison,
			      struct shift *shift, size_t a_count, size_t b_count, double risk)
{
	if ((shift->low <= 0 && shift->high >= 0) ||
	    chance_of_parting(maths, a_count, b_count) <= risk)
		return;
	shift->low = MIN(shift->low, 0);
	shift->high = MAX(shift->high, 0);
	size_t more = 1;
	while (chance_of_parting(maths, a_count + more, b_count + more) > risk)
		more++;
	comparison->rounds_lacking = more;
}

struct risks {
	double of_missing, of_parting;
};

/* @a and @b have room for every round. */
static size_t compare_paired(const struct maths *maths, const struct trials *trials,
			     struct comparison *comparison, struct risks risks, double *a,
			     double *b, struct shift *shift)
{
	const struct measure *metric = comparison->measure;
	size_t count = 0;
	bool positive = !metric->in_points;
	VEC_EACH(round, &trials->rounds) {
		a[count] = (*round)[comparison->reference].values[comparison->metric];
		b[count] = (*round)[comparison->contender].values[comparison->metric];
		if (isnan(a[count]) || isnan(b[count]))
			continue;
		positive &= a[count] > 0 && b[count] > 0;
		count++;
	}
	if (!count)
		return 0;
	if (metric->by_ticks &&
	    MAX(mean_of(a, count), mean_of(b, count)) < TICKS_MIN * metric->resolution)
		comparison->obstacle =
			"too few timer ticks fall in a run to tell the two modes apart";
	double resolution = resolution_of(metric, a, count, b, count);
	/* Noise mostly scales a measurement, so ratios are steadier than differences. */
	for (size_t i = 0; i < count; i++)
		b[i] = positive ? maths->log(b[i]) - maths->log(a[i]) : b[i] - a[i];
	double base = metric->in_points ? 0 : median_of(a, count) ?: mean_of(a, count);
	*shift = shift_of(maths, b, count, risks.of_missing,
			  positive ? resolution / base : resolution);
	allow_for_parting(maths, comparison, shift, count, count, risks.of_parting);
	if (positive)
		*shift = (struct shift){ 100 * (maths->exp(shift->estimate) - 1),
					 100 * (maths->exp(shift->low) - 1),
					 100 * (maths->exp(shift->high) - 1),
					 100 * maths->exp(shift->estimate) * shift->reach };
	else
		*shift = in_percent_of(*shift, base);
	publish(comparison, *shift, base);
	return count;
}

static size_t compare_unpaired(const struct maths *maths, const struct trials *trials,
			       const struct baseline *baseline, struct comparison *comparison,
			       struct risks risks, double *a, double *b, struct shift *shift)
{
	const struct measure *metric = comparison->measure;
	size_t saved_metric = baseline->metric_of[comparison->metric];
	size_t a_count =
		saved_metric == SIZE_MAX
			? 0
			: trials_values(baseline->trials, comparison->reference, saved_metric, a);
	size_t b_count = trials_values(trials, comparison->contender, comparison->metric, b);
	if (!a_count || !b_count)
		return 0;
	*shift = shift_unpaired(maths, a, a_count, b, b_count, risks.of_missing,
				resolution_of(metric, a, a_count, b, b_count));
	allow_for_parting(maths, comparison, shift, a_count, b_count, risks.of_parting);
	double base = metric->in_points ? 0 : mean_of(a, a_count);
	*shift = in_percent_of(*shift, base);
	publish(comparison, *shift, base);
	if (metric->kind != METRIC_REPEATABLE)
		comparison->obstacle = "a machine's speed changes from day to day, so it compares "
				       "only within one run";
	else if (baseline->trials->metrics.items[saved_metric].status > TALLY_SIMULATED)
		comparison->obstacle = "the saved values are incomplete";
	return b_count;
}

static struct tally_error *compare_all(const struct trials *trials, const struct baseline *baseline,
				       double share, bool only_decisive, struct arena *arena,
				       comparison_vec *found)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	double *a, *b;
	struct maths maths;
	TRY(maths_load(&maths));
	TRY_ALLOC(ARENA_NEW(&scratch, a,
			    MAX(trials->rounds.count,
				baseline ? baseline->trials->rounds.count : 0)) &&
		  ARENA_NEW(&scratch, b, trials->rounds.count));
	size_t pairs = trials->contenders.count - !baseline;
	for (size_t contender = !baseline; contender < trials->contenders.count; contender++) {
		size_t reference = baseline ? baseline->contender_of[contender] : 0;
		for (size_t i = 0; i < trials->metrics.count; i++) {
			const struct measure *metric = &trials->metrics.items[i];
			if (only_decisive && !is_decisive(trials, i))
				continue;
			struct comparison comparison = { contender, i,	 metric, reference,
							 NAN,	    NAN, NAN,	 NAN };
			struct shift shift;
			struct risks risks = { risk_of(trials, i, pairs, share),
					       risk_of_parting(trials, i, pairs) };
			size_t count = baseline ? compare_unpaired(&maths, trials, baseline,
								   &comparison, risks, a, b, &shift)
						: compare_paired(&maths, trials, &comparison, risks,
								 a, b, &shift);
			if (!count)
				comparison.obstacle = "it has no values to compare";
			else if (!metric_is_sound(metric))
				comparison.obstacle = "some of its values are not exact";
			if (comparison.obstacle)
				comparison.gate = metric->gated ? GATE_OPEN : GATE_NONE;
			else
				judge(&comparison, shift, count);
			TRY_ALLOC(VEC_PUSH(arena, found, comparison));
		}
	}
	return NULL;
}

struct tally_error *verdicts_find(const struct trials *trials, const struct baseline *baseline,
				  double share, struct arena *arena, comparison_vec *found)
{
	return compare_all(trials, baseline, share, false, arena, found);
}

static struct tally_error *is_known_alone(const struct trials *trials, bool *known)
{
	AUTO_FREE double *values = calloc(trials->rounds.count, sizeof(*values));
	TRY_ALLOC(values);
	struct maths maths;
	TRY(maths_load(&maths));
	size_t count = trials_values(trials, 0, trials->primary, values);
	struct shift centre =
		count ? shift_of(&maths, values, count, RISK, 0) : (struct shift){ 0 };
	*known = (centre.high - centre.low) / 2 <=
		 fabs(centre.estimate) * trials->metrics.items[trials->primary].margin / 100;
	return NULL;
}

/* A few more rounds are also worth it for any count that lacks nothing else for a verdict. */
static bool is_settled(const struct trials *trials, const struct comparison *comparison)
{
	if (comparison->obstacle)
		return true;
	if (comparison->gate)
		return comparison->gate != GATE_OPEN;
	return comparison->verdict != VERDICT_INCONCLUSIVE ||
	       (!is_decisive(trials, comparison->metric) &&
		(!comparison->rounds_lacking || comparison->measure->kind != METRIC_REPEATABLE));
}

double looks_take(struct looks *looks, size_t rounds)
{
	if (rounds < looks->next)
		return 0;
	/* 1/5, 2/15, 2/21 and so on add up to 1. */
	double k = (double)looks->taken++, share = EARLY_SHARE * 4 / ((k + 4) * (k + 5));
	looks->next = rounds + (rounds + 1) / 2;
	looks->spent += share;
	return share;
}

struct tally_error *verdicts_look(const struct trials *trials, const struct baseline *baseline,
				  struct looks *looks, double *share)
{
	/* A few times can agree by luck, and say nothing of the next. */
	for (size_t i = 0; i < trials->metrics.count; i++)
		if (is_decisive(trials, i) && !looks->taken)
			looks->next =
				MAX(looks->next, trials->metrics.items[i].kind == METRIC_REPEATABLE
							 ? FIRST_LOOK_AT_COUNTS
							 : FIRST_LOOK_AT_TIMES);
	*share = looks_take(looks, trials->rounds.count);
	if (!*share)
		return NULL;

	AUTO(arena_free) struct arena scratch = { 0 };
	comparison_vec comparisons = { 0 };
	bool settled = true;
	TRY(baseline || trials->contenders.count > 1
		    ? compare_all(trials, baseline, *share, trials->rounds.count >= FEW_ROUNDS,
				  &scratch, &comparisons)
		    : is_known_alone(trials, &settled));
	VEC_EACH(comparison, &comparisons)
		settled &= is_settled(trials, comparison);
	*share = settled ? *share : 0;
	return NULL;
}

/* Each run of the last third is paired with one of the first. */
static double find_drift(const struct maths *maths, double *values, size_t count,
			 const struct measure *metric)
{
	size_t third = count / 3;
	double *late = values + count - third;
	for (size_t i = 0; i < third; i++)
		late[i] -= values[i];
	double base = median_of(values, third);
	struct shift drift = in_percent_of(shift_of(maths, late, third, DRIFT_RISK, 0), base);
	return base && (drift.low > 0 || drift.high < 0) &&
			       fabs(drift.estimate) >
				       MAX(metric->margin, 200 * metric->resolution / fabs(base))
		       ? drift.estimate
		       : 0;
}

struct tally_error *summary_of(const struct trials *trials, size_t contender, size_t metric,
			       struct summary *summary)
{
	AUTO_FREE double *values = calloc(trials->rounds.count + 1, sizeof(*values));
	TRY_ALLOC(values);
	size_t count = trials_values(trials, contender, metric, values);
	*summary = (struct summary){ NAN, NAN, NAN, NAN, NAN, 0 };
	if (!count)
		return NULL;
	struct spread spread = spread_of(values, count);
	summary->mean = (double)spread.mean;
	summary->deviation = count > 1 ? spread_standard_error(&spread) * sqrt((double)count) : NAN;
	summary->median = median_of(values, count);
	summary->least = values[0];
	summary->most = values[count - 1];
	if (count < DRIFT_ROUNDS_MIN)
		return NULL;
	struct maths maths;
	TRY(maths_load(&maths));
	trials_values(trials, contender, metric, values); /* in their order again */
	summary->drift = find_drift(&maths, values, count, &trials->metrics.items[metric]);
	return NULL;
}
