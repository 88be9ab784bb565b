/*
 * Takes what the kernel's copies of our events have cost off the counts, where that is over 0.5% of
 * one. The cost is measured at the first need, so a run in which it cannot be that much pays
 * nothing.
 */
#pragma once

#include "count/engine/copy_cost.h"
#include "count/tracking/births.h"

/* For the runs of one plan. A zeroed one is ready. */
struct birth_cost {
	struct arena arena;
	struct copy_costs costs;
	uint64_t quiet_at; /* when the kernel will have freed what the measurement used */
	/*
	 * Runs are compared, so an event that is corrected in one is corrected in all later ones.
	 * Two that are alike could otherwise fall on either side of the limit.
	 */
	bool compares;
	bool *corrected; /* for each event */
};

void birth_cost_free(struct birth_cost *cost);

/*
 * @results are @meter's for @period, with the kernel's accounts filled in. @creators, unless it is
 * NULL, tells in which thread's row each birth is.
 */
FALLIBLE birth_cost_take_off(struct birth_cost *cost, const struct meter *meter, enum period period,
			     const struct births *creators, struct results *results);

/* Its part in the count of the plan's anchor, as far as it has been measured. */
double birth_cost_in_work(const struct birth_cost *cost, const struct meter *meter,
			  enum period period);

/* Before another run, which would otherwise count the end of the measurement. */
void birth_cost_await_quiet(const struct birth_cost *cost);
