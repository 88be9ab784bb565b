/*
 * The totals of events that were counted only in slices of a run, with 95% intervals. Memory stops
 * growing after some thousand slices. docs/accuracy.md explains the method.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* A slice has the counts of the anchors, which every pass has, and then those of its own pass. */
struct slice_layout {
	size_t passes, anchors;
	const size_t *widths; /* the number of each pass's own events */
	bool knows_work;
	size_t work; /* the anchor that counts instructions or cycles */
};

struct slice {
	double time;
	size_t pass;
};

struct slice_log {
	struct arena *arena;
	struct slice_layout layout;
	size_t widest; /* of the passes */
	VEC(struct slice) slices;
	VEC(double) counts;
	struct slice_sums *settled; /* what the slices that were dropped have given */
};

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
