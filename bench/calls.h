/* Times a call that takes less than the clock's own reading. */
#pragma once

#include <stdio.h>
#include <time.h>

/* Prints the nanoseconds for one @call, in the best of some batches. In the lab, instructions. */
#define TIME_CALLS(call)                                                                           \
	do {                                                                                       \
		double least = 1e18;                                                               \
		for (int batch = 0; batch < 10; batch++) {                                         \
			double start = nanoseconds_now();                                          \
			for (int i = 0; i < BATCH; i++) {                                          \
				call;                                                              \
			}                                                                          \
			double time = nanoseconds_now() - start;                                   \
			least = time < least ? time : least;                                       \
		}                                                                                  \
		printf("%.1f\n", least / BATCH);                                                   \
	} while (0)

enum {
	BATCH = 200
};

static inline double nanoseconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}
