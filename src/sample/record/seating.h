/*
 * Chooses the precisions of a recording's events together. The highest often has a single counter,
 * or a PMU of its own, so events that each took it would have to take turns.
 */
#pragma once

#include "sample/record/source.h"

/*
 * Leaves each of @sources as precise as it can be while all have counters all the time, if they
 * can. Refuses a group that cannot have the precisions that were asked for.
 */
FALLIBLE seat_sources(struct sources *sources, const struct record_request *request,
		      struct record_outcome *outcome);
