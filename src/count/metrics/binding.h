/* Binds the operands of metrics to events, and computes the metrics from the events' readings. */
#pragma once

#include "count/metrics/derived.h"
#include "count/metrics/set.h"
#include "count/plan/plan.h"

struct bound_operand {
	size_t event;		/* SIZE_MAX if none counts it */
	struct reading absence; /* then why */
};

struct bound_metric {
	struct reading refusal; /* has no value if the metric cannot be counted here */
};

/* A zeroed binding can be freed. Choose its metrics with metric_set_add(), then bind it once. */
struct binding {
	struct metric_set set;
	const struct event_list *events;
	struct bound_operand *operands; /* for each of the set's */
	struct bound_metric *metrics;	/* likewise */
	size_t first_own_event;		/* from here on, the events are there only for metrics */
	unsigned modes;
};

struct binding_options {
	unsigned modes;	    /* for the operands that name none, or 0 */
	bool names_modes;   /* and their names show it */
	bool no_thresholds; /* what only they need is not counted */
	/* Or NULL. Gives NULL, or what is to follow the name of an event that cannot be used. */
	const char *(*object)(const struct event *event);
};

/* Appends to @events those that it lacks. A name that is unknown here is no error. */
FALLIBLE binding_bind(struct binding *binding, struct machine *machine, struct event_list *events,
		      struct binding_options options);
void binding_free(struct binding *binding);

/* Adds the events that must share a pass to @ties, and those that had better to @wishes,
 * unless that is NULL. */
FALLIBLE binding_tie(const struct binding *binding, struct arena *arena, pair_vec *ties,
		     pair_vec *wishes);

/* The modes to which the metric was narrowed, by the options or for lack of privilege; or 0. */
unsigned binding_modes(const struct binding *binding, size_t metric);

/* As an event would be named: "ipc:u", "cpu_atom/tma_retiring/". NULL without memory. */
const char *binding_label(const struct binding *binding, size_t metric, struct arena *arena);

static inline bool binding_refuses(const struct binding *binding, size_t metric)
{
	return !reading_has_value(&binding->metrics[metric].refusal);
}

/* The event of one of the set's operands, or NULL. */
const struct event *binding_event(const struct binding *binding, size_t operand);

struct binding_inputs {
	const struct reading *readings; /* for each event */
	const int *pass_of;		/* NULL if all were counted at once */
	enum passes_run passes;
	/* Or NULL. For each event, what makes its count comparable with those of other passes. */
	const double *factors;
};

/* *@results has one for each of the set's metrics. */
FALLIBLE binding_compute(const struct binding *binding, const struct binding_inputs *inputs,
			 struct arena *arena, struct metric_result **results);
