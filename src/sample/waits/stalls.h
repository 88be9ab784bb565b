/*
 * Where the wall-clock time of a whole program went. Most threads that sleep cause nothing: they
 * wait for work, or for another that does some. A stall is a time in which none runs or is ready.
 */
#pragma once

#include "sample/waits/timetable.h"

/* In nanoseconds. Together, they are the time in which any thread lived. */
struct time_split {
	double working; /* as long as that would have taken without other programs */
	double queued;	/* and how much longer it took */
	double stalled;
};

/*
 * Adds each stall to the @weights, by bucket, of the sleep that it is due to. That is found by
 * following the first thread's sleep to the thread that ends it, and so on: it is the last of those
 * in the user's code, or else the very last. In Go it is a goroutine's. Wakers that the recording
 * lacks are filled in, where the times tell them.
 */
FALLIBLE stalls_find(struct timetable *timetable, uint64_t *weights, struct time_split *split);
