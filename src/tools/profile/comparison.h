/* Two profiles side by side. Their runs were not interleaved, so there are no verdicts. */
#pragma once

#include "tools/profile/diagnosis.h"

/* One figure of both. */
struct figure_pair {
	const char *name, *detail, *unit;
	const char *label; /* for people, if not the name */
	uint8_t depth;
	bool by_difference; /* the change is, and not in percent of what it was */
	size_t place;	    /* in the order in which they were first named */
	struct reading sides[2], change;
};

typedef VEC(struct figure_pair) figure_pair_vec;

struct comparison {
	figure_pair_vec counts, findings;
	figure_pair_vec nodes;	   /* each under its parent */
	figure_pair_vec functions; /* their own time a run; the largest difference first */
};

/* @made comes zeroed. */
FALLIBLE comparison_make(struct comparison *made, struct arena *arena,
			 const struct diagnosis sides[2]);

/* What each side lacks, and how the two differ in other ways than their figures. */
void comparison_explain(const struct diagnosis sides[2], struct report *report);
