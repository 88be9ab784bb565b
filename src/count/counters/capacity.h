/* How many counters a PMU has, and how many are free, measured with real groups. */
#pragma once

#include "count/counters/trial.h"
#include "host/machine/cpu.h"

struct counter_stock {
	unsigned general;
	uint64_t fixed; /* FIXED_COUNTER() bits */
};

struct capacity {
	struct counter_stock total;    /* what the kernel would give to an only user */
	struct counter_stock free;     /* what nobody holds */
	struct counter_stock pinnable; /* the free ones, and those of holders that are not pinned */
};

/* The most copies of @member, up to @most, whose trial ends no worse than @enough. */
FALLIBLE capacity_of_copies(const struct member *member, struct site site, bool pinned,
			    enum trial_result enough, unsigned most, unsigned *copies);

/*
 * @capacity->total is measured only if it is zero: it is the same on all of a PMU's CPUs. Pinned
 * trials take counters from their holders; without @may_pin, only the free count as pinnable.
 */
FALLIBLE capacity_measure(struct machine *machine, const struct cpu_model *model, struct pmu *pmu,
			  struct site site, bool may_pin, struct capacity *capacity);

void capacity_keep_least(struct capacity *least, const struct capacity *other);
bool capacity_is_shared(const struct capacity *capacity); /* others hold some */
