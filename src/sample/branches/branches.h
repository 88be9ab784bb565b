/* A recording's branch stacks: the last few taken branches before each sample. */
#pragma once

#include "sample/samples/sums.h"

enum transfer {
	TRANSFER_UNKNOWN,
	TRANSFER_CONDITIONAL,
	TRANSFER_JUMP,
	TRANSFER_INDIRECT_JUMP,
	TRANSFER_CALL,
	TRANSFER_INDIRECT_CALL,
	TRANSFER_RETURN,
	TRANSFER_SYSTEM, /* system calls, interrupts, faults, and the ways back from them */
	TRANSFER_COUNT,
};

/* A branch with one of its targets. */
struct edge {
	uint32_t from, to; /* places */
	uint64_t taken, stacks;
	uint64_t judged, mispredicted; /* the former: with a word on the prediction */
	uint32_t last_trail;	       /* that it was in, from 1 */
	uint8_t transfer;	       /* an enum transfer */
};

struct hop {
	uint32_t edge;
	uint16_t cycles; /* since the hop before, or 0 */
	bool follows;	 /* the code ran straight here from the target of the hop before */
};

/* One sample's stack, oldest first. */
struct trail {
	struct hop *hops;
	uint32_t count;
	uint32_t place;	    /* of the sample */
	uint64_t functions; /* that it touches, by function_bit() */
};

static inline uint64_t function_bit(uint32_t function)
{
	return UINT64_C(1) << function % 64;
}

enum stack_filter {
	FILTER_NONE,
	FILTER_KINDS,	   /* only some kinds of branch, so what ran between them is not known */
	FILTER_CALL_STACK, /* open calls, which are no history: nothing is kept */
};

/* The stacks of one event. */
struct branch_history {
	enum stack_filter filter;
	VEC(struct edge) edges;
	VEC(struct trail) trails;
	uint64_t samples; /* with a stack */
	uint32_t depth;	  /* of the deepest */
	bool timed;
	struct lookup edge_numbers;
};

/* A zeroed one is empty, and can be freed. */
struct branches {
	struct arena arena;
	VEC(struct branch_history) histories; /* for each event, up to the last that has stacks */
	struct decoder *decoder;
};

/* Makes @request collect into @branches while the sums load. */
void branches_listen(struct branches *branches, struct sample_sums_request *request);
void branches_free(struct branches *branches);

/*
 * Once, after the sums have loaded: the stacks of @event, or NULL if it has none. Kinds that the
 * recording does not give are decoded from the binaries, where those are at hand.
 */
FALLIBLE branches_history(struct branches *branches, struct sample_sums *sums, size_t event,
			  const struct branch_history **history);

/* Whether @place has a name. Without one, its function is all the nameless code of its module. */
static inline bool place_is_named(const struct sample_sums *sums, const struct place *place)
{
	return sums->functions.items[place->function].symbol;
}

/*
 * @part of @whole in percent. The branches of one stack go together, so the interval takes each of
 * the @stacks for one observation.
 */
struct reading branch_share(uint64_t part, uint64_t whole, uint64_t stacks);
