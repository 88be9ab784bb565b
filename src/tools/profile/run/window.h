/*
 * What runs already cannot be run again, so it is counted while it is sampled: in a thread of its
 * own, since each of the two keeps its own time.
 */
#pragma once

#include "tools/profile/run/profiler.h"

struct window;

struct window *window_new(struct profiler *profiler); /* NULL without memory */
void window_free(struct window *window);	      /* accepts NULL */

/* The around_sampling() of a recording. */
FALLIBLE window_count(void *window, bool starting);

/* Afterwards: the counts and the timeline, if their steps are pending. */
FALLIBLE window_save(struct window *window);
