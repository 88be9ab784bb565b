/*
 * The records that have left the rings and wait for their turn, in the order of time.
 *
 * A record comes after all that led to it, on whichever CPU: a sample after the map of its code, a
 * thread's first record after its fork. Each ring's own order is kept too. Only records that have
 * nothing to do with each other can be slightly out of order.
 */
#pragma once

#include "binary/perfdata/recording.h"
#include "host/relay.h"
#include "sample/record/taps.h"

/* Its record follows it. Of a copied stack, that has only the part in use. */
struct arrival {
	struct cpu_ring *ring;
};

struct arrivals {
	uint8_t *bytes;
	size_t size, capacity;
};

/* A zeroed one can be freed. It must not move. */
struct backlog {
	struct taps *taps;
	struct recording *events; /* as the kernel has them */
	struct arrivals taken;
	size_t next; /* in those */
	struct relay relay;

	pthread_mutex_t lock; /* of the rings, and of all that follows */
	struct arrivals waiting;
	struct front *fronts;
	void *scratch;
	bool out_of_memory;
	bool was_full; /* a ring came so near to it that it may have dropped records */
};

/* The first two members are set. Every sample has PERF_SAMPLE_IP and CONTENTS_OF_ALL. */
FALLIBLE backlog_start(struct backlog *backlog);

/* Leaves the rings to the caller's thread, which may then read .was_full. */
void backlog_stop(struct backlog *backlog);
void backlog_free(struct backlog *backlog); /* before the taps are */

/* Is readable when it is time to take records. */
int backlog_bell(const struct backlog *backlog);

/* Takes all that has come, for backlog_next(). */
FALLIBLE backlog_take(struct backlog *backlog);

/* NULL after the last. The record may be changed, and lasts until the next take. */
struct perf_event_header *backlog_next(struct backlog *backlog, struct cpu_ring **ring);
