/* Turns samples with registers and a copy of the stack into ones with a call chain, at once. */
#pragma once

#include "host/truncation.h"
#include "sample/unwinding/outer.h"
#include "sample/unwinding/programs.h"

/* Whether an event's samples are to be unwound. One that keeps its copies has no user's chain. */
static inline bool unwinder_takes(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
	       attr->sample_type & PERF_SAMPLE_STACK_USER && !attr->exclude_callchain_user;
}

/* Makes @attr describe its samples as they are after unwinding. */
void unwinder_describe(struct perf_event_attr *attr);

/* A zeroed one can be freed. It must not move. */
struct unwinder {
	struct programs programs;
	struct outer_frames outer;
	struct unwind_memo memo;
	struct truncation_guard guard;
	unsigned machine;
	struct unwound_stack *copied, *read;
	struct perf_event_header *record;
	bool wants_look; /* in this round, some thread's outer frames were read */
};

FALLIBLE unwinder_start(struct unwinder *unwinder, struct route_finder routes);
void unwinder_free(struct unwinder *unwinder);

/* Comes after a round of records has been taken from the rings, and before the first is given. */
void unwinder_begin_round(struct unwinder *unwinder);

/* Takes every change, in the order of time. Does nothing unless the unwinder was started. */
FALLIBLE unwinder_follow(struct unwinder *unwinder, const struct change *change);

/*
 * The user's part of the sample's stack, until the next call. It goes in a call chain as chain.h
 * says. With @reads_on, frames that the copy lacks may be read from the thread: that is for samples
 * that come in the order of time, and whose copies were not kept short on purpose.
 */
FALLIBLE unwinder_trace(struct unwinder *unwinder, const struct sample *sample,
			uint64_t register_mask, bool reads_on, const struct unwound_stack **stack);

/*
 * Unwinds @sample, which was made of *@record and is of an event that the unwinder takes. Both are
 * replaced by what lasts until the next call.
 */
FALLIBLE unwinder_rewrite(struct unwinder *unwinder, const struct perf_event_attr *attr,
			  struct sample *sample, const struct perf_event_header **record);
