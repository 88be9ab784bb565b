/* How often a loop goes round, and how long that takes, from stacks that see a little of it. */
#pragma once

#include "sample/branches/branches.h"

/* A loop, as far as stacks need to know it. Addresses are the module's own. */
struct circuit {
	uint32_t function;
	uint64_t header;
	uint64_t start, end; /* around all of it */
	/* For a loop with gaps; otherwise NULL. */
	bool (*holds)(const void *loop, uint64_t address);
	const void *loop;
	uint64_t taken; /* its backward branches, if circuits_find() found it */
};

typedef VEC(struct circuit) circuit_vec;

/*
 * The loops of code whose bytes are not at hand, the most taken first: backward branches that are
 * taken twice in a row, with control between the branch and its target or in calls from there.
 */
FALLIBLE circuits_find(struct sample_sums *sums, const struct branch_history *history,
		       struct arena *arena, circuit_vec *circuits);

/* Whether @target may be the instruction after a call at @call. */
static inline bool may_return_to(uint64_t call, uint64_t target)
{
	return target - call >= 2 && target - call <= 7;
}

enum trip_basis {
	BASIS_NONE,
	BASIS_CONSTANT, /* all visits that were seen whole are equally long, and none is longer */
	BASIS_AGE,	/* the share of its samples that fall in the first iterations */
	BASIS_RATIO,	/* repeats against entries and exits */
	BASIS_BOUND,	/* too few entries and exits were seen */
};

struct trips {
	struct reading count; /* iterations a visit, on average */
	enum trip_basis basis;
	uint64_t stacks;		/* that show the loop */
	uint64_t whole_visits, longest; /* the latter in iterations, whole or not */
	struct reading cycles;		/* an iteration, with inner loops and calls */
	uint64_t timed_iterations;
};

FALLIBLE trips_measure(const struct sample_sums *sums, const struct branch_history *history,
		       const struct circuit *circuit, struct trips *trips);
