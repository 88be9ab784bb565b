#include "count/plan/bound.h"

#include <sys/param.h>

enum {
	MOST_TRACKED = 256, /* distinct masks; leaving some out only weakens the bound */
};

typedef VEC(uint64_t) mask_vec;

static void note(mask_vec *seen, uint64_t mask)
{
	if (seen->count < MOST_TRACKED && !VEC_HAS(seen, mask))
		seen->items[seen->count++] = mask;
}

static int ascending(const void *a, const void *b)
{
	return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Each value needs a register in some pass. */
static size_t bound_by_registers(const struct packing_problem *problem, size_t pmu,
				 const struct bin *empty, const index_vec *events, uint64_t *values)
{
	size_t bound = 0;
	for (enum extra_register extra = EXTRA_NONE + 1; extra < EXTRA_KINDS; extra++) {
		size_t count = 0, distinct = 0;
		VEC_EACH(event, events) {
			const struct demand *demand = demand_in(problem, *event, pmu);
			if (demand->counters && demand->extra == extra)
				values[count++] = demand->extra_value;
		}
		if (!count)
			continue;
		qsort(values, count, sizeof(*values), ascending);
		for (size_t i = 0; i < count; i++)
			distinct += !i || values[i] != values[i - 1];
		bound = MAX(bound, howmany(distinct, empty->extras_usable[extra]));
	}
	return bound;
}

static size_t room_in(const struct bin *empty, uint64_t counters)
{
	struct bin bin = *empty;
	size_t room = 0;
	while (counters && bin_add(&bin, &(struct demand){ .counters = counters }))
		room++;
	return room;
}

/* Hall's condition: the events that are confined to a set of counters must fit in it. */
static size_t bound_by_counters(const struct packing_problem *problem, size_t pmu,
				const struct bin *empty, const index_vec *events)
{
	uint64_t tracked[MOST_TRACKED];
	mask_vec masks = { tracked };
	uint64_t shared_with_general = 0;
	VEC_EACH(event, events) {
		uint64_t counters = demand_in(problem, *event, pmu)->counters;
		note(&masks, counters & empty->usable);
		if (counters & GENERAL_COUNTERS)
			shared_with_general |= counters & empty->usable;
	}
	note(&masks, shared_with_general);

	size_t bound = 0;
	VEC_EACH(mask, &masks) {
		size_t confined = 0, sole = 0, room = room_in(empty, *mask);
		VEC_EACH(event, events) {
			const struct demand *demand = demand_in(problem, *event, pmu);
			if (demand->counters && demand->sole)
				sole++;
			else if (demand->counters && !(demand->counters & empty->usable & ~*mask))
				confined += 1 + demand->pair;
		}
		if (sole)
			confined += sole * room_in(empty, *mask & GENERAL_COUNTERS);
		if (room)
			bound = MAX(bound, howmany(confined, room));
	}
	return bound;
}

size_t packing_lower_bound(const struct packing_problem *problem, const struct bin *empty,
			   const index_vec *events, uint64_t *scratch)
{
	size_t bound = 0;
	for (size_t pmu = 0; pmu < problem->pmu_count; pmu++) {
		size_t registers = bound_by_registers(problem, pmu, &empty[pmu], events, scratch),
		       counters = bound_by_counters(problem, pmu, &empty[pmu], events);
		bound = MAX(bound, MAX(registers, counters));
	}
	return bound;
}
