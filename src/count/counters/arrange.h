/* From events to a plan that the kernel has confirmed. */
#pragma once

#include "count/counters/capacity.h"

enum pinning {
	PIN_IF_NEEDED, /* pinned counters would starve a command that counts itself */
	PIN_ALWAYS,
	PIN_NEVER,
};

struct arrangement {
	struct plan plan;
	bool pinned;
	/* If the events did not simply fit: general counters, on the PMU with the fewest. */
	unsigned total, available, held;
	size_t plans_refused;
	size_t exact_runs; /* the passes that it takes to count without rotation */

	struct event_list own_events; /* anchors and timekeepers */
};

/* A zeroed one asks for the fewest passes, each for a run of its own. */
struct arrange_options {
	enum pinning pinning;
	pair_vec ties; /* each pair shares a group where it can, as do the user's {groups} */
	/*
	 * Ties that are kept, from the first, as far as they cost no pass and no anchor. To keep
	 * all of them, one pass more than the lower bound is spent.
	 */
	pair_vec wishes;
	/*
	 * Unless 0: with more exact runs than this, the plan is for rotation, and what can count
	 * all the time is in every pass.
	 */
	size_t rotates_above;
	/*
	 * Unless 0, a pass takes at most so many of a CPU's general counters. With PIN_NEVER, only
	 * free ones, and finding them takes none from anybody. For counting that goes on for days.
	 */
	unsigned ration;
};

/*
 * @events have been surveyed. Those that find no counter are ruled out. A {group} that is too large
 * for a device is dissolved.
 */
FALLIBLE arrange(struct arrangement *arrangement, struct machine *machine,
		 struct event_list *events, struct arrange_options options);

/* Accepts a zeroed struct. */
void arrangement_free(struct arrangement *arrangement);
