/* How the work of each pass's run was shared among a hybrid CPU's kinds of core. */
#pragma once

#include "count/engine/meter.h"
#include "count/metrics/binding.h"

/* The anchor's counts, with the kinds in the order in which the plan's anchors have them. */
struct work_by_kind {
	double counts[PACKING_PMU_MAX];
};

struct work_by_kind kinds_harvest(const struct meter *meter, enum period period);
void kinds_add(struct work_by_kind *sum, const struct work_by_kind *run);

/*
 * The scheduler may share out the same work differently in each run. Tells @inputs where a kind's
 * share of @passes differs by more than @tolerance.
 */
FALLIBLE kinds_compare(const struct plan *plan, const struct work_by_kind *passes, double tolerance,
		       struct arena *arena, struct binding_inputs *inputs);
