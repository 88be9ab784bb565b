/* From matched spots to rows with intervals and verdicts. */
#include "sample/hotspots/diff.h"

#include <math.h>
#include <sys/param.h>

#include "base/stats/spread.h"

static const double RISK = 0.05;

/* Waits are timed, not sampled. They are known to within this share, and a timer's slack. */
static const double WAIT_ERROR = 0.05, WAIT_SLACK = 1e6;

static double amount_in(const struct amounts *amounts, size_t round)
{
	return amounts->by_round ? (double)amounts->by_round[round] : 0;
}

static double weight_of(const struct whole *whole)
{
	return whole->period ? whole->squares / (double)whole->period : 0;
}

/*
 * @errors standard errors of the change, if samples come at random, and one sample for their coming
 * whole. Both sides are taken to have the mean of the two, so that a side with few samples, or
 * heavy ones, does not pass for well known.
 */
static double sampling_margin(const struct diff_row *row, const struct amounts totals[SIDES],
			      size_t rounds, double errors)
{
	double weights[SIDES];
	for (enum side side = 0; side < SIDES; side++)
		weights[side] =
			MAX(weight_of(&row->amounts[side].all), weight_of(&totals[side].all));
	double step =
		((weights[0] ?: weights[1]) + (weights[1] ?: weights[0])) / 2 / (double)rounds;
	return errors * sqrt((row->means[0] + row->means[1]) * step) + step;
}

/* Wall time has samples among its waits, and they are as uncertain as any. */
static double timing_margin(const struct diff_row *row, size_t rounds, double errors)
{
	return WAIT_ERROR * MAX(row->means[0], row->means[1]) + WAIT_SLACK +
	       errors * sqrt(row->amounts[0].chance + row->amounts[1].chance) / (double)rounds;
}

static bool is_timed(const struct amounts totals[SIDES])
{
	return totals[SIDE_BEFORE].all.is_timed;
}

static bool has_enough_samples(const struct diff_row *row, const struct amounts totals[SIDES])
{
	if (is_timed(totals))
		return true;
	return row->amounts[0].all.samples + row->amounts[1].all.samples >= DIFF_SAMPLES_MIN;
}

static struct spread measure(struct diff_row *row, size_t rounds)
{
	struct spread changes = { 0 };
	row->means[0] = row->means[1] = 0;
	for (size_t round = 0; round < rounds; round++) {
		for (enum side side = 0; side < SIDES; side++)
			row->means[side] += amount_in(&row->amounts[side], round) / (double)rounds;
		spread_add(&changes, amount_in(&row->amounts[SIDE_AFTER], round) -
					     amount_in(&row->amounts[SIDE_BEFORE], round));
	}
	row->change = (struct reading){ changes.mean, .coverage = 1, .reason = { "it is sampled" },
					.status = TALLY_ESTIMATED };
	return changes;
}

static enum diff_verdict verdict_of(const struct diff_row *row)
{
	if (row->change.low > 0)
		return row->amounts[SIDE_BEFORE].all.samples ? DIFF_MORE : DIFF_NEW;
	if (row->change.high < 0)
		return row->amounts[SIDE_AFTER].all.samples ? DIFF_LESS : DIFF_VANISHED;
	return DIFF_INCONCLUSIVE;
}

/* The rows share the risk equally (Bonferroni), but for those that could never show a change. */
size_t diff_judge(const struct maths *maths, struct diff_row *rows, size_t count,
		  const struct amounts totals[SIDES], size_t rounds, const char *gap)
{
	size_t judged = 0;
	for (size_t i = 0; i < count; i++)
		judged += !gap && has_enough_samples(&rows[i], totals);
	double tail = RISK / 2 / (double)MAX(judged, 1), normal = normal_quantile(maths, tail),
	       student = rounds > 1 ? student_quantile(maths, tail, (unsigned)rounds - 1) : 0;
	for (struct diff_row *row = rows; row < rows + count; row++) {
		struct spread changes = measure(row, rounds);
		row->verdict = DIFF_UNJUDGED;
		if (is_timed(totals))
			row->change.reason.cause = "waits vary from run to run";
		if (gap)
			reading_demote(&row->change, TALLY_PARTIAL, (struct reason){ gap });
		else if (!has_enough_samples(row, totals))
			row->change.reason.cause = "it has too few samples";
		if (gap || !has_enough_samples(row, totals))
			continue;
		/* A few rounds of small counts can agree by luck. */
		double margin =
			MAX(rounds > 1 ? student * spread_standard_error(&changes) : 0,
			    is_timed(totals) ? timing_margin(row, rounds, normal)
					     : sampling_margin(row, totals, rounds, normal));
		row->change.low = (double)changes.mean - margin;
		row->change.high = (double)changes.mean + margin;
		row->change.has_interval = true;
		row->verdict = verdict_of(row);
	}
	return judged;
}

static int by_interest(const void *a, const void *b)
{
	const struct diff_row *x = a, *y = b;
	const struct diff_spot *left = x->spots[0] ?: x->spots[1],
			       *right = y->spots[0] ?: y->spots[1];
	return ORDER_OF(diff_is_sure(y->verdict), diff_is_sure(x->verdict))
		       ?: ORDER_OF(fabsl(y->change.value), fabsl(x->change.value))
				  ?: strcmp(left->owner->key, right->owner->key)
					     ?: ORDER_OF(left->number, right->number);
}

static struct tally_error *add_rows(struct diff *diff, const struct owner *owner)
{
	enum side side = owner->module->side;
	VEC_EACH(each, &owner->spots) {
		const struct diff_spot *spot = *each;
		if (spot->partner && side == SIDE_AFTER)
			continue;
		struct diff_row row = { 0 };
		row.spots[side] = spot;
		row.spots[!side] = spot->partner;
		row.amounts[side] = spot->amounts;
		if (spot->partner)
			row.amounts[!side] = spot->partner->amounts;
		if (row.amounts[0].all.samples || row.amounts[1].all.samples)
			TRY_ALLOC(VEC_PUSH(&diff->arena, &diff->rows, row));
	}
	return NULL;
}

struct tally_error *diff_finish(struct diff *diff, const struct maths *maths, size_t rounds)
{
	TRY(diff_match(diff));
	VEC_EACH(owner, &diff->owners)
		TRY(add_rows(diff, *owner));
	struct diff_row total = { .amounts = { diff->totals[0], diff->totals[1] } };
	TRY_ALLOC(VEC_PUSH(&diff->arena, &diff->rows, total));
	diff->judged = diff_judge(maths, diff->rows.items, diff->rows.count, diff->totals, rounds,
				  diff->gap);
	diff->total = diff->rows.items[--diff->rows.count];
	VEC_SORT(&diff->rows, by_interest);
	return NULL;
}
