/*
 * Which functions V8 has inlined where. Its line tables give a line and a column in the innermost
 * one, but not its name; and in recent versions not its file either, but that of the outermost.
 */
#pragma once

#include "binary/jit/sources.h"

/* Set the first, and zero the rest. */
struct jit_inlining {
	struct jit_sources *sources;
	struct arena arena;
	struct lookup claimants; /* of each position, numbered from 0 */
	struct function_tally *tallies;
	uint32_t **holders; /* of each piece, once they are known */
};

/* For each line of @piece, the function that it is in, or NO_INDEX. */
FALLIBLE jit_inlining_holders(struct jit_inlining *inlining, const struct jit_piece *piece,
			      const uint32_t **holders);

void jit_inlining_free(struct jit_inlining *inlining);
