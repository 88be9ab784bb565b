/* Changes to a whole list of events, before it is surveyed. */
#pragma once

#include "events/event.h"

/* For the events that name no mode of their own. With @renames, their names show it. */
FALLIBLE event_list_set_modes(struct event_list *list, unsigned modes, bool renames);

/*
 * Replaces each event that is a sum over PMUs by one for each, named PMU/EVENT/. With @only, a core
 * PMU, just its part of each core event is kept.
 */
FALLIBLE event_list_split_by_pmu(struct event_list *list, const struct pmu *only);
