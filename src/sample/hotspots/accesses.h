/* Samples of memory accesses: how long they took, what served them, and where the data was. */
#pragma once

#include "base/stats/spread.h"
#include "sample/hotspots/labels.h"
#include "sample/hotspots/share.h"

enum {
	ACCESS_LINE_SIZE = 64,
};

struct access {
	uint32_t event, stack;
	int32_t pid, tid;
	uint64_t address, source, latency, period;
	const char *mapping; /* of the address, as "[heap]"; or NULL */
};

typedef VEC(struct access) access_vec; /* in the arena of its sums */

/* A listener for sample_sums_load(), which keeps the samples that say any of the three. */
FALLIBLE accesses_listen(void *accesses, struct sample_sums *sums, const struct sample *sample,
			 uint32_t stack);

/* Drops those whose buckets a filter has taken out of @sums. */
FALLIBLE accesses_filter(access_vec *accesses, const struct sample_sums *sums);

enum access_key {
	ACCESS_BY_CODE,
	ACCESS_BY_LEVEL,
	ACCESS_BY_ADDRESS, /* a cache line of a process */
};

struct access_group {
	const struct access *dearest; /* which stands for it */
	uint32_t code;		      /* the label of that */
	uint64_t period, wait;	      /* the second is latency times period */
	uint64_t samples;
	struct spread latency; /* of those that have one */
};

struct access_summary {
	struct whole accesses, wait;
	VEC(struct access_group) groups; /* the longest wait first, then the most accesses */
};

/* No groups, if the samples of @event do not tell what they are to go @by. */
FALLIBLE accesses_summarise(const access_vec *accesses, size_t event, enum access_key by,
			    struct labels *labels, struct arena *arena,
			    struct access_summary *summary);

/* As "L2", "remote RAM" or "store, L1 miss", from a sample's data source. NULL without memory. */
const char *access_level_name(struct arena *arena, uint64_t source);
