/* The places in memory that a loop writes at the same address in every iteration. */
#pragma once

#include "code/chain.h"

struct slots {
	uint32_t count;
	uint32_t (*of)[2]; /* for each position, and both halves of a pair: a slot, or NOWHERE */
};

FALLIBLE slots_find(struct slots *slots, struct arena *arena, unsigned machine,
		    const instruction_path *path);

/* The registers that may differ after @instruction, and after what it calls. */
register_set instruction_clobbers(const struct instruction *instruction, unsigned machine);
