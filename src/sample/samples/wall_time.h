/* What is made of the sums of a recording that has waits. */
#pragma once

#include "sample/samples/sums.h"

#define WALL_TIME "wall-time"

/* @name may be NULL. */
bool event_is_of_waits(const char *name);

/* The event of that @part, or SIZE_MAX. */
size_t sample_sums_wall_event(const struct sample_sums *sums, enum wall_part part);

/* Why all times are lower bounds, even if the file is not damaged; or NULL. */
const char *sample_sums_missing_time(const struct sample_sums *sums);

/*
 * Adds the event WALL_TIME, which has all of each thread's time. Its samples share the time for
 * which it ran. A wait has its frames of user mode, and then "[asleep]" or "[queued]". Only
 * the buckets of samples have squares.
 */
FALLIBLE sample_sums_add_wall_time(struct sample_sums *sums);

/*
 * All waits end in the same few functions. So a wait is credited to its innermost caller outside
 * the kernel and the system's libraries. Any other @bucket keeps its stack.
 */
uint32_t sample_sums_credited_stack(const struct sample_sums *sums, const struct bucket *bucket);

/* Moves the buckets of @event to those stacks. */
void sample_sums_credit_callers(struct sample_sums *sums, size_t event);
