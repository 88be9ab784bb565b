/* The branch instructions that stacks show: how each went, and how well it was predicted. */
#pragma once

#include "sample/branches/branches.h"

struct origin {
	uint32_t place;
	enum transfer transfer;
	const struct edge **edges; /* the most taken first */
	size_t edge_count;
	uint64_t taken, judged, mispredicted;
	uint64_t stacks; /* that show it taken */
	/* Where the way to it is known: how often it was then taken, and how often passed. */
	uint64_t followed, passed;
};

struct transfer_total {
	uint64_t taken, judged, mispredicted, stacks;
};

/* A zeroed one is empty. */
struct origins {
	VEC(struct origin) all; /* by function and address */
	uint64_t taken, judged, mispredicted;
	struct transfer_total totals[TRANSFER_COUNT];
};

FALLIBLE origins_find(const struct sample_sums *sums, const struct branch_history *history,
		      struct arena *arena, struct origins *origins);

/* Of unknown kinds, those with several targets count, which returns have too. */
bool origin_is_indirect(const struct origin *origin);

/* In percent of its executions. Filtered stacks cannot tell, unless it has no condition. */
struct reading origin_taken(const struct origin *origin);

/* In percent of the times that it was taken. */
struct reading origin_missed_when_taken(const struct origin *origin);

/* In percent of its executions. Stacks have no misses that fell through, so this may be partial. */
struct reading origin_missed(const struct origin *origin);
