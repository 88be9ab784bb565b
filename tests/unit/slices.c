/* The estimator for rotated events, on seeded runs whose totals are known. */
#include "base/stats/slices.h"

#include <math.h>
#include <sys/param.h>

#include "base/stats/random.h"
#include "unit.h"

enum {
	RUNS = 100,
	WIDTH = 6,
	MOST_PASSES = 5,
	EVENTS = WIDTH * MOST_PASSES,
	MOST_KINDS = 8,
};

static const size_t widths[MOST_PASSES] = { WIDTH, WIDTH, WIDTH, WIDTH, WIDTH };

/* Time is in slices of mean length. The work and each event have a rate of their own in a phase. */
struct program {
	double phase_length;
	double follows_work; /* the share of each count that is in proportion to the work */
	size_t passes, anchors;
	size_t kinds;	     /* of phase, which come again; 0 if each is new */
	double burst_length; /* of one more kind, after each phase, with 50 times the rates */
	size_t rounds;	     /* 100 if 0 */
};

struct rates {
	double work, events[EVENTS];
};

struct phases {
	uint64_t random;
	double left;
	bool bursting;
	struct rates now, kinds[MOST_KINDS], burst;
};

static struct rates draw_rates(uint64_t *random, const struct program *program, double most)
{
	struct rates rates = { 1e6 * random_share(random) };
	for (size_t i = 0; i < EVENTS; i++)
		rates.events[i] = program->follows_work * rates.work +
				  (1 - program->follows_work) * most * random_share(random);
	return rates;
}

static void next_phase(struct phases *phases, const struct program *program)
{
	uint64_t *random = &phases->random;
	phases->bursting = program->burst_length > 0 && !phases->bursting;
	phases->left = phases->bursting ? program->burst_length
					: program->phase_length * 2 * random_share(random);
	phases->now = phases->bursting ? phases->burst
		      : program->kinds ? phases->kinds[random_below(random, program->kinds)]
				       : draw_rates(random, program, 1e6);
}

static struct rates advance(struct phases *phases, const struct program *program, double time)
{
	struct rates counts = { 0 };
	while (time > 0) {
		if (phases->left <= 0)
			next_phase(phases, program);
		double step = MIN(time, phases->left);
		counts.work += step * phases->now.work;
		for (size_t i = 0; i < EVENTS; i++)
			counts.events[i] += step * phases->now.events[i];
		time -= step;
		phases->left -= step;
	}
	return counts;
}

static void add(struct slice_log *log, size_t pass, double time, const struct rates *counts)
{
	double row[1 + WIDTH] = { counts->work };
	memcpy(&row[log->layout.anchors], &counts->events[pass * WIDTH], WIDTH * sizeof(*row));
	assert_null(slices_add(log, (struct slice){ time, pass }, row));
}

static struct slice_log new_log(struct arena *arena, size_t passes, size_t anchors)
{
	struct slice_log log;
	assert_null(slices_start(&log, arena, (struct slice_layout){ passes, anchors, widths }));
	return log;
}

static struct slice_estimate *estimates_of(const struct slice_log *log)
{
	struct slice_estimate *estimates;
	assert_null(slices_estimate(log, log->arena, &estimates));
	return estimates;
}

static double scaled_plainly(const struct slice_estimate *estimate)
{
	return estimate->seen * (1 + estimate->unseen_time / estimate->seen_time);
}

/* `held` is a share of the estimates. The others are medians, as shares of the truth. */
struct score {
	double held, error, margin;
	double plain_error; /* of scaling each count by time */
	size_t slices_kept;
};

static int ascending(const void *a, const void *b)
{
	return ORDER_OF(*(const double *)a, *(const double *)b);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
	return values[count / 2];
}

