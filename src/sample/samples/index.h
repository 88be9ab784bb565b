/* What the files that make sample_sums share. */
#pragma once

#include "binary/unwind/walk.h"
#include "sample/samples/history.h"
#include "sample/samples/sums.h"

enum {
	RECENT_PLACES = 1 << 12,
	RECENT_THREADS = 1 << 8,
	DEEPEST_STACK = 8192, /* a record has no room for more */
};

/* A thread for as long as nothing about it changes. */
struct thread_state {
	int32_t pid, tid;
	uint64_t first_moment, last_moment;
	const struct space *user, *kernel;
	uint32_t thread;
	bool set;
	bool left_out; /* as a launcher's */
	bool idling;
};

struct recent_place {
	const struct space *space;
	uint64_t address;
	uint32_t place;
	bool fleeting; /* a JIT has other code there at other times */
};

/* A sample's places, from the innermost out. */
struct frames {
	size_t count;
	bool whole;
	enum stack_end end; /* why it is not, if the unwinder has said */
	uint32_t places[DEEPEST_STACK];
};

struct sample_sums_index {
	struct sample_sums_request request;
	struct shared_listing listing;
	struct history history;
	unsigned machine;
	struct dictionary modules; /* numbers them by their keys */
	struct lookup functions, places, stacks, threads, buckets, counters, cuts;
	/* Most look-ups end in these, which are denser than the tables. NO_INDEX at first. */
	VEC(uint32_t) outermost_stacks; /* of each place */
	VEC(uint32_t) first_buckets;	/* of each stack */
	VEC(uint64_t) counts;		/* of each counter, at its last sample */

	uint64_t time; /* of the sample at hand */
	struct thread_state states[RECENT_THREADS];
	struct recent_place recent[RECENT_PLACES];
	struct frames frames;
	struct unwind_memo unwind_memo;
	struct unwound_stack unwound;
	size_t last_depth;
	struct {
		uint32_t place, stack;
	} last_stack[DEEPEST_STACK]; /* from the outermost in */
};

/* places.c */
FALLIBLE places_start(struct sample_sums *sums);
FALLIBLE places_module(struct sample_sums *sums, struct mapped *mapped, uint32_t *module);
FALLIBLE places_in_module(struct sample_sums *sums, struct mapped *mapped, uint64_t own_address,
			  uint32_t *place);
FALLIBLE places_find_anew(struct sample_sums *sums, const struct space *space, uint64_t address,
			  struct recent_place *recent);

static inline struct tally_error *places_find(struct sample_sums *sums, const struct space *space,
					      uint64_t address, uint32_t *place)
{
	struct recent_place *recent =
		&sums->index->recent[lookup_hash(address, (uintptr_t)space) % RECENT_PLACES];
	if (recent->address != address || recent->space != space || recent->fleeting)
		TRY(places_find_anew(sums, space, address, recent));
	*place = recent->place;
	return NULL;
}

/* All unmapped addresses are this one place, which is also what a zeroed recent_place says. */
enum {
	NOWHERE = 0,
};

/* frames.c: fills index->frames. */
FALLIBLE frames_of_sample(struct sample_sums *sums, const struct thread_state *state,
			  const struct sample *sample, bool with_callers);
bool frames_are_recorded(const struct perf_event_attr *attr);
FALLIBLE frames_note_cut(struct sample_sums *sums, uint32_t event); /* of index->frames */
