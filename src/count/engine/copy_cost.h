/*
 * What it costs the kernel to copy one of our events for a new thread or process. It does that in
 * the creator's time, and frees the copies in nobody's. So the cost is measured on the calling
 * thread, which starts threads with and without a stopped set of the same events to hand down.
 */
#pragma once

#include "count/engine/meter.h"

struct copy_cost {
	double each, noise; /* for one copy */
	bool tried, known;
};

/* A zeroed one is empty. */
struct copy_costs {
	struct copy_cost *of_members; /* what each of the plan's counts */
	struct copy_cost time;	      /* in nanoseconds */
};

/* How many events the kernel copies at a birth among the threads that @meter counts. */
size_t copies_at_birth(const struct meter *meter);

/*
 * Measures the time, and what @group counts unless that is NULL. Other groups that can run beside
 * it get their costs too. What cannot be measured, as for lack of a thread, stays unknown.
 */
FALLIBLE copy_costs_measure(struct copy_costs *costs, const struct meter *meter,
			    const struct group *group);
