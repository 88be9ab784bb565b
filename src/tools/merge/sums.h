/* Each quantity over all ranks, with its worth: a pure function of the parts. */
#pragma once

#include "tools/merge/selection.h"

struct total {
	const struct quantity *quantity;
	const char *label;  /* its name, with the region, cgroup or PMU that tells it from others */
	struct reading sum; /* its status is that of all these figures */
	long double least, most;
	unsigned least_rank, most_rank;
	size_t valued;	 /* ranks, or hosts, that have a value */
	size_t critical; /* ranks whose bottleneck it is */
	bool repeated;	 /* several ranks of one host have counted it, and only one is taken */

	/* While adding up. */
	struct reading gap; /* the worst of those without a value */
	size_t gaps;
	unsigned pass;
	bool seen, awaited;
};

typedef VEC(struct total) total_vec;

/* Counts, then metrics, then nodes, each in the order of the files. All is in @parts' arena. */
FALLIBLE sum_up(total_vec *totals, struct parts *parts, const struct selection *selection);

static inline long double total_mean(const struct total *total)
{
	return total->sum.value / total->valued;
}

/* How far the greatest value is above the mean, in percent; NaN if that has no meaning. */
double total_imbalance(const struct total *total);

/* What --by calls it. */
static inline const char *total_measure_name(const struct total *total)
{
	return total->quantity->region ? total->label : total->quantity->name;
}

/* Whether it is user or system time, and estimated only as those always are. */
bool total_is_by_ticks(const struct total *total);

/* One rank's share in a total, or the mean of a host's. */
struct contribution {
	const struct part *part;
	struct reading reading;
	size_t ranks;
};

typedef VEC(struct contribution) contribution_vec;

/* Adds one for each rank that has a value, in order. They are in @parts' arena. */
FALLIBLE total_by_rank(const struct total *total, struct parts *parts,
		       const struct selection *selection, contribution_vec *ranks);
