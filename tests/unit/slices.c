/* The estimator for rotated events, on seeded runs whose totals are known. */
#include "stats/slices.h"

#include <math.h>

#include "stats/random.h"
#include "unit.h"

enum {
	RUNS = 400,
	ROUNDS = 100,
};

/* Time is in slices of mean length. Work and count each have a rate of their own in a phase. */
struct program {
	double phase_length;
	double follows_work; /* the share of the count that is in proportion to the work */
	double per_turn;     /* what each turn adds to the count */
	int passes;
	bool anchored;
};

struct phases {
	uint64_t random;
	double left, work_rate, own_rate;
};

static void advance(struct phases *phases, const struct program *program, double time,
		    double *count, double *work)
{
	*count = program->per_turn;
	*work = 0;
	while (time > 0) {
		if (phases->left <= 0) {
			phases->left = program->phase_length * 2 * random_share(&phases->random);
			phases->work_rate = 1e6 * random_share(&phases->random);
			phases->own_rate = 1e6 * random_share(&phases->random);
		}
		double step = time < phases->left ? time : phases->left;
		*work += step * phases->work_rate;
		*count += step * (program->follows_work * phases->work_rate +
				  (1 - program->follows_work) * phases->own_rate);
		time -= step;
		phases->left -= step;
	}
}

struct score {
	double held, error, margin; /* a share of the runs; medians, as shares of the truth */
};

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static struct score score_of(struct program program)
{
	struct phases phases = { .random = 2027 };
	double errors[RUNS], margins[RUNS], held = 0;
	for (int run = 0; run < RUNS; run++) {
		struct slice_series series = { 0 };
		double truth = 0, count, work;
		for (int round = 0; round < ROUNDS; round++) {
			double time = 0.25 + 1.5 * random_share(&phases.random);
			for (int pass = 0; pass < program.passes; pass++) {
				advance(&phases, &program, time, &count, &work);
				truth += count;
				if (pass == run % program.passes)
					slices_add_own(&series, time, count,
						       program.anchored ? work : 0);
				else
					slices_add_other(&series, time,
							 program.anchored ? work : 0);
			}
		}
		struct slice_estimate estimate = slices_estimate(&series);
		errors[run] = fabs(estimate.total - truth) / truth;
		margins[run] = estimate.margin / truth;
		held += errors[run] <= margins[run];
	}
	qsort(errors, RUNS, sizeof(double), ascending);
	qsort(margins, RUNS, sizeof(double), ascending);
	return (struct score){ held / RUNS, errors[RUNS / 2], margins[RUNS / 2] };
}

TEST(intervals_hold_the_truth_and_are_not_idly_wide)
{
	static const double phase_lengths[] = { 0.1, 0.5, 2, 8, 30 };
	for (size_t i = 0; i < COUNT_OF(phase_lengths); i++) {
		for (int passes = 2; passes <= 5; passes += 3) {
			for (int anchored = 0; anchored < 2; anchored++) {
				struct score score = score_of((struct program){
					phase_lengths[i], 0.7, 0, passes, anchored });
				print_message("phases of %g, %d passes, anchor %d: held %.2f, "
					      "margin %.1f times the error\n",
					      phase_lengths[i], passes, anchored, score.held,
					      score.margin / score.error);
				assert_true(score.held >= 0.9);
				assert_true(score.margin < 5.5 * score.error);
			}
		}
	}
}

TEST(an_anchor_takes_away_the_error_that_it_explains)
{
	struct score by_time = score_of((struct program){ 2, 0.9, .passes = 2 });
	struct score by_work = score_of((struct program){ 2, 0.9, .passes = 2, .anchored = true });
	assert_true(by_work.error < by_time.error / 5);
}

TEST(an_anchor_that_explains_nothing_does_no_harm)
{
	struct score by_time = score_of((struct program){ 2, 0, .passes = 2 });
	struct score by_work = score_of((struct program){ 2, 0, .passes = 2, .anchored = true });
	assert_true(by_work.error < by_time.error * 1.1);
}

TEST(what_each_turn_adds_is_not_scaled_by_time)
{
	struct score score = score_of((struct program){ 2, 1, 2e5, 3, true });
	assert_true(score.error < 1e-9);
}

TEST(a_count_that_was_never_seen_may_still_be_above_zero)
{
	struct slice_series series = { 0 };
	for (int round = 0; round < ROUNDS; round++) {
		slices_add_own(&series, 1, 0, 0);
		slices_add_other(&series, 4, 0);
	}
	struct slice_estimate estimate = slices_estimate(&series);
	assert_near(estimate.total, 0, 0);
	assert_near(estimate.margin, 12, 1e-9);
}

TEST(a_single_slice_says_little)
{
	struct slice_series series = { 0 };
	slices_add_own(&series, 1, 1000, 0);
	slices_add_other(&series, 1, 0);
	struct slice_estimate estimate = slices_estimate(&series);
	assert_near(estimate.total, 2000, 1e-9);
	assert_true(estimate.margin > 1000);
}

/* As in a program that mostly sleeps: the few slices are all in the kernel, and a gap is not. */
TEST(few_slices_allow_for_what_the_anchor_saw_in_the_gaps)
{
	for (int slices = 2; slices < 8; slices++) {
		struct slice_series series = { 0 };
		double truth = 0;
		for (int i = 0; i < slices; i++) {
			double own = 2e4 + 3e4 * (i % 2), other = i == 1 ? 9e5 : 3e4;
			slices_add_own(&series, 1, own, 1e6 - own);
			slices_add_other(&series, 1, 1e6 - other);
			truth += own + other;
		}
		struct slice_estimate estimate = slices_estimate(&series);
		assert_near(estimate.total, truth, estimate.margin);
		assert_true(estimate.margin < 2 * truth);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_hold_the_truth_and_are_not_idly_wide),
		cmocka_unit_test(an_anchor_takes_away_the_error_that_it_explains),
		cmocka_unit_test(an_anchor_that_explains_nothing_does_no_harm),
		cmocka_unit_test(what_each_turn_adds_is_not_scaled_by_time),
		cmocka_unit_test(a_count_that_was_never_seen_may_still_be_above_zero),
		cmocka_unit_test(a_single_slice_says_little),
		cmocka_unit_test(few_slices_allow_for_what_the_anchor_saw_in_the_gaps),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
