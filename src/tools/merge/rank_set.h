/* Sets of ranks, kept as runs: a job has too many to list. */
#pragma once

#include "base/vec.h"

struct rank_span {
	unsigned first, last;
};

/* A zeroed one is empty. */
struct rank_set {
	VEC(struct rank_span) spans;
	size_t count;
};

/* Ranks must come in order; what is there already is not added again. False without memory. */
bool rank_set_add(struct rank_set *set, struct arena *arena, unsigned first, unsigned last);

/* As "rank 3", or "ranks 0-3, 7 and 12 more", with @noun for "rank". NULL without memory. */
const char *rank_set_text(const struct rank_set *set, struct arena *arena, const char *noun);
