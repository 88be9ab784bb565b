/* One kernel group: opening it and reading it. */
#pragma once

#include <sys/param.h>

#include "count/plan/plan.h"
#include "host/perf/perf.h"

enum {
	GROUP_MEMBERS_MAX = 128,
};

/* A count with its group's two clocks, in nanoseconds. */
struct tally {
	uint64_t count, enabled, running;
};

static inline void tally_add(struct tally *sum, struct tally more)
{
	*sum = (struct tally){ sum->count + more.count, sum->enabled + more.enabled,
			       sum->running + more.running };
}

/* No part goes below 0. */
static inline struct tally tally_less(struct tally a, struct tally b)
{
	return (struct tally){ a.count - MIN(a.count, b.count),
			       a.enabled - MIN(a.enabled, b.enabled),
			       a.running - MIN(a.running, b.running) };
}

struct group_mode {
	bool inherit;
	bool on_exec; /* start at the task's next exec; otherwise when switched on */
	bool pinned, exclusive;
	/* Each member is read by itself, and leaves a record of its count for each thread that
	 * ends. */
	bool reports_exits;
	bool threads_only; /* new processes do not inherit it; needs Linux 5.13 */
};

/* Where to see whether an event of @pmu, which may be NULL, opens. */
static inline struct site site_to_try(const struct pmu *pmu)
{
	return pmu && pmu->system_wide ? (struct site){ -1, cpus_next(&pmu->cpus, 0) } : SITE_SELF;
}

/* Opens @count members, stopped, into @fds. Gives 0, or an errno with all of @fds at -1. */
int group_open(const struct member *members, size_t count, struct site site, struct group_mode mode,
	       int *fds);

/* What a read of a leader gives. */
struct group_counts {
	uint64_t members, enabled, running;
	uint64_t counts[GROUP_MEMBERS_MAX];
};

static inline size_t group_counts_size(size_t members)
{
	return offsetof(struct group_counts, counts) + members * sizeof(uint64_t);
}

/* False, with @tallies unchanged, if a pinned group has lost its counters. */
bool group_read(int leader, size_t count, struct tally *tallies);

/*
 * Opens the witness so that it keeps time by the clock of @hardware, also where software events
 * have another. Only its time enabled is of use. Gives 0 or an errno.
 */
int group_open_witness(const struct member *hardware, struct site site, struct group_mode mode,
		       int *fd);

/*
 * A flexible holder that a pinned event has displaced gets its counters back only at the kernel's
 * next rotation, and until then they look free. This has the kernel seat everybody at once.
 */
void group_reseat_holders(const struct member *hardware, struct site site);

/* For a group with .reports_exits, or one that the kernel has dissolved. */
bool group_read_singly(const int *fds, size_t count, struct tally *tallies);

void group_close(int *fds, size_t count);
