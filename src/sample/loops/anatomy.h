/* What a loop is made of, and what holds it back. */
#pragma once

#include "binary/code/chain.h"
#include "sample/loops/loops.h"

enum limit {
	LIMIT_UNKNOWN,	  /* some instructions are not understood */
	LIMIT_LOADS,	  /* each iteration waits for a load whose address the last one gave */
	LIMIT_CHAIN,	  /* each waits for a result of the last */
	LIMIT_THROUGHPUT, /* iterations overlap */
	LIMIT_SLOW_LOAD,  /* they could, but the samples pile up at one load */
	LIMIT_KERNEL,	  /* it calls nothing, and yet its time goes elsewhere */
	LIMIT_LOCKS,
	LIMIT_CALLS,
	LIMIT_INNER_LOOPS,
};

/* The kinds of instruction in a stretch of code, each counted once however often it runs. */
struct mix {
	unsigned loads, stores, locks, prefetches;
	unsigned calls, branches, divisions;
	unsigned vectors;
	unsigned vector_bits; /* of the widest; or VECTOR_SCALABLE */
	unsigned fusible;     /* pairs of a comparison and the branch after it */
	unsigned undecoded;
};

struct chain_view {
	struct chain chain;	 /* without its steps */
	size_t length;		 /* in steps */
	string_vec instructions; /* the texts of its steps, as many as are worth showing */
};

struct anatomy {
	struct mix mix;		   /* without its inner loops */
	unsigned own_instructions; /* the same */
	unsigned path_length;	   /* instructions in an iteration, along the hottest way round */
	double issue_cycles;	   /* the least in which they could start */
	bool guessed;		   /* it has an indirect jump whose table was not found */
	bool hidden;		   /* calls or unknown instructions on the way may hide a chain */
	struct chain_view longest, chase;
	double load_share;	  /* of its own samples, at or just after a load: from 0 to 1 */
	double chase_share;	  /* the same, for the loads of a chase on any hot way round */
	double piled_share;	  /* for the loads that have far more than their part */
	double slowest_share;	  /* and for the one load that has the most */
	const char *slowest_load; /* its text, or NULL */
	bool slowest_decides;	  /* it lies apart from the chain, and a branch waits for it */
	enum limit limit;
};

/* Gives the anatomies of the first @count loops, in the arena of @loops. */
FALLIBLE anatomies_find(struct loops *loops, size_t count, struct anatomy **anatomies);
