/* Has the kernel run each planned group, and learns from those that it will not. */
#pragma once

#include "count/counters/capacity.h"

/* The packing problem as far as it is known. Events beyond the list's are anchors. */
struct knowledge {
	struct arena arena;
	const struct event_list *events;
	const pmu_vec *cores;
	struct tour *tour;
	struct demand *demands;
	struct supply supplies[PACKING_PMU_MAX];
	struct packing_problem problem; /* of the list's events, with those demands and supplies */
	struct cpus reach_measured[PACKING_PMU_MAX];
	bool anchor_refused;
};

/*
 * *@refused is the first core group of @plan that does not run, or NULL. *@cpu is where, or -1 on
 * cores that this thread may not use: there a group has only to open.
 */
FALLIBLE confirm_plan(const struct plan *plan, struct tour *tour, const struct group **refused,
		      int *cpu);

/* Narrows @knowledge so that the next plan will not have @refused again. */
FALLIBLE confirm_learn(struct knowledge *knowledge, const struct plan *plan,
		       const struct group *refused, int cpu);

/* Dissolves each of the user's {groups} of device events that its PMU could never hold. */
FALLIBLE confirm_device_groups(struct event_list *events);
