/* Time, and where the calling thread runs. */
#pragma once

#include <time.h>

#include "base/cpus.h"

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t nanoseconds_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* In nanoseconds since 1970. */
uint64_t host_date(void);
uint64_t host_boot_date(void);

uint64_t host_now(void);      /* monotonic nanoseconds */
uint64_t host_raw_now(void);  /* the same, at a rate that is never adjusted */
uint64_t host_cpu_time(void); /* of the calling thread; takes a system call */
uint64_t host_tick(void);     /* nanoseconds between the kernel's timer ticks */

/* For a millisecond. host_sleep() would link the handling of signals into the library. */
void host_nap(void);

/*
 * The kernel frees closed events and ended threads after an RCU grace period, in the time of
 * whatever runs then. On an idle machine that is over within so many nanoseconds.
 */
uint64_t host_grace_period(void);

int host_current_cpu(void);
bool host_allowed_cpus(struct cpus *set);

/* On success the thread is on one of @set by the time that these return. */
bool host_confine(const struct cpus *set);
bool host_move_to(int cpu);

/*
 * Asks for this thread to be woken on time, even on a busy CPU. Children would inherit that, so it
 * must begin after they are made, and end before the next.
 */
struct haste {
	bool begun;
	int timer_slack;
	uint64_t time_slice;
};
struct haste host_begin_haste(void);
void host_end_haste(struct haste *haste);

/* A zeroed one has not begun. */
struct precedence {
	bool begun;
	int nice; /* from before */
};

/* Gives this thread, and those that it starts meanwhile, the highest priority, if the user may. */
struct precedence host_begin_precedence(void);
void host_end_precedence(struct precedence *precedence);