static struct score score_of(struct program program)
{
	static double errors[RUNS * EVENTS], margins[RUNS * EVENTS], plain_errors[RUNS * EVENTS];
	struct phases phases = { .random = 2027 };
	struct score score = { 0 };
	size_t count = 0, rounds = program.rounds ?: 100;
	for (size_t run = 0; run < (rounds > 100 ? RUNS / 4 : RUNS); run++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct slice_log log = new_log(&arena, program.passes, program.anchors);
		double truths[EVENTS] = { 0 };
		for (size_t kind = 0; kind < program.kinds; kind++)
			phases.kinds[kind] = draw_rates(&phases.random, &program, 1e6);
		phases.burst = draw_rates(&phases.random, &program, 5e7);
		phases.left = 0;
		for (size_t round = 0; round < rounds; round++) {
			double time = 0.7 + 0.6 * random_share(&phases.random);
			for (size_t pass = 0; pass < program.passes; pass++) {
				struct rates counts = advance(&phases, &program, time);
				add(&log, pass, time, &counts);
				for (size_t i = 0; i < EVENTS; i++)
					truths[i] += counts.events[i];
			}
		}
		const struct slice_estimate *estimate = estimates_of(&log);
		for (size_t i = 0; i < program.passes * WIDTH; i++, estimate++, count++) {
			errors[count] = fabs(estimate->total / truths[i] - 1);
			plain_errors[count] = fabs(scaled_plainly(estimate) / truths[i] - 1);
			margins[count] = estimate->margin / truths[i];
			score.held += errors[count] <= margins[count];
		}
		score.slices_kept = log.slices.capacity;
	}
	score.held /= (double)count;
	score.error = median(errors, count);
	score.margin = median(margins, count);
	score.plain_error = median(plain_errors, count);
	print_message(
		"phases of %g, %zu passes, %zu anchors: held %.2f; error %.3f%%, plainly %.3f%%; "
		"margin %.3f%%\n",
		program.phase_length, program.passes, program.anchors, score.held,
		100 * score.error, 100 * score.plain_error, 100 * score.margin);
	return score;
}

TEST(intervals_hold_the_truth_and_no_correction_does_harm)
{
	static const double phase_lengths[] = { 0.1, 0.5, 2, 8, 30 };
	for (size_t i = 0; i < COUNT_OF(phase_lengths); i++) {
		for (size_t passes = 2; passes <= 5; passes += 3) {
			for (size_t anchors = 0; anchors < 2; anchors++) {
				struct score score = score_of(
					(struct program){ phase_lengths[i], 0.5, passes, anchors });
				assert_true(score.held >= 0.93);
				assert_true(score.error < 1.1 * score.plain_error);
				assert_true(score.margin < 7 * score.plain_error);
			}
		}
	}
}

TEST(an_anchor_takes_away_the_error_that_it_explains)
{
	struct score score = score_of((struct program){ 2, 0.9, 2, .anchors = 1 });
	assert_true(score.error < score.plain_error / 3);
}

TEST(even_a_few_changes_teach_how_an_event_follows_the_anchor)
{
	struct score score = score_of((struct program){ 60, 1, 2, .anchors = 1 });
	assert_true(score.error < score.plain_error / 20 && score.margin < score.plain_error);
}

TEST(an_anchor_that_explains_nothing_does_no_harm)
{
	struct score by_time = score_of((struct program){ 2, 0, .passes = 2 });
	struct score by_work = score_of((struct program){ 2, 0, .passes = 2, .anchors = 1 });
	assert_true(by_work.error < by_time.error * 1.1);
}

TEST(the_other_passes_show_where_a_phase_has_ended)
{
	struct score score = score_of((struct program){ 8, 0, .passes = 2 });
	assert_true(score.error < score.plain_error * 0.6);
}

TEST(phases_that_come_again_are_recognised)
{
	struct score score = score_of((struct program){ 3, 0, 2, .anchors = 1, .kinds = 5 });
	assert_true(score.error < score.plain_error / 10);
	assert_true(score.held >= 0.93);
}

/*
 * No pass ever sees a burst by itself, so to take slices for known phases would leave bursts out.
 */
TEST(a_long_run_with_bursts_has_no_bias_and_takes_no_more_memory)
{
	struct score score = score_of(
		(struct program){ 8, 0, 2, 1, .kinds = 3, .burst_length = 0.05, .rounds = 8000 });
	assert_true(score.held >= 0.93);
	assert_true(score.error < 1.3 * score.plain_error);
	assert_true(score.slices_kept <= 2048);
}

