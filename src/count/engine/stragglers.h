/*
 * A thread copies its creator's events early in its birth, long before anything shows that it is
 * there. If they are opened or switched in between, it is left without, or in the old state.
 */
#pragma once

#include "count/engine/site_rows.h"

/*
 * Waits until none of @threads can still be at that stage of a fork that it had begun before the
 * call. Those of which that is not sure after a while are added to @tracker's .forking.
 */
FALLIBLE stragglers_outwait(const task_vec *threads, struct tracker *tracker);

/* The same for the whole of a fork, which takes long in a process with much memory. */
FALLIBLE stragglers_outwait_forks(const task_vec *threads, struct tracker *tracker);

/* After a switch of banks that report each thread's end: repeats it until all have had it. */
FALLIBLE stragglers_switch(struct sites *sites);
