/* What the two ways of finding holders share. */
#pragma once

#include "count/holders/holder.h"
#include "events/event.h"
#include "host/perf/inspector.h"

struct named_pmu {
	struct pmu *pmu;
	bool parsed;
	size_t first, end; /* its own among the search's aliases */
};

struct search {
	struct holders *holders;
	struct arena scratch;
	struct machine machine;
	struct event_list aliases;
	VEC(struct named_pmu) pmus;
};

void search_free(struct search *search); /* but not its holders */

/* Adds the holders in what BPF saw. Reorders the sightings. */
FALLIBLE search_inspected(struct search *search, struct inspection *inspection);

/* Adds the processes that procfs shows to have events. */
FALLIBLE search_listed(struct search *search);

/* Gives @event to the holder with the kind, pid and comm of @who, which is added if it is new. */
FALLIBLE search_add(struct search *search, struct holder who, struct held_event event);

/* Sets the name, as `stat -e` takes it, and the PMU and counter of @event. @traced is its
 * tracepoint or probe, or NULL. */
FALLIBLE search_name(struct search *search, const struct perf_event_attr *attr, uint32_t pmu_type,
		     const char *traced, struct held_event *event);

#define WATCHDOG_HOLDER ((struct holder){ HOLDER_WATCHDOG, .comm = "NMI watchdog" })
