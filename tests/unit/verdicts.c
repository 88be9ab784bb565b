/* Verdicts on made-up measurements, whose truth is known. Every simulation is seeded. */
#include <stdio.h>
#include <stdlib.h>

#include "base/stats/random.h"
#include "base/stats/spread.h"
#include "tools/bench/verdict.h"
#include "unit.h"

#define DEVIATION 0.1 /* of a run: wide enough that the margin decides nothing */

enum noise {
	NORMAL,
	DRIFT,
	HEAVY_TAILS,
	BURSTS,
	SMALL_COUNTS,
	TWO_VALUES,
	NOISES
};
static const char *const noise_names[NOISES] = { "normal", "drift",	   "heavy tails",
						 "bursts", "small counts", "two values" };

struct world {
	enum noise noise;
	size_t commands, metrics, rounds;
	bool sequential;
	double change; /* of every command but the first, in percent */
	double gate;   /* on the first metric, unless it is 0 */

	uint64_t random;
	size_t runs;
	bool in_burst;
};

struct trial_run {
	struct trials trials;
	comparison_vec comparisons;
};

static void trial_run_free(struct trial_run *run)
{
	trials_free(&run->trials);
}

/* Marsaglia's polar method. */
static double normal(uint64_t *random)
{
	for (;;) {
		double x = 2 * random_share(random) - 1, y = 2 * random_share(random) - 1;
		double square = x * x + y * y;
		if (square > 0 && square < 1)
			return x * sqrt(-2 * log(square) / square);
	}
}

static double measure(struct world *world)
{
	double usual = 1e6 * (1 + DEVIATION * normal(&world->random));
	switch (world->noise) {
	case DRIFT:
		return usual * (1 + 0.02 * (double)world->runs);
	case HEAVY_TAILS:
		return usual / (1 - random_share(&world->random));
	case BURSTS:
		return usual * (world->in_burst ? 3 : 1);
	case SMALL_COUNTS:
		return (double)random_below(&world->random, 4);
	case TWO_VALUES:
		return random_below(&world->random, 2) ? 1e6 : 1.1e6;
	default:
		return usual;
	}
}

static void start(struct trials *trials, const struct world *world)
{
	bool counts = world->noise >= SMALL_COUNTS;
	for (size_t i = 0; i < world->metrics; i++)
		assert_true(VEC_PUSH(&trials->arena, &trials->metrics,
				     (struct measure){
					     .kind = counts ? METRIC_REPEATABLE : METRIC_TIME,
					     .resolution = 1,
					     .margin = counts ? 0.05 : 2,
					     .gate = world->gate,
					     .gated = world->gate && !i,
				     }));
	for (size_t i = 0; i < world->commands; i++)
		assert_true(VEC_PUSH(&trials->arena, &trials->contenders, (struct contender){ 0 }));
}

static void add_round(struct trials *trials, struct world *world)
{
	struct trial *round;
	size_t order[8] = { 0 };
	REQUIRE(ARENA_NEW(&trials->arena, round, world->commands), "no memory");
	for (size_t i = 0; i < world->commands; i++) {
		size_t other = random_below(&world->random, i + 1);
		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < world->commands; i++, world->runs++) {
		struct trial *trial = &round[order[i]];
		REQUIRE(ARENA_NEW(&trials->arena, trial->values, world->metrics), "no memory");
		world->in_burst ^= random_share(&world->random) < (world->in_burst ? 0.2 : 0.05);
		for (size_t metric = 0; metric < world->metrics; metric++)
			trial->values[metric] =
				measure(world) * (order[i] ? 1 + world->change / 100 : 1);
	}
	assert_true(VEC_PUSH(&trials->arena, &trials->rounds, round));
}

/* The looks of contest.c. */
static void compete(struct world *world, struct trial_run *run)
{
	struct trials *trials = &run->trials;
	struct looks looks = { .next = world->sequential ? 0 : world->rounds };
	double share = 0;
	world->runs = 0;
	start(trials, world);
	while (!share) {
		add_round(trials, world);
		if (trials->rounds.count == world->rounds)
			share = looks_left(&looks);
		else
			assert_succeeds(verdicts_look(trials, NULL, &looks, &share));
	}
	assert_succeeds(verdicts_find(trials, NULL, share, &trials->arena, &run->comparisons));
}

/* In percent of the contests. */
struct rates {
	double alarms;		      /* any better or worse at all */
	double misses;		      /* any interval without the truth */
	double worse, failed, passed; /* of the first comparison */
	double t_test;		      /* a paired one at 5% finds it worse, given all the rounds */
	double rounds;		      /* their mean number */
};

