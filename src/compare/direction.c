#include "compare/direction.h"

#include <math.h>
#include <sys/param.h>

#include "stats/shift.h"

#define TREE_RISK 0.05

const char *verdict_word(const struct metric *metric, enum verdict verdict)
{
	if (metric->direction != DIRECTION_UNKNOWN || verdict < VERDICT_BETTER)
		return verdict_name(verdict);
	return verdict == VERDICT_WORSE ? "higher" : "lower";
}

static struct shift paired_points(const struct trials *trials, const struct comparison *comparison,
				  double risk, double *differences)
{
	size_t count = 0;
	VEC_EACH(round, &trials->rounds) {
		differences[count] = (*round)[comparison->contender].values[comparison->metric] -
				     (*round)[comparison->reference].values[comparison->metric];
		count += !isnan(differences[count]);
	}
	return count ? shift_of(differences, count, risk, 0) : (struct shift){ NAN, NAN, NAN };
}

static struct shift unpaired_points(const struct trials *trials, const struct baseline *baseline,
				    const struct comparison *comparison, double risk,
				    double *values)
{
	size_t saved = baseline->metric_of[comparison->metric];
	size_t ours = trials_values(trials, comparison->contender, comparison->metric, values);
	size_t theirs = saved == SIZE_MAX ? 0
					  : trials_values(baseline->trials, comparison->reference,
							  saved, values + ours);
	return ours && theirs ? shift_unpaired(values + ours, theirs, values, ours, risk, 0)
			      : (struct shift){ NAN, NAN, NAN };
}

static void take_points(struct comparison *comparison, const struct metric *metric,
			struct shift shift)
{
	comparison->change = comparison->difference = shift.estimate;
	comparison->low = shift.low;
	comparison->high = shift.high;
	comparison->rounds_needed = 0;
	if (comparison->obstacle)
		return;
	comparison->verdict = MAX(fabs(shift.low), fabs(shift.high)) <= metric->margin
				      ? VERDICT_EQUIVALENT
			      : shift.low > 0  ? VERDICT_WORSE
			      : shift.high < 0 ? VERDICT_BETTER
					       : VERDICT_INCONCLUSIVE;
}

static enum gate_result gate_of(const struct comparison *comparison, const struct metric *metric)
{
	bool falling = metric->direction == DIRECTION_HIGHER;
	/* Against a reference of 0 there is no percentage. */
	if (isnan(comparison->change))
		return comparison->verdict == VERDICT_WORSE ? GATE_FAILED
		       : comparison->verdict		    ? GATE_PASSED
							    : GATE_OPEN;
	double least_loss = falling ? -comparison->high : comparison->low,
	       most_loss = falling ? -comparison->low : comparison->high;
	return least_loss > metric->gate   ? GATE_FAILED
	       : most_loss <= metric->gate ? GATE_PASSED
					   : GATE_OPEN;
}

static bool needs_directing(const struct metric *metric)
{
	return metric->in_points || metric->direction == DIRECTION_HIGHER;
}

struct tally_error *verdicts_direct(const struct trials *trials, const struct baseline *baseline,
				    double share, comparison_vec *found)
{
	size_t moves = 0;
	VEC_EACH(comparison, found)
		moves += trials->metrics.items[comparison->metric].in_points;
	double risk = TREE_RISK * share / (double)MAX(moves, 1);
	AUTO_FREE double *values =
		calloc(trials->rounds.count + (baseline ? baseline->trials->rounds.count : 0) + 1,
		       sizeof(*values));
	TRY_ALLOC(values);
	VEC_EACH(comparison, found) {
		const struct metric *metric = &trials->metrics.items[comparison->metric];
		if (metric->in_points)
			take_points(comparison, metric,
				    baseline ? unpaired_points(trials, baseline, comparison, risk,
							       values)
					     : paired_points(trials, comparison, risk, values));
		if (metric->direction == DIRECTION_HIGHER && comparison->verdict >= VERDICT_BETTER)
			comparison->verdict = comparison->verdict == VERDICT_WORSE ? VERDICT_BETTER
										   : VERDICT_WORSE;
		if (!needs_directing(metric) || !metric->gated || comparison->obstacle)
			continue;
		comparison->gate = gate_of(comparison, metric);
		if (comparison->verdict)
			comparison->rounds_needed = 0;
	}
	return NULL;
}

struct tally_error *verdicts_confirm_look(const struct trials *trials,
					  const struct baseline *baseline, double *share)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	comparison_vec found = { 0 };
	bool any = false;
	VEC_EACH(metric, &trials->metrics)
		any |= needs_directing(metric);
	if (!*share || !any)
		return NULL;
	TRY(verdicts_find(trials, baseline, *share, &scratch, &found));
	TRY(verdicts_direct(trials, baseline, *share, &found));
	VEC_EACH(comparison, &found) {
		bool open = comparison->gate
				    ? comparison->gate == GATE_OPEN
				    : comparison->metric == trials->primary && !comparison->verdict;
		if (open && !comparison->obstacle)
			*share = 0;
	}
	return NULL;
}
