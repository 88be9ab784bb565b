/*
 * A setup's counters, open on the calling thread: snapshots of them, each by the quickest way that
 * is valid, and what was counted between two. A snapshot changes nothing that other threads use.
 */
#pragma once

#include "counters/account.h"
#include "host/direct.h"
#include "host/owner.h"
#include "self/setup.h"
#include "self/span.h"

/* In a snapshot, in place of the count of a group's leader. */
#define READER_UNREAD UINT64_MAX

struct reader_group {
	size_t direct; /* how many of its first members can be read from their registers */
	uint64_t
		lost; /* time that its own clocks miss: they stop when it is pinned and displaced */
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
	int pass;		     /* the one that is read, or PASS_EVERY for all */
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

/* Switches .pass. Does nothing in a forked child, where the counters are still the parent's. */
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

bool reader_is_direct(const struct reader *reader);