static bool t_test_finds_worse(struct world *world, struct trials *trials)
{
	struct spread spread = { 0 };
	while (trials->rounds.count < world->rounds)
		add_round(trials, world);
	VEC_EACH(round, &trials->rounds)
		spread_add(&spread, (*round)[1].values[0] - (*round)[0].values[0]);
	return spread.mean > spread_margin(&spread);
}

static struct rates simulate(struct world world, int contests)
{
	struct rates rates = { 0 };
	double one = 100.0 / contests;
	world.random = 1;
	for (int i = 0; i < contests; i++) {
		AUTO(trial_run_free) struct trial_run run = { 0 };
		bool alarm = false, miss = false;
		compete(&world, &run);
		VEC_EACH(comparison, &run.comparisons) {
			alarm |= comparison->verdict >= VERDICT_BETTER;
			miss |= comparison->low > world.change || comparison->high < world.change;
		}
		rates.alarms += one * alarm;
		rates.misses += one * miss;
		rates.worse += one * (run.comparisons.items[0].verdict == VERDICT_WORSE);
		rates.failed += one * (run.comparisons.items[0].gate == GATE_FAILED);
		rates.passed += one * (run.comparisons.items[0].gate == GATE_PASSED);
		rates.rounds += (double)run.trials.rounds.count / contests;
		rates.t_test += one * t_test_finds_worse(&world, &run.trials);
	}
	return rates;
}

/*
 * The method spends nearly all of its 5%, so one simulation may exceed that by chance: each gets
 * two standard errors, and their mean none.
 */
static void check_equal_commands(bool sequential)
{
	static const struct world shapes[] = { { .commands = 2, .metrics = 1, .rounds = 30 },
					       { .commands = 2, .metrics = 7, .rounds = 6 },
					       { .commands = 4, .metrics = 4, .rounds = 20 } };
	for (enum noise noise = 0; noise < NOISES; noise++) {
		struct spread all = { 0 };
		for (size_t i = 0; i < COUNT_OF(shapes); i++) {
			struct world world = shapes[i];
			world.noise = noise;
			world.sequential = sequential;
			double alarms = simulate(world, 2000).alarms;
			print_message("# %s, %zu commands, %zu metrics: %.1f%% false alarms\n",
				      noise_names[noise], world.commands, world.metrics, alarms);
			assert_true(alarms <= 6);
			spread_add(&all, alarms);
		}
		assert_true(all.mean <= 5);
	}
}

TEST(equal_commands_rarely_differ_in_fixed_rounds)
{
	check_equal_commands(false);
}

TEST(equal_commands_rarely_differ_with_early_stopping)
{
	check_equal_commands(true);
}

TEST(a_count_with_two_values_fools_no_number_of_rounds)
{
	static const struct world shapes[] = { { TWO_VALUES, .commands = 2, .metrics = 1 },
					       { TWO_VALUES, .commands = 2, .metrics = 7 },
					       { TWO_VALUES, .commands = 4, .metrics = 4 } };
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		struct world world = shapes[i];
		for (world.rounds = 2; world.rounds < 8; world.rounds++) {
			double alarms = simulate(world, 4000).alarms;
			print_message(
				"# %zu commands, %zu metrics, %zu rounds: %.1f%% false alarms\n",
				world.commands, world.metrics, world.rounds, alarms);
			assert_true(alarms <= 5.7); /* 5%, and two standard errors */
		}
	}
}

/* All counts of a command are its entry of @values, in every round. */
static void add_steady_rounds(struct trials *trials, struct world *world, size_t rounds,
			      const double *values)
{
	while (rounds--) {
		add_round(trials, world);
		for (size_t i = 0; i < world->commands; i++)
			for (size_t metric = 0; metric < world->metrics; metric++)
				(*VEC_LAST(&trials->rounds))[i].values[metric] = values[i];
	}
}

