/* What events need of PMUs, and what PMUs have. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

/* A PMU's counters as bits: general ones, fixed ones, then Intel's top-down metrics. */
#define GENERAL_COUNTERS UINT64_C(0xffffffff)
#define FIXED_COUNTER(index) (UINT64_C(1) << (32 + (index)))
#define METRIC_COUNTER(index) (UINT64_C(1) << (48 + (index)))
#define FIRST_COUNTERS(count) ((UINT64_C(1) << (count)) - 1)

/* Registers beside the counters. Events that put the same value in one share it. */
enum extra_register {
	EXTRA_NONE,
	EXTRA_OFFCORE, /* there are two of these */
	EXTRA_LOAD_LATENCY,
	EXTRA_FRONTEND,
	EXTRA_SLOTS_FILTER, /* top-down metrics count in the modes that slots does */
	EXTRA_KINDS,
};

/* What one event needs of one PMU. */
struct demand {
	uint64_t counters; /* any one of these; 0 if it does not count on this PMU */
	uint64_t extra_value;
	enum extra_register extra;
	bool pair;  /* takes two counters */
	bool alone; /* shares no pass with what could take a general counter, unless tied to it */
	bool sole;  /* takes every general counter that nobody holds; the fixed ones stay free */
};

struct supply {
	uint64_t counters;
	unsigned held; /* general counters that others have; which ones, the kernel decides */
	unsigned held_offcore; /* and offcore registers */
};

struct event_pair {
	size_t first, second;
};

typedef VEC(struct event_pair) pair_vec;

enum {
	PACKING_PMU_MAX = 8,
	PASS_NONE = -1,	 /* fits nowhere, or needs no counter */
	PASS_EVERY = -2, /* is in every pass */
};

struct packing_problem {
	size_t event_count, pmu_count;
	const struct demand *demands; /* event by event, one for each PMU */
	const struct supply *supplies;
	index_vec residents; /* events to have in every pass, as far as they fit */
	pair_vec ties;	     /* to share a pass wherever one can hold them; the earlier prevail */
	pair_vec conflicts;  /* never to share one */
};

static inline const struct demand *demand_in(const struct packing_problem *problem, size_t event,
					     size_t pmu)
{
	return &problem->demands[event * problem->pmu_count + pmu];
}
