/* Binds the operands of metrics to events, and computes the metrics from the events' readings. */
#pragma once

#include "metrics/set.h"
#include "plan/plan.h"

struct bound_operand {
	size_t event;	       /* SIZE_MAX if none counts it */
	struct reason absence; /* then why */
};

/* A zeroed binding can be freed. Choose its metrics with metric_set_add(), then bind it once. */
struct binding {
	struct metric_set set;
	const struct event_list *events;
	struct bound_operand *operands; /* for each of the set's */
	struct reason *refusals;	/* for each metric; most have no cause */
	bool by_thread_branch; /* a formula for a whole core gave way to the vendor's for a thread */
};

struct binding_options {
	unsigned modes;	    /* for the operands that name none, or 0 */
	bool names_modes;   /* and their names show it */
	bool no_thresholds; /* what only they need is not counted */
};

/* Appends to @events those that it lacks. A name that is unknown here is no error. */
FALLIBLE binding_bind(struct binding *binding, struct machine *machine, struct event_list *events,
		      struct binding_options options);
void binding_free(struct binding *binding);

/* Adds the events that must share a pass to @ties, and those that had better to @wishes. */
FALLIBLE binding_tie(const struct binding *binding, struct arena *arena, pair_vec *ties,
		     pair_vec *wishes);

/* The modes to which the metric was narrowed, by the options or for lack of privilege; or 0. */
unsigned binding_modes(const struct binding *binding, size_t metric);

/* The event of one of the set's operands, or NULL. */
const struct event *binding_event(const struct binding *binding, size_t operand);

struct binding_inputs {
	const struct reading *readings; /* for each event */
	const int *pass_of;
	enum {
		PASSES_ROTATED,
		PASSES_ALIKE, /* each had a run, and the runs did the same work */
		PASSES_UNLIKE,
	} passes;
};

/* *@results has one for each of the set's metrics. */
FALLIBLE binding_compute(const struct binding *binding, const struct binding_inputs *inputs,
			 struct arena *arena, struct metric_result **results);