TEST(a_baseline_shows_no_change_that_two_values_could_feign)
{
	struct world world = { SMALL_COUNTS, 1, 1, .gate = 1 };
	for (size_t rounds = 2; rounds <= 3; rounds++) {
		AUTO(trial_run_free) struct trial_run before = { 0 };
		AUTO(trial_run_free) struct trial_run after = { 0 };
		start(&before.trials, &world);
		start(&after.trials, &world);
		add_steady_rounds(&before.trials, &world, rounds, (double[]){ 1e6 });
		add_steady_rounds(&after.trials, &world, rounds, (double[]){ 2e6 });
		struct baseline baseline = { &before.trials, (size_t[]){ 0 }, (size_t[]){ 0 } };
		assert_succeeds(verdicts_find(&after.trials, &baseline, 1, &after.trials.arena,
					      &after.comparisons));
		/* By chance, that is 1 case of 8, and 1 of 32. */
		assert_int_equal(after.comparisons.items[0].gate,
				 rounds == 2 ? GATE_OPEN : GATE_FAILED);
	}
}

TEST(rounds_go_on_until_every_steady_count_has_its_verdict)
{
	AUTO(trial_run_free) struct trial_run run = { 0 };
	struct world world = { SMALL_COUNTS, 2, 7 };
	struct looks looks = { 0 };
	double share = 0;
	start(&run.trials, &world);
	while (!share && run.trials.rounds.count < 100) {
		add_steady_rounds(&run.trials, &world, 1, (double[]){ 1e6, 2e6 });
		assert_succeeds(verdicts_look(&run.trials, NULL, &looks, &share));
	}
	assert_int_equal(run.trials.rounds.count, 6);
	assert_succeeds(
		verdicts_find(&run.trials, NULL, share, &run.trials.arena, &run.comparisons));
	VEC_EACH(comparison, &run.comparisons)
		assert_int_equal(comparison->verdict, VERDICT_WORSE);
}

TEST(many_looks_do_not_add_false_alarms)
{
	struct rates rates = simulate((struct world){ BURSTS, 2, 1, 300, true }, 1000);
	print_message("# up to 300 rounds: %.1f%% false alarms\n", rates.alarms);
	assert_true(rates.alarms <= 5);
}

/* With the seven metrics of a default run, which all take some of the risk. */
TEST(power_is_within_ten_points_of_a_paired_t_test)
{
	static const struct {
		size_t rounds;
		double change;
	} cases[] = { { 10, 11 }, { 30, 4 }, { 30, 6 }, { 30, 9 }, { 100, 3 } };
	for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
		struct world world = {
			NORMAL, 2, 7, cases[i / 2].rounds, i % 2, cases[i / 2].change
		};
		struct rates rates = simulate(world, 1000);
		print_message("# %g%% in %s%zu rounds: %.1f%%, t-test %.1f%%\n", world.change,
			      world.sequential ? "up to " : "", world.rounds, rates.worse,
			      rates.t_test);
		assert_true(rates.worse >= rates.t_test - 10);
	}
}

TEST(outliers_cost_less_power_than_they_cost_a_t_test)
{
	struct rates rates = simulate((struct world){ HEAVY_TAILS, 2, 1, 60, false, 60 }, 300);
	print_message("# heavy tails: %.1f%%, t-test %.1f%%\n", rates.worse, rates.t_test);
	assert_true(rates.worse >= rates.t_test + 20);
}

TEST(intervals_cover_a_true_change_all_at_once)
{
	for (int i = 0; i < 2 * SMALL_COUNTS; i++) {
		struct rates rates = simulate((struct world){ i / 2, 3, 2, 25, i % 2, 10 }, 1000);
		print_message("# %s: %.1f%% miss\n", noise_names[i / 2], rates.misses);
		assert_true(rates.misses <= 6);
	}
}

TEST(a_change_right_at_the_gate_rarely_fails_or_passes_it)
{
	struct rates rates = simulate((struct world){ NORMAL, 2, 2, 50, true, 5, 5 }, 1000);
	assert_true(rates.failed + rates.passed <= 5);
	assert_true(simulate((struct world){ NORMAL, 2, 2, 50, true, 20, 5 }, 100).failed > 95);
	assert_true(simulate((struct world){ NORMAL, 2, 2, 50, true, -5, 5 }, 100).passed > 95);
}

TEST(a_clear_change_stops_early)
{
	struct rates rates = simulate((struct world){ NORMAL, 2, 7, 1000, true, 30 }, 100);
	assert_true(rates.worse > 99 && rates.rounds < 15);
}

static double drift_rate(enum noise noise)
{
	struct world world = { noise, 1, 1, 60, .random = 1 };
	int found = 0;
	for (int i = 0; i < 500; i++) {
		AUTO(trial_run_free) struct trial_run run = { 0 };
		struct summary summary;
		compete(&world, &run);
		assert_succeeds(summary_of(&run.trials, 0, 0, &summary));
		found += noise == DRIFT ? summary.drift > 50 && summary.drift < 90
					: summary.drift != 0;
	}
	return found / 5.0;
}

