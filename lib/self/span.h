/* What one event counted between two snapshots, or in many such spans together. */
#pragma once

#include "events/event.h"

enum span_mark {
	SPAN_PRESENT = 1 << 0, /* the event was being counted; without this, a span is empty */
	SPAN_PINNED = 1 << 1,  /* so time without a counter is no sample of the rest */
	SPAN_UNREADABLE = 1 << 2,
	SPAN_MISSED_CORE = 1 << 3,
	SPAN_UNCONFIRMED = 1 << 4,
	SPAN_NARROWED = 1 << 5,	   /* to user mode, where its reader may expect the whole */
	SPAN_ELSEWHERE = 1 << 6,   /* only the thread itself could have read it */
	SPAN_FORKED = 1 << 7,	   /* it began in a child, which the counters do not count */
	SPAN_BY_TICKS = 1 << 8,	   /* see account_is_by_ticks() */
	SPAN_WITH_COPIES = 1 << 9, /* much of it may be the copying of events for later threads */
};

/* A zeroed span is empty. Programs and the command exchange these: see regions/store.h. */
struct span {
	uint64_t count;
	uint64_t running, expected; /* as in struct account */
	uint64_t overhead;	    /* what our own calls would have added to a whole count */
	uint64_t marks;
};

/* Whether it had its counter throughout. */
static inline bool span_is_covered(const struct span *span)
{
	return span->marks && span->running == span->expected;
}

/* Whether .count, less the overhead, is the exact value of an event that has no scale. */
static inline bool span_is_whole(const struct span *span)
{
	return (span->marks & ~(uint64_t)SPAN_PINNED) == SPAN_PRESENT &&
	       span->running == span->expected;
}

/* Sets the overhead of a single span. */
static inline void span_charge(struct span *span, uint64_t overhead)
{
	bool too_much = span_is_covered(span) && overhead > span->count;
	span->overhead = !span->marks ? 0 : too_much ? span->count : overhead;
}

static inline struct span span_sum(struct span a, struct span b)
{
	return (struct span){ a.count + b.count, a.running + b.running, a.expected + b.expected,
			      a.overhead + b.overhead, a.marks | b.marks };
}

/* In the event's unit, without the overhead. */
struct reading span_reading(const struct span *span, const struct event *event);
