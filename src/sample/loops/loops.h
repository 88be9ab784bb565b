/* The loops that a recording's samples fell in, found from the control flow of their functions. */
#pragma once

#include "sample/loops/loop.h"

struct loops_request {
	uint32_t event;
	size_t most;   /* lets functions be skipped that cannot hold one of so many hottest; or 0 */
	bool by_total; /* and not by self */
};

/* Samples in code that could not be searched. */
struct unsearched {
	const struct module *module;
	const char *why;
	struct weight self;
};

/* A zeroed one can be freed. */
struct loops {
	struct arena arena;
	VEC(struct loop *) all; /* those with any samples, hottest first */
	VEC(struct unsearched) unsearched;
	struct atlas atlas;
	struct decoder *decoder; /* or NULL, if there was no code to read */
};

/* @sums must outlive @loops. */
FALLIBLE loops_find(struct loops *loops, struct sample_sums *sums,
		    const struct loops_request *request);
void loops_free(struct loops *loops);

/* Whether @address is in @loop or one inside it. */
bool loop_holds(const struct loop *loop, uint64_t address);
