/*
 * What a turn of the rotation adds to the counts. Each turn interrupts the threads that are
 * counted, and the kernel's work for that is counted as theirs. It is measured beforehand, by
 * rotating the same groups on a process that does nothing in the kernel itself.
 */
#pragma once

#include "count/engine/meter.h"
#include "host/process/supervisor.h"

enum placement {
	PLACED_APART,	 /* we are on another CPU, and interrupt the thread */
	PLACED_TOGETHER, /* we take its CPU */
	PLACEMENTS,
};

struct interference {
	/* For each member of the plan: what one turn adds for one running thread. */
	double *per_turn[PLACEMENTS];
	double uncertainty; /* the share by which that may be wrong */
	bool matters, several_cpus;
};

/* Without a @supervisor nothing is measured, and interference does not matter. */
FALLIBLE interference_measure(struct arena *arena, const struct plan *plan,
			      const struct supervisor *supervisor,
			      struct interference **interference);
