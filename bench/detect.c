/*
 * detect <PAIRS: how many rounds it takes to find, 9 times in 10, that B is worse than A.
 *
 * Reads a line "A B" for each round of a long series, and tries stretches of it that grow, so that
 * bursts of noise stay as they came. Prints the rounds for a paired t-test, for bench with fixed
 * rounds, and the mean that bench uses when it stops early; 0 where the series is too short.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/stats/spread.h"
#include "tools/bench/verdict.h"

enum {
	STRETCHES = 200,
	ROUNDS_MAX = 100000,
};

/* Whether it finds B worse. It may leave fewer rounds in @stretch, if it used no more. */
typedef bool method(struct trials *stretch);

static void check(struct tally_error *error)
{
	if (error)
		errx(1, "%s", error->cause);
}

static bool t_test(struct trials *stretch)
{
	struct spread spread = { 0 };
	VEC_EACH(round, &stretch->rounds)
		spread_add(&spread, (*round)[1].values[0] - (*round)[0].values[0]);
	return spread.mean > spread_margin(&spread);
}

static bool is_worse(const struct trials *stretch, double share)
{
	AUTO(arena_free) struct arena arena = { 0 };
	comparison_vec found = { 0 };
	check(verdicts_find(stretch, NULL, share, &arena, &found));
	return found.items[0].verdict == VERDICT_WORSE;
}

static bool fixed(struct trials *stretch)
{
	return is_worse(stretch, 1);
}

static bool sequential(struct trials *stretch)
{
	struct looks looks = { 0 };
	size_t most = stretch->rounds.count;
	for (stretch->rounds.count = 1; stretch->rounds.count < most; stretch->rounds.count++) {
		double share;
		check(verdicts_look(stretch, NULL, &looks, &share));
		if (share)
			return is_worse(stretch, share);
	}
	return is_worse(stretch, looks_left(&looks));
}

static double rounds_needed(const struct trials *series, method *finds)
{
	for (size_t rounds = 2; rounds <= series->rounds.count / 3; rounds += 1 + rounds / 16) {
		size_t found = 0, used = 0;
		for (size_t i = 0; i < STRETCHES; i++) {
			struct trials stretch = *series;
			stretch.rounds.items += (series->rounds.count - rounds) * i / STRETCHES;
			stretch.rounds.count = rounds;
			found += finds(&stretch);
			used += stretch.rounds.count;
		}
		if (found * 10 >= (size_t)STRETCHES * 9)
			return (double)used / STRETCHES;
	}
	return 0;
}

int main(void)
{
	static double values[ROUNDS_MAX][2][2];
	static struct trial trials[ROUNDS_MAX][2], *rounds[ROUNDS_MAX];
	/* The second metric stands for the others of a real run, which take a part of the risk. */
	struct measure metrics[2] = { { .kind = METRIC_TIME, .resolution = 1000, .margin = 2 } };
	struct contender contenders[2] = { 0 };
	struct trials series = { .metrics = { .items = metrics, .count = 2 },
				 .contenders = { .items = contenders, .count = 2 },
				 .rounds.items = rounds };
	char line[80];
	for (size_t i = 0; i < ROUNDS_MAX && fgets(line, sizeof(line), stdin); i++) {
		char *at = line;
		for (size_t side = 0; side < 2; side++) {
			values[i][side][0] = strtod(at, &at);
			trials[i][side].values = values[i][side];
		}
		rounds[series.rounds.count++] = trials[i];
	}
	printf("%.0f %.0f %.0f\n", rounds_needed(&series, t_test), rounds_needed(&series, fixed),
	       rounds_needed(&series, sequential));
	return 0;
}
