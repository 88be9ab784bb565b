/* One loop in the code, and its samples. */
#pragma once

#include "sample/loops/atlas.h"

struct address_range {
	uint64_t start, end;
};

/* Addresses are the module's own. */
struct loop {
	uint32_t function; /* the sums', which holds the code */
	struct module *module;
	const struct symbol *symbol;	  /* of that function, or of its hot part */
	uint64_t header;		  /* where each iteration starts */
	VEC(struct address_range) ranges; /* ascending; with its inner loops */
	struct loop *outer;		  /* or NULL */
	size_t rank;			  /* its index in the list of all */
	unsigned depth;			  /* 1 for an outermost loop */
	unsigned inner_loops;		  /* directly inside it, sampled or not */
	unsigned instructions, bytes;
	bool irreducible; /* it can be entered elsewhere too */

	/* The line of the branch that repeats or ends it. Without one of its own: NULL and 0. */
	const char *file, *folder;
	unsigned line;
	const char *inlined; /* the inlined function that the line is in, or NULL */
	bool shares_line;    /* the compiler made another sampled loop of the same line */

	const struct symbol *found_from; /* the part that its routine was loaded by */
	uint32_t cycle;			 /* in its routine's nest */
	uint32_t last_stack;		 /* that was added to its total, plus 1 */
	struct weight self;		 /* in its own instructions */
	struct weight nested;		 /* and in its inner loops */
	struct weight total;		 /* and in what they call, if the sums have stacks */
};
