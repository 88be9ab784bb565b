#include "count/plan/bound.h"

#include <sys/param.h>

enum {
	MOST_TRACKED = 256, /* distinct masks; leaving some out only weakens the bound */
};

struct distinct {
	uint64_t values[MOST_TRACKED];
	size_t count;
};

static void note(struct distinct *seen, uint64_t value)
{
	for (size_t i = 0; i < seen->count; i++)
		if (seen->values[i] == value)
			return;
	if (seen->count < MOST_TRACKED)
		seen->values[seen->count++] = value;
}

static const struct demand *demand_of(const struct packing_problem *problem, size_t event,
				      size_t pmu)
{
	return &problem->demands[event * problem->pmu_count + pmu];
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
			const struct demand *demand = demand_of(problem, *event, pmu);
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
	struct distinct masks = { 0 };
	uint64_t shared_with_general = 0;
	VEC_EACH(event, events) {
		uint64_t counters = demand_of(problem, *event, pmu)->counters;
		note(&masks, counters & empty->usable);
		if (counters & GENERAL_COUNTERS)
			shared_with_general |= counters & empty->usable;
	}
	note(&masks, shared_with_general);

	size_t bound = 0;
	for (size_t i = 0; i < masks.count; i++) {
		size_t confined = 0, sole = 0, room = room_in(empty, masks.values[i]);
		VEC_EACH(event, events) {
			const struct demand *demand = demand_of(problem, *event, pmu);
			if (demand->counters && demand->sole)
				sole++;
			else if (demand->counters &&
				 !(demand->counters & empty->usable & ~masks.values[i]))
				confined += 1 + demand->pair;
		}
		if (sole)
			confined += sole * room_in(empty, masks.values[i] & GENERAL_COUNTERS);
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
