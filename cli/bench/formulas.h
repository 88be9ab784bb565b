/* The metrics of `perftally bench` that come from formulas, in terms that need no book. */
#pragma once

#include "cli/common/metric_request.h"
#include "count/counters/arrange.h"

struct bench_formulas;
struct binding_inputs;

struct bench_formula {
	const char *name, *label; /* the latter with its kind of core and its modes */
	const char *text, *unit;
	index_vec events;
	struct reading absence; /* has no value if it is known that there will be none */

	/* Of a node of the top-down tree; otherwise the level is 0. */
	unsigned level;
	const char *node, *parent, *pmu;
};

typedef VEC(struct bench_formula) bench_formula_vec;

/* Appends the events that they need. *@formulas is to be freed even after an error. */
FALLIBLE bench_formulas_bind(struct bench_formulas **formulas, const struct metric_request *request,
			     struct machine *machine, struct event_list *events, bool simulated);
void bench_formulas_free(struct bench_formulas *formulas); /* takes NULL */

FALLIBLE bench_formulas_tie(const struct bench_formulas *formulas, struct arena *arena,
			    pair_vec *ties, pair_vec *wishes);

/* Once the events have their plan. */
FALLIBLE bench_formulas_list(const struct bench_formulas *formulas, struct arena *arena,
			     bench_formula_vec *list);

/* Fills @values, in the order of that list, from a reading for each event. */
FALLIBLE bench_formulas_compute(const struct bench_formulas *formulas,
				const struct binding_inputs *inputs, struct reading *values);
