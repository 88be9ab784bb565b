/* The kernel's own view of all perf events, through BPF. */
#pragma once

#include "host/files.h"
#include "host/perf/sighting.h"

struct inspection {
	/*
	 * Contexts are walked twice, before and after the places that keep events alive: an event
	 * that is in one only once came or went meanwhile. This process's events are left out.
	 */
	VEC(struct sighting) sightings;
	bool all_cpus; /* otherwise the kernel's own events may be missing */
};

/* Without privilege the error is TALLY_ERROR_DENIED, and nothing was loaded to find that out. */
FALLIBLE host_inspect(struct misread *misread, struct arena *arena, const struct cpus *online,
		      struct inspection *inspection);
