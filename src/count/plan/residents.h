/*
 * Chooses what counts all the time while the rest takes turns: all of a kind of core whose events
 * fit, what has a fixed counter, and whatever else the passes leave room for.
 */
#pragma once

#include "count/plan/plan.h"

/*
 * @problem has the demands of @events, and after them those of @layout's candidates for anchors.
 * @layout comes with a solution to it, and leaves with the one for rotation.
 */
FALLIBLE residents_choose(struct arena *arena, const struct packing_problem *problem,
			  const struct event_list *events, struct plan_layout *layout);
