/* What measurements say: pure functions of trials. See docs/bench.md. */
#pragma once

#include "base/error.h"
#include "tools/bench/trials.h"

enum verdict {
	VERDICT_INCONCLUSIVE,
	VERDICT_EQUIVALENT,
	VERDICT_BETTER,
	VERDICT_WORSE
};
enum gate_result {
	GATE_NONE,
	GATE_PASSED,
	GATE_OPEN,
	GATE_FAILED
}; /* from best to worst */

struct comparison {
	size_t contender, metric;
	const struct measure *measure; /* of that metric */
	size_t reference;	       /* a contender of these trials, or of the saved ones */
	double change, low, high;      /* in percent or points; NaN where the reference is 0 */
	double difference;	       /* in the metric's unit */
	double theirs, ours; /* from bench_run(): medians, or against saved results means */
	enum verdict verdict;
	enum gate_result gate;
	double rounds_needed;  /* in all, for a verdict that is lacking; 0 if none will do */
	size_t rounds_lacking; /* before any interval may exclude 0, where this one would have */
	const char *obstacle;  /* what keeps it inconclusive, if that is not noise */
};

typedef VEC(struct comparison) comparison_vec;

/* For a metric without a direction "worse" is "higher" and "better" is "lower". */
const char *verdict_word(const struct comparison *comparison);

/* The trials to compare with, where they are not each other's reference. */
struct baseline {
	const struct trials *trials;
	size_t *contender_of, *metric_of; /* for each of ours; SIZE_MAX for none */
};

/*
 * Compares each contender with the reference, or with @baseline unless that is NULL. All intervals
 * together miss with at most @share of the 5% risk.
 */
FALLIBLE verdicts_find(const struct trials *trials, const struct baseline *baseline, double share,
		       struct arena *arena, comparison_vec *found);

/*
 * When a comparison may be looked at, and with what risk. Every look is a chance of a false
 * verdict, so the risks of all add up to the whole. Most is kept for the last, at which the rounds
 * end anyway. A zeroed one has had no look.
 */
struct looks {
	size_t taken;
	size_t next; /* the number of rounds for the next */
	double spent;
};

/* The share of the risk for a look after @rounds, which counts as taken; 0 if none is due. */
double looks_take(struct looks *looks, size_t rounds);

/* The share that is left for the last look. */
static inline double looks_left(const struct looks *looks)
{
	return 1 - looks->spent;
}

/*
 * Takes a look if one is due. *@share is that look's if it settles the primary metric and every
 * gate, and otherwise 0. A lone command is settled when its own centre is known to its margin.
 */
FALLIBLE verdicts_look(const struct trials *trials, const struct baseline *baseline,
		       struct looks *looks, double *share);

struct summary {
	double median, mean, deviation, least, most;
	double drift; /* in percent, from the first third to the last; 0 unless clear */
};

FALLIBLE summary_of(const struct trials *trials, size_t contender, size_t metric,
		    struct summary *summary);
