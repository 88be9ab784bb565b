/*
 * In Go a thread's sleep says nothing of why the program waits. Its goroutines do, as the roll
 * calls saw them. Who wakes a goroutine is not known, so they are judged by what they wait in.
 */
#pragma once

#include "sample/waits/timetable.h"

/* A goroutine that is parked or in a system call, or several at one place. */
struct sleeper {
	uint32_t bucket;
	double count;
};

/* It is ready with the first two members set, and the others zeroed. */
struct roll_call {
	const struct timetable *timetable;
	uint32_t process; /* the life of its first thread */

	uint64_t time, interval;
	VEC(struct sleeper) sleepers; /* those that are in the user's code */

	size_t next;
	index_vec threads;
};

void roll_call_free(struct roll_call *call);

/* Goes on to the process's next one. After the last, .interval is 0. */
FALLIBLE roll_call_next(struct roll_call *call);

/* Keeps the sleepers that most likely hold the program up, with counts that add up to 1. */
void roll_call_keep_suspects(struct roll_call *call);
