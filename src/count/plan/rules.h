/* What each vendor's counters can count, as the kernel's drivers have it. */
#pragma once

#include "count/plan/packing.h"
#include "events/event.h"
#include "host/machine/cpu.h"

struct demand rules_demand(const struct cpu_model *model, const struct event *event,
			   const struct event_code *code);

/*
 * Members must join a group in rising order of this. Apple's driver gives each in turn the first
 * counter that it can use, so those with few choices come first. Elsewhere all are equal.
 */
unsigned rules_place_in_group(const struct event_code *code);

/* Events for finding out how many counters there are. First, one that only general ones count. */
struct event_code rules_general_probe(const struct cpu_model *model, struct pmu *pmu);

/* One for each fixed @counter that the vendor's CPUs may have. False past the last. */
bool rules_fixed_probe(const struct cpu_model *model, struct pmu *pmu, size_t counter,
		       struct event_code *code);

/* Intel's top-down metrics are counted only in a group that `slots` leads. */
bool rules_is_slots(const struct event_code *code);
bool rules_needs_slots(const struct event_code *code);
struct event_code rules_slots(struct pmu *pmu);

static inline bool rules_uses_slots(const struct event *event)
{
	VEC_EACH(code, &event->codes)
		if (rules_is_slots(code) || rules_needs_slots(code))
			return true;
	return false;
}
