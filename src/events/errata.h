/* Events that a CPU is known to count wrongly. */
#pragma once

#include "events/event.h"

typedef VEC(struct reason) reason_vec;

/* Adds a warning for each erratum of this machine's CPUs. */
FALLIBLE errata_of_machine(struct machine *machine, struct arena *arena, reason_vec *warnings);

/* Only for those that affect @events. Reads nothing unless one of them has a suspect code. */
FALLIBLE errata_of_events(const struct event_list *events, struct arena *arena,
			  reason_vec *warnings);
