/* A function's loops, and how they nest. */
#pragma once

#include "binary/code/flow.h"

/*
 * All the blocks that can go round through a header. Where the header dominates them, this is its
 * natural loop, with all its back edges.
 */
struct cycle {
	uint32_t header;
	uint32_t outer; /* a cycle, which comes later; or NOWHERE */
	uint32_t depth, inner_count;
	/* Its blocks are so many of the nest's members: its own first, and then its inner cycles'.
	 */
	uint32_t first, own_count, count;
	bool irreducible;
};

struct nest {
	VEC(struct cycle) cycles;
	uint32_t *cycle_of; /* for each block: the innermost, or NOWHERE */
	uint32_t *members;  /* blocks */
	uint32_t *place;    /* for each block in a cycle: where it is among the members */
	uint32_t *finish;   /* for each block: only back edges lead to a greater or equal one */
};

/* @entry is the block where the function starts. */
FALLIBLE nest_find(struct nest *nest, struct arena *arena, const struct flow *flow, uint32_t entry);

static inline bool cycle_holds(const struct nest *nest, const struct cycle *cycle, uint32_t block)
{
	return nest->cycle_of[block] != NOWHERE && nest->place[block] - cycle->first < cycle->count;
}
