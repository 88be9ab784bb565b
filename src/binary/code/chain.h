/* Chains of results that one iteration of a loop hands to the next. Times are a model's. */
#pragma once

#include "binary/code/body.h"

enum {
	MODEL_ISSUE_WIDTH = 4 /* instructions that start in a cycle */
};

struct chain_step {
	uint32_t position; /* in the path */
	bool chases;	   /* it is a load that may miss, and the chain gives its address */
};

/* A zeroed chain is none. */
struct chain {
	VEC(struct chain_step) steps;
	double cycles;	     /* for each iteration, if all loads hit the first cache */
	unsigned iterations; /* that one round of it spans */
	bool through_load;   /* it gives a load its address */
	bool chases;	     /* and not only the index into a table of 256 entries */
	bool through_slot;   /* it is stored, and loaded again */
};

/*
 * The chain that takes the longest, and the one that would if all loads missed. The second is
 * none unless it chases. Among chases, it is the one whose loads have the most of the @shares of
 * the samples, which are given for each position.
 */
FALLIBLE chains_find(struct arena *arena, unsigned machine, const instruction_path *path,
		     const double *shares, struct chain *longest, struct chain *chase);
