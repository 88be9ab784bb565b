/* Times the planner alone. Prints a line for each mix: nanoseconds, passes and their lower bound.
 */
#include <err.h>
#include <stdio.h>

#include "base/text.h"
#include "host/sched.h"
#include "problems.h"

enum {
	ROUNDS = 5,
};

static int ascending(const void *a, const void *b)
{
	return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

int main(int argc, char **argv)
{
	static const char *const names[MIXES] = { "server", "offcore", "pairs", "hybrid" };
	uint64_t events;
	if (argc != 2 || !text_to_u64(argv[1], 10, &events))
		errx(2, "usage: packing-bench EVENTS");
	for (enum mix mix = 0; mix < MIXES; mix++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct packing_problem problem = problem_of_mix(&arena, mix, events);
		struct packing packing;
		uint64_t times[ROUNDS];
		ARENA_NEW(&arena, packing.pass_of, events);
		for (size_t round = 0; round < ROUNDS; round++) {
			uint64_t start = host_now();
			if (!packing.pass_of || packing_solve(&problem, &packing))
				errx(1, "out of memory");
			times[round] = host_now() - start;
		}
		qsort(times, ROUNDS, sizeof(*times), ascending);
		printf("%s\t%llu\t%zu\t%zu\n", names[mix], (unsigned long long)times[ROUNDS / 2],
		       packing.passes, packing.lower_bound);
	}
	return 0;
}
