#include "base/stats/slices.h"

#include <math.h>
#include <sys/param.h>

#include "base/stats/gaps.h"
#include "base/stats/recurrence.h"
#include "base/stats/spread.h"
#include "base/stats/steps.h"

enum {
	BLOCK_SLICES = 1024,
	BLOCK_ROUNDS = 16, /* at the least */
	/* With more passes, few phases outlast a round, and the work grows with their square. */
	MOST_PASSES_FOR_PHASES = 8,
	ROUNDS_IN_TERM = 2,
};

/* A refinement of so many standard errors is half believed. */
#define DOUBTFUL_REFINEMENT 3.0

/* A pass has missed the work if its share of that is so many times below its share of the time. */
#define MISSED_WORK_FACTOR 4.0
#define MOST_COUNTS_FOR_WORK 3.0 /* for an instruction or a cycle, of all but a few events */

/* One event, over blocks. */
struct slice_sums {
	double seen, filled;
	double refinement;	   /* what the knowledge of phases would add to that */
	double refinement_squares; /* of its terms, each from a few rounds */
	double variance, allowance;
	double doubt; /* Welch and Satterthwaite's: each variance squared, over its freedom */
	double seen_time, unseen_time;
	double seen_work, unseen_work;
	double blind_time; /* of blocks in which it had no slice */
};

static size_t sums_count(const struct slice_log *log)
{
	return log->layout.passes * log->widest;
}

struct tally_error *slices_start(struct slice_log *log, struct arena *arena,
				 struct slice_layout layout)
{
	*log = (struct slice_log){ arena, layout };
	for (size_t pass = 0; pass < layout.passes; pass++)
		log->widest = MAX(log->widest, layout.widths[pass]);
	TRY_ALLOC(ARENA_NEW(arena, log->settled, sums_count(log)));
	return NULL;
}

void slices_clear(struct slice_log *log)
{
	log->slices.count = log->counts.count = 0;
	memset(log->settled, 0, sums_count(log) * sizeof(*log->settled));
}

static void add_fill(struct slice_sums *sums, const struct gap_fill *fill, double unit)
{
	double variance = fill->variance * unit * unit;
	sums->filled += fill->total * unit;
	sums->allowance += fill->allowance * unit;
	sums->variance += variance;
	sums->doubt += variance * variance / MAX(fill->freedom, 1);
}

static void add_changes(const struct block *block, const struct block_pass *pass,
			const double *changes, size_t event, struct slice_sums *sums)
{
	size_t length = ROUNDS_IN_TERM * block->pass_count;
	for (size_t first = 0; first < block->count; first += length) {
		double term = 0;
		for (size_t slice = first; slice < MIN(first + length, block->count); slice++)
			term += changes[slice * pass->width + event] * block->slices[slice].time;
		term *= pass->units[event];
		sums->refinement += term;
		sums->refinement_squares += term * term;
	}
}

static struct tally_error *add_pass(const struct block *block, size_t number,
				    struct slice_sums *sums)
{
	const struct block_pass *pass = &block->passes[number];
	for (size_t event = 0; event < pass->width; event++) {
		sums[event].seen_time += pass->time;
		sums[event].unseen_time += block->time - pass->time;
		sums[event].seen_work += pass->work;
		sums[event].unseen_work += block->work - pass->work;
		sums[event].blind_time += pass->own.count ? 0 : block->time;
	}
	if (!pass->own.count)
		return NULL;

	AUTO(arena_free) struct arena scratch = { 0 };
	struct gaps gaps;
	struct refinement refinement;
	TRY(gaps_fill(block, number, &scratch, &gaps));
	for (size_t event = 0; event < pass->width; event++)
		add_fill(&sums[event], &gaps.fills[event], pass->units[event]);
	if (block->pass_count > MOST_PASSES_FOR_PHASES)
		return NULL;
	TRY(steps_refine(block, number, gaps.residuals, &scratch, &refinement));
	recurrence_refine(block, number, gaps.residuals, &refinement);
	for (size_t event = 0; event < pass->width; event++)
		add_changes(block, pass, refinement.changes, event, &sums[event]);
	return NULL;
}

