/*
 * Trial runs. The kernel accepts any group that would fit an idle PMU, so only running one shows
 * that there is room for it. A trial takes some microseconds.
 */
#pragma once

#include "count/counters/group.h"

enum trial_result {
	TRIAL_RAN,
	TRIAL_STARVED, /* it opened, but others have the counters */
	TRIAL_REFUSED, /* it would not fit an idle PMU */
};

/* Moves the calling thread from CPU to CPU, and in the end gives it its own set back. */
struct tour {
	struct cpus allowed;
	bool started, moved;
};

/*
 * The site from which to try counters on @cpu: this thread, moved there, or else the CPU as a
 * whole, which takes privilege.
 */
struct site tour_visit(struct tour *tour, int cpu);
void tour_end(struct tour *tour);

/* A few CPUs of @pmu that this thread may run on, the present one first. Gives their number. */
enum {
	TOUR_SAMPLE_MAX = 4
};
size_t tour_sample(struct tour *tour, const struct pmu *pmu, int cpus[TOUR_SAMPLE_MAX]);

/*
 * Call group_reseat_holders() before the first at a site. Fails only if the site itself is out of
 * reach, or descriptors run out.
 */
FALLIBLE trial_run(const struct member *members, size_t count, struct site site, bool pinned,
		   enum trial_result *result);

/* The same for a group that is open, with its leader read as group_open()'s. Leaves it started. */
FALLIBLE trial_watch(int leader, size_t count, enum trial_result *result);
