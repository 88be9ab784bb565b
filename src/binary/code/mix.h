/* The kinds of instruction in a stretch of code, each counted once however often it runs. */
#pragma once

#include <stddef.h>

#include "binary/code/instruction.h"

struct mix {
	unsigned loads, stores, locks, prefetches;
	unsigned calls, branches, divisions;
	unsigned vectors;
	unsigned vector_bits; /* of the widest; or VECTOR_SCALABLE */
	unsigned fusible;     /* pairs of a comparison and the branch after it */
	unsigned undecoded;
};

/* Adds @count instructions that follow each other. */
void mix_add(struct mix *mix, const struct instruction *first, size_t count);

bool instructions_fuse(const struct instruction *first, const struct instruction *second);
