/*
 * The total of an event that was counted only in slices of a run, with a 95% interval. It takes
 * constant memory, however long the run. docs/accuracy.md explains the method.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What a slice holds. The last two are known of every slice, so they can correct the first. */
enum quantity {
	QUANTITY_COUNT,
	QUANTITY_WORK,	/* the anchor's count, or 0 */
	QUANTITY_TURNS, /* 1: each turn adds the same to a slice, however long that is */
	QUANTITIES,
};

struct slice {
	double time;
	double of[QUANTITIES];
};

/* Sums of the products of each two quantities. */
struct products {
	double of[QUANTITIES][QUANTITIES];
};

/* A zeroed series is empty. */
struct slice_series {
	size_t slices;
	struct slice seen,
		unseen;	     /* all of the event's own slices; all others, but for the count */
	struct slice filled; /* what interpolation puts in the gaps that are closed */
	struct slice last;
	double gap, first_gap; /* since the last slice; before the first */

	/* Of the changes in rate from one slice to the next, each times the gap between them. */
	struct slice last_change;
	struct products changes, successive;
	double fourth_powers;
};

void slices_add_own(struct slice_series *series, double time, double count, double work);
void slices_add_other(struct slice_series *series, double time, double work);

struct slice_estimate {
	double total, margin;
};

/* Needs at least one own slice of some length. */
struct slice_estimate slices_estimate(const struct slice_series *series);