/* Adds what the first @count slices of @log give to @sums. */
static struct tally_error *add_block(const struct slice_log *log, size_t count,
				     struct slice_sums *sums)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct block block;
	if (!count)
		return NULL;
	TRY(block_open(&block, &scratch, log, count));
	if (block.pass_count <= MOST_PASSES_FOR_PHASES) {
		TRY(steps_measure(&block));
		TRY(recurrence_find(&block));
	}
	for (size_t pass = 0; pass < log->layout.passes; pass++)
		TRY(add_pass(&block, pass, &sums[slices_place(log, pass, 0)]));
	for (size_t slice = 0; slice < count; slice++) {
		size_t pass = log->slices.items[slice].pass;
		for (size_t event = 0; event < log->layout.widths[pass]; event++)
			sums[slices_place(log, pass, event)].seen +=
				log->counts.items[slice * block.stride + block.anchors + event];
	}
	return NULL;
}

struct tally_error *slices_add(struct slice_log *log, struct slice slice, const double *counts)
{
	const struct slice_layout *layout = &log->layout;
	size_t stride = layout->anchors + log->widest,
	       block = MAX(BLOCK_SLICES, BLOCK_ROUNDS * layout->passes);
	if (slice.time <= 0)
		return NULL;
	/* Half a block is kept, so that the run's last is never a short one. */
	if (log->slices.count == block + block / 2) {
		TRY(add_block(log, block, log->settled));
		log->slices.count -= block;
		log->counts.count -= block * stride;
		memcpy(log->slices.items, &log->slices.items[block],
		       log->slices.count * sizeof(slice));
		memcpy(log->counts.items, &log->counts.items[block * stride],
		       log->counts.count * sizeof(*counts));
	}
	size_t given = layout->anchors + layout->widths[slice.pass];
	for (size_t i = 0; i < stride; i++)
		TRY_ALLOC(VEC_PUSH(log->arena, &log->counts, i < given ? counts[i] : 0));
	TRY_ALLOC(VEC_PUSH(log->arena, &log->slices, slice));
	return NULL;
}

/*
 * Interpolation errs only by chance, so the terms that mend it should go either way. Where they
 * add up to more than chance allows, it is they that are wrong.
 */
static double believed_refinement(const struct slice_sums *sums)
{
	if (sums->refinement_squares <= 0)
		return 0;
	double square = sums->refinement * sums->refinement / sums->refinement_squares /
			(DOUBTFUL_REFINEMENT * DOUBTFUL_REFINEMENT);
	return sums->refinement / (1 + square * square * square * square);
}

/* What an event may have come to in the gaps, if the work fell into those. */
static double count_in_missed_work(const struct slice_sums *sums)
{
	if (sums->unseen_work * sums->seen_time <=
	    MISSED_WORK_FACTOR * sums->seen_work * sums->unseen_time)
		return 0;
	double most_seen = sums->seen + 2 * sqrt(sums->seen) + 3;
	return MIN(2 * most_seen / (sums->seen_work + 1), MOST_COUNTS_FOR_WORK) * sums->unseen_work;
}

static struct slice_estimate conclude(const struct slice_sums *sums)
{
	struct slice_estimate estimate = { .seen = sums->seen,
					   .seen_time = sums->seen_time,
					   .unseen_time = sums->unseen_time };
	if (sums->seen_time <= 0)
		return estimate;
	double spread = sums->doubt > 0
				? student_975(sums->variance * sums->variance / sums->doubt) *
					  sqrt(sums->variance)
				: 0;
	/* With none seen, up to three could have been expected in the time that was watched. */
	double rare = 3 * sums->unseen_time / sums->seen_time;
	double refinement = believed_refinement(sums),
	       known = sums->seen + MAX(sums->filled + refinement, 0),
	       blind = known * sums->blind_time /
		       (sums->seen_time + sums->unseen_time - sums->blind_time);
	estimate.total = known + blind;
	/* A refinement that finds much to mend may also be wrong by much. */
	estimate.margin = sums->allowance + blind +
			  MAX(sqrt(spread * spread + refinement * refinement), rare);
	estimate.margin =
		MAX(estimate.margin, sums->seen + count_in_missed_work(sums) - estimate.total);
	return estimate;
}

struct tally_error *slices_estimate(const struct slice_log *log, struct arena *arena,
				    struct slice_estimate **estimates)
{
	struct slice_sums *sums;
	TRY_ALLOC(ARENA_NEW(arena, sums, sums_count(log)) &&
		  ARENA_NEW(arena, *estimates, sums_count(log)));
	memcpy(sums, log->settled, sums_count(log) * sizeof(*sums));
	TRY(add_block(log, log->slices.count, sums));
	for (size_t i = 0; i < sums_count(log); i++)
		(*estimates)[i] = conclude(&sums[i]);
	return NULL;
}
