/*
 * A setup's counters, open on the calling thread: snapshots of them, each by the quickest way that
 * is valid, and what was counted between two. A snapshot changes nothing that other threads use.
 */
#pragma once

#include "count/counters/account.h"
#include "lib/self/lanes.h"
#include "lib/self/span.h"

/* In a snapshot, in place of the count of a group's leader. */
#define READER_UNREAD UINT64_MAX

/* Room for one thread to work in. */
struct desk {
	struct tally *now;
	struct span *spans; /* for each event */
	struct account *accounts;
};

/* The counters are off. @setup must outlive the reader. */
FALLIBLE reader_open(struct thread_reader *reader, const struct setup *setup);
void reader_close(struct thread_reader *reader);

/* These live as long as the reader. The first gives NULL without memory. */
struct tally *reader_new_snapshot(struct thread_reader *reader);
FALLIBLE reader_new_desk(struct thread_reader *reader, struct desk *desk);

/*
 * Switches .pass; with later threads, only its hardware. Does nothing in a forked child, where the
 * counters are still the parent's.
 */
void reader_switch(struct thread_reader *reader, bool on);

/* The hardware is read last for the start of a span, and first for its end. */
void reader_take_start(struct thread_reader *reader, struct tally *snapshot);
void reader_take_end(struct thread_reader *reader, struct tally *snapshot);

/* Fills @desk->spans with what was counted from @start to @desk->now. */
void reader_measure(const struct thread_reader *reader, const struct tally *start,
		    struct desk *desk);

/* The marks that every span of @member has. */
uint64_t reader_marks(const struct group *group, const struct member *member);

/*
 * Calls @trial a few times for each pass, with only that one on the counters, and leaves them off.
 * It is to measure the costs of the events that are in @pass.
 */
void reader_rehearse(struct thread_reader *reader, void (*trial)(void *context, int pass),
		     void *context);

/* Whether there are hardware events, and the counted thread reads all from their registers. */
bool reader_is_direct(const struct thread_reader *reader);
