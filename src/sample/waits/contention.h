/* What threads did while they held a lock that another was waiting for. */
#pragma once

#include "sample/waits/timetable.h"

struct contention {
	double held;	/* nanoseconds that holders ran or slept */
	double known;	/* the part in which the holder is known, from its waking the waiter */
	double blurred; /* and that of summed waits, which may have been beside other work */
	double waited;	/* in which any lock was waited for; less than the first if holders are
			   mistaken */
};

/*
 * Adds that time to the @weights, by bucket. Where no waker is known, as with a spin lock, any
 * thread of the process that did not wait may be the holder. It is to be called before
 * stalls_find() fills in wakers.
 */
FALLIBLE contention_find(const struct timetable *timetable, uint64_t *weights,
			 struct contention *contention);
