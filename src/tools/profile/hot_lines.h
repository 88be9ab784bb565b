/* The CPU time of each line that stacks are laid at, whatever form that time took. */
#pragma once

#include "tools/profile/budget.h"

/* Or a whole function, if it has no lines. All numbers are shares of the CPU time. */
struct hot_line {
	const struct stack_frame *frame; /* of the samples of time, if they have it */
	double sampled[CAUSE_COUNT];
	double inferred[CAUSE_COUNT]; /* kernel time without samples */
	double total;
	double cut;	  /* of that, in stacks that are not whole */
	enum cause cause; /* its own work, unless overheads are most of it: then the largest */
	bool reported;
};

/* It has work, page faults, system calls and allocation. Other rules have the other causes. */
struct hot_lines {
	VEC(struct hot_line) all; /* the hottest first */
	struct hot_line unplaced;
};

FALLIBLE hot_lines_find(struct hot_lines *lines, struct arena *arena,
			const struct saved_profile *saved, const struct budget *budget);