TEST(drift_is_found_and_not_invented)
{
	assert_true(drift_rate(DRIFT) > 99);
	assert_true(drift_rate(NORMAL) < 1);
	assert_true(drift_rate(HEAVY_TAILS) < 1);
	assert_true(drift_rate(SMALL_COUNTS) < 1);
}

/* Two commands whose one count never varies, with a gate of 1%. Gives the rounds that it took. */
static size_t compare_constants(double a, double b, struct comparison *comparison)
{
	AUTO(trial_run_free) struct trial_run run = { 0 };
	struct trials *trials = &run.trials;
	struct world world = { SMALL_COUNTS, 2, 1, .gate = 1 };
	struct looks looks = { 0 };
	double share = 0;
	start(trials, &world);
	while (!share) {
		assert_true(trials->rounds.count < 100);
		add_round(trials, &world);
		(*VEC_LAST(&trials->rounds))[0].values[0] = a;
		(*VEC_LAST(&trials->rounds))[1].values[0] = b;
		assert_succeeds(verdicts_look(trials, NULL, &looks, &share));
	}
	assert_succeeds(verdicts_find(trials, NULL, share, &trials->arena, &run.comparisons));
	*comparison = run.comparisons.items[0];
	return trials->rounds.count;
}

TEST(a_steady_count_is_decided_within_five_rounds)
{
	struct comparison found;
	assert_true(compare_constants(1e6, 1.001e6, &found) <= 5);
	assert_true(found.verdict == VERDICT_WORSE && found.gate == GATE_PASSED);
	assert_near(found.change, 0.1, 1e-9);
	assert_near(found.difference, 1000, 1e-3);
	assert_true(compare_constants(1e6, 1.0001e6, &found) <= 5);
	assert_int_equal(found.verdict, VERDICT_EQUIVALENT);
}

TEST(a_change_of_exactly_the_gate_passes_it)
{
	for (int base = 100; base <= 3000; base += 100) {
		struct comparison found;
		compare_constants(base, base + base / 100.0, &found);
		assert_int_equal(found.gate, GATE_PASSED);
	}
}

TEST(a_zero_reference_has_a_verdict_and_no_percentage)
{
	struct comparison found;
	compare_constants(0, 50, &found);
	assert_true(found.verdict == VERDICT_WORSE && found.gate == GATE_FAILED);
	assert_true(isnan(found.change) && isnan(found.low) && isnan(found.high));
	assert_near(found.difference, 50, 0);
	compare_constants(0, 0, &found);
	assert_true(found.verdict == VERDICT_EQUIVALENT && found.gate == GATE_PASSED);
	compare_constants(50, 0, &found);
	assert_int_equal(found.verdict, VERDICT_BETTER);
	assert_near(found.change, -100, 0);
}

TEST(the_looks_never_spend_the_last_one_s_share)
{
	struct looks looks = { .next = 4 };
	double spent = 0;
	for (size_t rounds = 1; rounds <= 1000000; rounds++)
		spent += looks_take(&looks, rounds);
	assert_near(spent + looks_left(&looks), 1, 1e-12);
	assert_true(looks_left(&looks) > 0.75);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_commands_rarely_differ_in_fixed_rounds),
		cmocka_unit_test(equal_commands_rarely_differ_with_early_stopping),
		cmocka_unit_test(a_count_with_two_values_fools_no_number_of_rounds),
		cmocka_unit_test(a_baseline_shows_no_change_that_two_values_could_feign),
		cmocka_unit_test(rounds_go_on_until_every_steady_count_has_its_verdict),
		cmocka_unit_test(many_looks_do_not_add_false_alarms),
		cmocka_unit_test(power_is_within_ten_points_of_a_paired_t_test),
		cmocka_unit_test(outliers_cost_less_power_than_they_cost_a_t_test),
		cmocka_unit_test(intervals_cover_a_true_change_all_at_once),
		cmocka_unit_test(a_change_right_at_the_gate_rarely_fails_or_passes_it),
		cmocka_unit_test(a_clear_change_stops_early),
		cmocka_unit_test(drift_is_found_and_not_invented),
		cmocka_unit_test(a_steady_count_is_decided_within_five_rounds),
		cmocka_unit_test(a_change_of_exactly_the_gate_passes_it),
		cmocka_unit_test(a_zero_reference_has_a_verdict_and_no_percentage),
		cmocka_unit_test(the_looks_never_spend_the_last_one_s_share),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
