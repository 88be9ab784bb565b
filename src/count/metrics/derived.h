/* Values that follow from counts: ratios, rates and totals. Pure functions of readings. */
#pragma once

#include "events/event.h"

enum derivation_kind {
	DERIVED_RATIO, /* event / other */
	DERIVED_TOTAL, /* event + other: the same event in user and in kernel mode */
	DERIVED_CPUS,  /* event / wall time */
	DERIVED_GHZ,   /* event / CPU time */
	DERIVED_RATE,  /* the same, a second */
};

struct derivation {
	enum derivation_kind kind;
	const char *name; /* for machines, as "ipc:u" */
	const char *unit; /* for people, as "instructions a cycle" */
	double factor;
	size_t event, other;
};

typedef VEC(struct derivation) derivation_vec;

/* One derivation for each event that has one, in the events' order; then the totals. */
FALLIBLE derivations_find(struct arena *arena, const struct event_list *events,
			  derivation_vec *found);

static inline bool derivation_has_other(const struct derivation *derivation)
{
	return derivation->kind == DERIVED_RATIO || derivation->kind == DERIVED_TOTAL;
}

enum passes_run {
	PASSES_ROTATED,
	PASSES_ALIKE, /* each had a run, and the runs did the same work */
	PASSES_MOVED, /* the same work, but maybe not on the same CPUs */
	PASSES_UNLIKE,
};

/* Lowers the status of @value, whose operands come from different passes, as far as need be. */
void reading_from_several_passes(struct reading *value, enum passes_run passes);

struct derivation_inputs {
	const struct reading *readings; /* for each event */
	const int *pass_of; /* operands from different passes were not counted together */
	struct reading wall_time, cpu_time;
};

struct reading derivation_value(const struct derivation *derivation,
				const struct derivation_inputs *inputs);
