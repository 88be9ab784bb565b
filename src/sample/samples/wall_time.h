/* What is made of the sums of a recording that has waits. */
#pragma once

#include "sample/samples/sums.h"

#define WALL_TIME "wall-time"

/* The event of that @part, or SIZE_MAX. */
size_t sample_sums_wall_event(const struct sample_sums *sums, enum wall_part part);

/*
 * Adds the event WALL_TIME, which has all of each thread's time. Its samples share the time for
 * which it ran. A wait has its frames of user mode, and then "[asleep]" or "[queued]".
 */
FALLIBLE sample_sums_add_wall_time(struct sample_sums *sums);

/*
 * All waits end in the same few functions. This moves those of @event up to their callers outside
 * the kernel and the system's libraries.
 */
void sample_sums_credit_callers(struct sample_sums *sums, size_t event);
