/* A part of an event's samples, in percent, with its worth. */
#pragma once

#include "base/reading.h"
#include "sample/samples/sums.h"

/* What shares are taken of. A zeroed one has no samples. */
struct whole {
	uint64_t samples, period;
	double squares;	    /* the sum of the samples' squared periods */
	const char *damage; /* of the recording, or NULL */
	bool is_timed;	    /* the periods are measured, so chance has no part in them */
	bool is_inferred;   /* some of such periods, or of their places */
};

void whole_add(struct whole *whole, const struct bucket *bucket);

/* How many samples of equal weight would tell as much. Fewer, when a few carry most of it. */
double whole_effective_samples(const struct whole *whole);

/*
 * Estimated, with a 95% interval; or partial and without one, from a damaged recording. That of a
 * timed whole has no interval, and may be exact.
 */
struct reading whole_share(const struct whole *whole, uint64_t period);
