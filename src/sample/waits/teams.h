/*
 * Threads that share out some work: one thread starts them together, they run the same function,
 * and those that are done end or wait at a barrier. Forked processes count too, unless they exec.
 */
#pragma once

#include "sample/waits/timetable.h"

/* In nanoseconds, and over all the times that such threads were started. */
struct team {
	VEC(double) work; /* of the busiest thread each time, of the second busiest, and so on */
	double even;	  /* what each would have, if all had the same */
	double idle;	  /* that they spent at barriers, or had ended before the last */
};

/*
 * The @team whose unequal shares cost the most; it has no work if there is none. The samples of its
 * busiest thread are added to the @weights, by bucket.
 */
FALLIBLE teams_find_uneven(const struct timetable *timetable, struct arena *arena,
			   uint64_t *weights, struct team *team);
