/* The fewest passes that count a set of events. A pure function: it knows no kernel. */
#pragma once

#include "count/plan/problem.h"

struct packing {
	int *pass_of;	    /* for each event; the caller provides it */
	size_t passes;	    /* at least 1 */
	size_t lower_bound; /* no packing has fewer */
	size_t unplaced;    /* events that need a counter and got none */
};

FALLIBLE packing_solve(const struct packing_problem *problem, struct packing *packing);
