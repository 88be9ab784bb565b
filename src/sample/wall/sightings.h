/*
 * The stacks of waits.
 *
 * Every switch gives a glimpse: the kernel's frames and the innermost few of user mode. Only some
 * give the whole stack. A wait without one borrows it from the same thread's other waits that had
 * the same glimpse, at the same depth, and lasted about as long.
 */
#pragma once

#include "binary/perfdata/recording.h"
#include "host/sched.h"

/* Under this, a wait's length says more about the scheduler than about its place. */
#define SHORT_WAIT (200 * MICROSECOND)

enum {
	NO_CHAIN = 0,
	LONGEST_CHAIN = 2048, /* entries */
};

enum chain_origin {
	CHAIN_GLIMPSED, /* it is just the glimpse, if that */
	CHAIN_BORROWED,
	CHAIN_OWN,
};

/* Where a thread was. A zeroed one is nobody's. */
struct sighting {
	int32_t pid, tid;
	uint32_t glimpse, chain;
	uint64_t stack_pointer; /* of the glimpse */
	enum chain_origin origin;
	bool may_grow; /* its own chain went astray, perhaps at a page that the kernel did not copy
			*/
};

/* As in a sample, with the kernel's markers. */
struct chain_buffer {
	size_t length;
	uint64_t entries[LONGEST_CHAIN];
};

/* A zeroed one is empty. */
struct sightings {
	struct dictionary chains;
	struct dictionary lenders;
};

void sightings_free(struct sightings *sightings);

FALLIBLE sightings_number(struct sightings *sightings, const struct chain_buffer *chain,
			  uint32_t *number);
void sightings_chain(const struct sightings *sightings, uint32_t number,
		     struct chain_buffer *chain);

/* At the @end of a wait of that @length: lends its chain to others, or borrows a recent one. */
FALLIBLE sightings_share(struct sightings *sightings, struct sighting *sighting, uint64_t end,
			 uint64_t length);

/* For one that still has only its glimpse, a chain of any age and of a length not far off. */
void sightings_borrow_late(struct sightings *sightings, struct sighting *sighting, uint64_t length);
