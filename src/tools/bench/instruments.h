/* What counts the runs of a comparison: the machine's counters, in passes, or else Valgrind. */
#pragma once

#include "count/counters/arrange.h"
#include "count/counters/survey.h"
#include "count/engine/simulation.h"
#include "count/metrics/binding.h"

/* Zeroed, they can be given events, or freed. */
struct instruments {
	bool simulates;
	struct machine machine;
	struct event_list events;
	struct survey survey;
	struct arrangement arrangement; /* whose plan has no events in a simulation */
	struct simulation simulation;
};

/* @formulas are bound to the events, or NULL. @instruments must not move afterwards. */
FALLIBLE instruments_plan(struct instruments *instruments, const struct binding *formulas);
void instruments_free(struct instruments *instruments);
