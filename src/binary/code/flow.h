/* A function's basic blocks, and the ways between them. */
#pragma once

#include "binary/code/body.h"

typedef VEC(uint32_t) block_vec;

/* A block without instructions stands for a jump table, which many jumps may share. */
struct block {
	uint32_t first, count; /* of the body's instructions */
	block_vec successors, predecessors;
	bool guessed; /* it leads to all code that nothing else reaches, for want of a table */
};

struct flow {
	VEC(struct block) blocks; /* in the order of their addresses, and then the tables */
	uint32_t *block_of;	  /* for each instruction */
};

/* @body must have an instruction. */
FALLIBLE flow_build(struct flow *flow, struct arena *arena, const struct body *body,
		    struct module *module);

static inline const struct instruction *block_end(const struct block *block,
						  const struct body *body)
{
	return block->count ? &body->instructions[block->first + block->count - 1] : NULL;
}
