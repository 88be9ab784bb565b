/* The cycle of a graph that takes the most time for each lap. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

/* @to waits for @from. */
struct link {
	uint32_t from, to;
	uint16_t time;
	uint8_t laps; /* every cycle must have one at least */
	uint8_t tag;  /* the caller's */
};

typedef VEC(struct link) link_vec;

/* Gives its links, each @from being the @to of the next; none if no cycle takes any time. */
FALLIBLE slowest_cycle(struct arena *arena, const link_vec *links, uint32_t node_count,
		       link_vec *cycle);
