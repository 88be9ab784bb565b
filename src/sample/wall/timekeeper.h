/*
 * Follows threads through their switches, and tells all of their time as running, asleep or queued.
 * Records come in the order of time, which is that of timekeeper_now().
 */
#pragma once

#include "sample/wall/books.h"

void timekeeper_free(struct timekeeper *keeper);

/* For a thread that is there at the start. A kernel's own is left out. */
FALLIBLE timekeeper_adopt(struct timekeeper *keeper, struct task task);

/* The thread gets a CPU, or leaves it. */
FALLIBLE timekeeper_switch(struct timekeeper *keeper, struct task task, uint64_t time,
			   enum thread_activity activity);

/* Takes forks, execs and exits. */
FALLIBLE timekeeper_change(struct timekeeper *keeper, const struct change *change);

/* A sample of a thread that is leaving its CPU: first any glimpse, then any whole stack. */
FALLIBLE timekeeper_leaving(struct timekeeper *keeper, const struct sample *sample,
			    bool is_glimpse);

/* The thread of @sample wakes @tid, or an interrupt does so while it runs. */
FALLIBLE timekeeper_waking(struct timekeeper *keeper, pid_t tid, const struct sample *sample,
			   bool is_glimpse, bool by_interrupt);

/* Any thread's records may be missing between these times. */
FALLIBLE timekeeper_lose(struct timekeeper *keeper, uint64_t from, uint64_t to);

/* To be called about every WALL_TICK, once the records so far have come. */
FALLIBLE timekeeper_tick(struct timekeeper *keeper);
#define WALL_TICK (10 * MILLISECOND)

/* Once .end is set and the last record has come: cuts off what is going on, and writes all. */
FALLIBLE timekeeper_finish(struct timekeeper *keeper);
