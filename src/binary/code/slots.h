/*
 * What a loop stores and loads again: in slots, which have the same address in every iteration, or
 * in the elements of an array, as a[i] that is next read as a[i - 1].
 */
#pragma once

#include "binary/code/body.h"

struct slots {
	uint32_t count;
	uint32_t (*of)[2]; /* for each position, and both halves of a pair: a slot, or NOWHERE */
	uint32_t *feeders; /* for each load of an element: its store, at most a lap before; or
			      NOWHERE */
};

FALLIBLE slots_find(struct slots *slots, struct arena *arena, unsigned machine,
		    const instruction_path *path);

/* The registers that may differ after @instruction, and after what it calls. */
register_set instruction_clobbers(const struct instruction *instruction, unsigned machine);
