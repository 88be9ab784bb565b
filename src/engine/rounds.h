/* The mean of one figure over the rounds of an experiment. */
#pragma once

#include "engine/experiment.h"
#include "stats/spread.h"

/* A zeroed one has seen no round. */
struct rounds {
	size_t count;
	struct result
		worst; /* the first round with the worst status, of those with a value if any */
	struct spread values;
	double coverage, margin; /* sums */
	uint64_t raw, running;
};

void rounds_add(struct rounds *rounds, const struct result *result);
struct result rounds_mean(const struct rounds *rounds);
