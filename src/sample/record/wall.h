/* Hands the records of switches and wakings to a timekeeper, and writes the samples that it gives.
 */
#pragma once

#include "binary/perfdata/writer.h"
#include "sample/record/hits.h"
#include "sample/record/taps.h"
#include "sample/wall/goroutines.h"
#include "sample/wall/timekeeper.h"

/* A zeroed one can be freed, and is off. It must not move. */
struct wall {
	struct writer *writer;
	struct hits *hits;
	struct taps *taps;
	bool is_on;
	size_t first_event; /* of the kernel's that are for waits, in the live recording */
	struct precedence precedence;
	struct timekeeper keeper;
	struct goroutines goroutines;
	struct lookup tids; /* as we know them, by those that tracepoints have */
	uint64_t next_tick;
	bool in_container; /* those differ */
	struct wait_record *record;
};

/* The first three members are set. Adds the kernel's events to @live, and the threads that exist.
 */
FALLIBLE wall_start(struct wall *wall, struct recording *live, struct unwinder *unwinder);
void wall_free(struct wall *wall);

/* Time counts between these two, and for a command only from its exec. */
void wall_begin(struct wall *wall, uint64_t time);
FALLIBLE wall_end(struct wall *wall);

/* These take what has come from @ring. */
FALLIBLE wall_take_switch(struct wall *wall, struct cpu_ring *ring,
			  const struct perf_event_header *record);
FALLIBLE wall_take_sample(struct wall *wall, struct cpu_ring *ring, const struct sample *sample);
FALLIBLE wall_take_change(struct wall *wall, const struct cpu_ring *ring,
			  const struct change *change);

FALLIBLE wall_tick(struct wall *wall); /* after each drain */

/* After the last. @lost_at_end is for a loss that no ring has had room to tell of. */
FALLIBLE wall_finish(struct wall *wall, bool lost_at_end, struct record_outcome *outcome);
