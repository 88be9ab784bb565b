/* What a reader knows of its counters, lane by lane: see reader.h and registers.h. */
#pragma once

#include "count/counters/bank.h"
#include "host/owner.h"
#include "host/perf/direct.h"
#include "lib/self/setup.h"

/* The groups of the lane that @lane is the first of. Any but a core group is a lane by itself. */
#define LANE_EACH(name, lane)                                                                      \
	for (const struct group *name = (lane); name < (lane) + (lane)->lane_count; name++)

/* Stands in for the age of a page, where the kernel does not tell how to get that. */
struct page_date {
	uint32_t sequence; /* of the page, for which alone this holds */
	uint64_t ticks;	   /* of the CPU's clock, when the page had .age */
	uint64_t age;
	double tick; /* in nanoseconds */
};

struct reader_group {
	size_t direct; /* how many of its first members can be read from their registers */
	/*
	 * The least time by which its own clock is behind the witness's. It stops while the group
	 * is pinned and displaced, and each kind of core's starts at another moment.
	 */
	uint64_t lost;

	struct page_date date; /* of its leader's page */

	/* In the first group of a lane with several, if that is read directly. */
	uint64_t doubt;	 /* how much more than .lost each of them may be behind */
	uint64_t missed; /* the most of the witness's time that none of them is known to have run */
};

/* A zeroed reader can be closed. */
struct thread_reader {
	struct arena arena;
	const struct setup *setup;
	const struct plan *plan;
	struct bank bank;
	struct owner *owner;
	direct_page **pages;	     /* for each member */
	struct reader_group *groups; /* for each group */
	struct direct_guard *guard;  /* the counted thread's, or NULL */
	struct direct_instant opened;
	struct tally *trials[2]; /* snapshots for the choice of how to read */
	int pass;		 /* the one that is read, or PASS_EVERY for all */
	bool on;
	bool witnessed;	   /* the groups' own clocks cannot show that they ran throughout */
	unsigned accounts; /* a bit for each usage field that is read */
};

static inline struct reader_group *reader_state(const struct thread_reader *reader,
						const struct group *group)
{
	return &reader->groups[group - reader->plan->groups.items];
}
