/* Counters that later threads inherit: what takes care because such a thread may be being born. */
#pragma once

#include "count/counters/group.h"

/*
 * A new thread copies its creator's state before a switch can reach it, and keeps that, as its own
 * offspring do. So this calls @flip, and again after the births that it may have met. Threads that
 * keep starting threads can outrun that: the counts must still be held against the witness.
 */
void later_threads_switch(const struct plan *plan, void (*flip)(void *context), void *context);

/* As group_read(), but waits for a thread that was preempted with half of its copy of the group. */
bool later_threads_read(int leader, size_t count, struct tally *tallies);