/* The loop's slices differ by timer ticks, and the program's start is like none of them. */
TEST(an_odd_start_gives_a_steady_loop_no_correction)
{
	double worst = 0, plain_worst = 0;
	for (uint64_t seed = 0; seed < RUNS; seed++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct slice_log log = new_log(&arena, 3, 1);
		uint64_t random = seed;
		double truth = 0;
		for (size_t slice = 0; slice < 54; slice++) {
			double time = 0.1 + 0.025 * (double)slice,
			       kernel = 0.004 * (double)random_below(&random, 2);
			if (slice < 5)
				kernel = time * random_share(&random);
			struct rates counts = { time * 1e6 - kernel * 1e6 * random_share(&random),
						{ (time - kernel) * 5e5 + kernel * 2e5 } };
			add(&log, (slice + seed) % 3, time, &counts);
			truth += counts.events[0];
		}
		struct slice_estimate estimate = *estimates_of(&log);
		worst = MAX(worst, fabs(estimate.total / truth - 1));
		plain_worst = MAX(plain_worst, fabs(scaled_plainly(&estimate) / truth - 1));
	}
	print_message("worst %g, plainly %g\n", worst, plain_worst);
	assert_true(worst < 1.2 * plain_worst);
}

TEST(a_count_that_was_never_seen_may_still_be_above_zero)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct slice_log log = new_log(&arena, 2, 0);
	for (int round = 0; round < 100; round++) {
		add(&log, 0, 1, &(struct rates){ 0 });
		add(&log, 1, 4, &(struct rates){ 0 });
	}
	assert_near(estimates_of(&log)->total, 0, 0);
	assert_near(estimates_of(&log)->margin, 12, 1e-9);
}

TEST(a_single_slice_says_little_and_none_says_nothing)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct slice_log log = new_log(&arena, 3, 0);
	add(&log, 0, 1, &(struct rates){ .events = { 1000 } });
	add(&log, 1, 1, &(struct rates){ 0 });
	const struct slice_estimate *estimates = estimates_of(&log);
	assert_near(estimates->total, 2000, 1e-9);
	assert_true(estimates->margin > 1000);
	assert_near(estimates[slices_place(&log, 2, 0)].seen_time, 0, 0);
	assert_near(estimates[slices_place(&log, 2, 0)].unseen_time, 2, 0);
}

/* As when a holder takes the counters that the pass needs. */
TEST(a_long_time_without_a_slice_is_all_in_the_margin)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct slice_log log = new_log(&arena, 2, 0);
	for (size_t slice = 0; slice < 4096; slice++)
		add(&log, slice < 1024 ? slice % 2 : 1, 1, &(struct rates){ .events = { 1000 } });
	assert_near(estimates_of(&log)->total, 4096e3, 1);
	assert_true(estimates_of(&log)->margin >= 3072e3);
}

/* As in a program that mostly sleeps: the pass's slices are all in the kernel, and a gap is not. */
TEST(the_margin_allows_for_what_only_the_anchor_saw)
{
	for (int slices = 2; slices < 20; slices++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct slice_log log = new_log(&arena, 2, 1);
		double truth = 0;
		for (int i = 0; i < slices; i++) {
			double own = 2e4 + 3e4 * (i % 2), other = i == 1 ? 9e5 : 3e4;
			add(&log, 0, 1, &(struct rates){ 1e6 - own, { own } });
			add(&log, 1, 1, &(struct rates){ 1e6 - other });
			truth += own + other;
		}
		struct slice_estimate estimate = *estimates_of(&log);
		assert_near(estimate.total, truth, estimate.margin);
		assert_true(estimate.margin < 2 * truth);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_hold_the_truth_and_no_correction_does_harm),
		cmocka_unit_test(an_anchor_takes_away_the_error_that_it_explains),
		cmocka_unit_test(even_a_few_changes_teach_how_an_event_follows_the_anchor),
		cmocka_unit_test(an_anchor_that_explains_nothing_does_no_harm),
		cmocka_unit_test(the_other_passes_show_where_a_phase_has_ended),
		cmocka_unit_test(phases_that_come_again_are_recognised),
		cmocka_unit_test(a_long_run_with_bursts_has_no_bias_and_takes_no_more_memory),
		cmocka_unit_test(an_odd_start_gives_a_steady_loop_no_correction),
		cmocka_unit_test(a_count_that_was_never_seen_may_still_be_above_zero),
		cmocka_unit_test(a_single_slice_says_little_and_none_says_nothing),
		cmocka_unit_test(a_long_time_without_a_slice_is_all_in_the_margin),
		cmocka_unit_test(the_margin_allows_for_what_only_the_anchor_saw),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
