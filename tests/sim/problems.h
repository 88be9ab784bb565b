/* Seeded packing problems, for the planner's tests and its benchmark. */
#pragma once

#include "count/plan/packing.h"

enum {
	WITH_MASKS = 1 << 0,
	WITH_FIXED = 1 << 1,
	WITH_EXTRAS = 1 << 2,
	WITH_PAIRS = 1 << 3,
	WITH_HELD = 1 << 4,
	WITH_TIES = 1 << 5,
	WITH_CONFLICTS = 1 << 6,
	WITH_RESIDENTS = 1 << 7,
	WITH_LONERS = 1 << 8,
	WITH_HYBRID = 1 << 9,
	WITH_ALL = (1 << 10) - 1,
};

/* On PMUs of 2 to 5 general counters, with masks that need not nest. */
struct packing_problem problem_at_random(struct arena *arena, uint64_t seed, size_t events,
					 unsigned features);

/* Shaped like the event lists of real CPUs. */
enum mix {
	MIX_SERVER,  /* half of the events on half of the counters; fixed ones, ties, a holder */
	MIX_OFFCORE, /* the same, but every other event has a value of its own for a register */
	MIX_PAIRS,
	MIX_HYBRID, /* two PMUs, with conflicts and loners as well */
	MIXES,
};

struct packing_problem problem_of_mix(struct arena *arena, enum mix mix, size_t events);
