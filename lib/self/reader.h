/*
 * A setup's counters, open on the calling thread: snapshots of them, each by the quickest way that
 * is valid, and what was counted between two. A snapshot changes nothing that other threads use.
 */
#pragma once

#include "count/counters/account.h"
#include "host/owner.h"
#include "host/perf/direct.h"
#include "lib/self/setup.h"
#include "lib/self/span.h"

/* In a snapshot, in place of the count of a group's leader. */
#define READER_UNREAD UINT64_MAX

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
struct reader {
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

/* Room for one thread to work in. */
struct desk {
	struct tally *now;
	struct span *spans; /* for each event */
	struct account *accounts;
};

/* The counters are off. @setup must outlive the reader. */
FALLIBLE reader_open(struct reader *reader, const struct setup *setup);
void reader_close(struct reader *reader);

/* These live as long as the reader. The first gives NULL without memory. */
struct tally *reader_new_snapshot(struct reader *reader);
FALLIBLE reader_new_desk(struct reader *reader, struct desk *desk);

/*
 * Switches .pass; with later threads, only its hardware. Does nothing in a forked child, where the
 * counters are still the parent's.
 */
void reader_switch(struct reader *reader, bool on);

/* The hardware is read last for the start of a span, and first for its end. */
void reader_take_start(struct reader *reader, struct tally *snapshot);
void reader_take_end(struct reader *reader, struct tally *snapshot);

/* Fills @desk->spans with what was counted from @start to @desk->now. */
void reader_measure(const struct reader *reader, const struct tally *start, struct desk *desk);

/* The marks that every span of @member has. */
uint64_t reader_marks(const struct group *group, const struct member *member);

/*
 * Calls @trial a few times for each pass, with only that one on the counters, and leaves them off.
 * It is to measure the costs of the events that are in @pass.
 */
void reader_rehearse(struct reader *reader, void (*trial)(void *context, int pass), void *context);

/* Whether there are hardware events, and the counted thread reads all from their registers. */
bool reader_is_direct(const struct reader *reader);

static inline struct reader_group *reader_state(const struct reader *reader,
						const struct group *group)
{
	return &reader->groups[group - reader->plan->groups.items];
}
