/* Metrics that are to be computed, and the events that they need. Pure functions of readings. */
#pragma once

#include "count/metrics/book.h"
#include "count/metrics/circumstances.h"
#include "events/formula/program.h"

struct chosen_metric {
	const struct metric *metric;
	index_vec operands; /* that its value needs, once constant conditions are settled */
	index_vec threshold_operands;	    /* that only its threshold needs */
	struct reason refusal;		    /* has a cause if it cannot be computed here at all */
	const struct reason *approximation; /* why even exact counts only estimate it, or NULL */
	struct program value, threshold;
};

/* A zeroed set is empty, and needs its book and circumstances before anything is added. */
struct metric_set {
	struct arena arena;
	const struct book *book;
	struct circumstances circumstances;
	VEC(struct operand) operands; /* each only once */
	VEC(struct chosen_metric) chosen;
	struct compiler *compiler;
};

/* *@index is its place in @set->chosen, where it may have been already. */
FALLIBLE metric_set_add(struct metric_set *set, const struct metric *metric, size_t *index);
void metric_set_free(struct metric_set *set);

enum threshold_state {
	THRESHOLD_NONE, /* it has none, or its operands have no values */
	THRESHOLD_BELOW,
	THRESHOLD_UNSURE, /* the intervals reach both sides */
	THRESHOLD_ABOVE,
};

struct metric_result {
	struct reading reading; /* in the metric's unit */
	enum threshold_state threshold;
	bool approximate; /* as its metric is; an interval does not allow for that */
	bool negative;	  /* a difference of estimates came out below 0, as the reason says */
};

/*
 * @operands has a reading for each of the set's, with times in seconds, as formulas have them.
 * The result's reason is an operand's, or lasts as long as the set. Not for two threads at once.
 */
struct metric_result metric_compute(const struct metric_set *set, size_t index,
				    const struct reading *operands);
