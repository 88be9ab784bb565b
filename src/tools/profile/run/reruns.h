/* Whether a later run of a command did the work of the one that was sampled. Those of make do not.
 */
#pragma once

#include "sample/record/outcome.h"

/* Of one run. Times are in nanoseconds. */
struct run_cost {
	bool known;
	double wall_time, cpu_time;
	double faults, switches;
};

/* Its wall time leaves out the waits for a CPU, which say nothing of the command. */
struct run_cost run_cost_sampled(const struct record_outcome *outcome);

/* The present, to be given to run_cost_since() once a run has ended. */
struct run_cost run_cost_mark(void);
struct run_cost run_cost_since(const struct run_cost *mark);

/*
 * Sets *@how to a phrase if they differ, or else to NULL. Unless @later was @undisturbed, it may
 * well cost more.
 */
FALLIBLE run_costs_compare(struct arena *arena, const struct run_cost *sampled,
			   const struct run_cost *later, bool undisturbed, const char **how);
