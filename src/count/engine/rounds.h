/* The means of results over the rounds of an experiment, all of which have the same rows. */
#pragma once

#include "count/engine/results.h"
#include "events/event.h"

/* Starts zeroed, but for its arena and the events. */
struct rounds {
	struct arena *arena;
	const struct event_list *events;
	size_t count;
	struct results mean; /* right after rounds_finish() */
	struct figure *figures;
};

/* The first round's rows become those of the mean, so they must last as long. */
FALLIBLE rounds_add(struct rounds *rounds, const struct results *results);
void rounds_finish(struct rounds *rounds);
