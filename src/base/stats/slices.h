/*
 * The totals of events that were counted only in slices of a run, with 95% intervals. Memory stops
 * growing after some thousand slices. docs/accuracy.md explains the method.
 */
#pragma once

#include "base/error.h"
#include "base/stats/slice_log.h"

/* @arena and the widths must outlive the log. */
FALLIBLE slices_start(struct slice_log *log, struct arena *arena, struct slice_layout layout);
void slices_clear(struct slice_log *log);

/* Leaves out a slice of no time. */
FALLIBLE slices_add(struct slice_log *log, struct slice slice, const double *counts);

struct slice_estimate {
	double total, margin; /* both 0 without any time seen */
	double seen, seen_time, unseen_time;
};

/* Where an event's estimate stands among those of slices_estimate(). */
static inline size_t slices_place(const struct slice_log *log, size_t pass, size_t event)
{
	return pass * log->widest + event;
}

FALLIBLE slices_estimate(const struct slice_log *log, struct arena *arena,
			 struct slice_estimate **estimates);
