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
	/* If the events did not simply fit: general counters, on the PMU that is shortest of them.
	 */
	bool crowded;
	unsigned total, available, held;
	size_t plans_refused;
	size_t exact_runs; /* the passes that it takes to count without rotation */

	struct event_list own_events; /* anchors and timekeepers */
};

/*
 * @events have been surveyed. Those that find no counter are ruled out. Each pair of @ties shares a
 * group where it can, as do the user's {groups}; one that is too large for a device is dissolved.
 */
FALLIBLE arrange(struct arrangement *arrangement, struct machine *machine,
		 struct event_list *events, const pair_vec *ties, enum pinning pinning);

/*
 * The same, with @wishes: ties that are kept, from the first, as far as they cost no pass and no
 * anchor. To keep all of them, one pass more than the lower bound is spent.
 */
FALLIBLE arrange_with_wishes(struct arrangement *arrangement, struct machine *machine,
			     struct event_list *events, const pair_vec *ties,
			     const pair_vec *wishes, enum pinning pinning);

/*
 * The same, but with more exact runs than @runs_to_spare, and than one, the plan is for rotation:
 * what can count all the time is in every pass.
 */
FALLIBLE arrange_for_rotation(struct arrangement *arrangement, struct machine *machine,
			      struct event_list *events, const pair_vec *ties,
			      const pair_vec *wishes, enum pinning pinning, size_t runs_to_spare);

/*
 * For counting that goes on for days: a pass takes at most @ration of a CPU's general counters.
 * Unless it is @pinned, only free ones, and finding them takes none from anybody.
 */
FALLIBLE arrange_rationed(struct arrangement *arrangement, struct machine *machine,
			  struct event_list *events, unsigned ration, bool pinned);

/* Accepts a zeroed struct. */
void arrangement_free(struct arrangement *arrangement);
