#include "plan/bound.h"

#include <sys/param.h>

enum {
	MOST_TRACKED = 256, /* distinct masks or values; leaving some out only weakens the bound */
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

size_t packing_lower_bound(const struct packing_problem *problem, size_t pmu,
			   const struct bin *empty, const index_vec *events)
{
	struct distinct masks = { 0 }, extras[EXTRA_KINDS] = { 0 };
	uint64_t shared_with_general = 0;
	VEC_EACH(event, events) {
		const struct demand *demand = &problem->demands[*event * problem->pmu_count + pmu];
		if (!demand->counters)
			continue;
		note(&masks, demand->counters & empty->usable);
		note(&extras[demand->extra], demand->extra_value);
		if (demand->counters & GENERAL_COUNTERS)
			shared_with_general |= demand->counters & empty->usable;
	}
	note(&masks, shared_with_general);

	size_t bound = 1;
	for (enum extra_register extra = EXTRA_NONE + 1; extra < EXTRA_KINDS; extra++)
		bound = MAX(bound, howmany(extras[extra].count, extra_register_count(extra)));

	/* Hall's condition: the events that are confined to a set of counters must fit in it. */
	for (size_t i = 0; i < masks.count; i++) {
		size_t confined = 0, room = 0;
		VEC_EACH(event, events) {
			const struct demand *demand =
				&problem->demands[*event * problem->pmu_count + pmu];
			if (demand->counters &&
			    !(demand->counters & empty->usable & ~masks.values[i]))
				confined += 1 + demand->pair;
		}
		struct bin bin = *empty;
		while (masks.values[i] &&
		       bin_add(&bin, &(struct demand){ .counters = masks.values[i] }))
			room++;
		if (room)
			bound = MAX(bound, howmany(confined, room));
	}
	return bound;
}
