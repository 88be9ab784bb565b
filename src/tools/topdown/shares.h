/* What a tree's nodes came to, in one place over one time, and what follows from that. */
#pragma once

#include "count/metrics/tree.h"

enum doubt {
	DOUBT_RANGE = 1 << 0, /* below 0, or above 100% */
	DOUBT_SUM = 1 << 1,   /* with its siblings, it does not add up to the whole */
};

/* There is one for each node. A zeroed one has not been measured. */
struct share {
	bool measured;
	struct reading reading;	 /* in percent */
	const char *zero_events; /* if it is 0 or has no value, those of its events that read 0 */
	enum threshold_state counted_threshold;
	bool approximate; /* by its formula, which an interval does not allow for */

	/* From shares_judge(). */
	enum threshold_state threshold;
	unsigned doubts;
	double sum;    /* of it and its siblings, with DOUBT_SUM */
	bool critical; /* is on the way to the bottleneck */
};

static inline bool share_has_value(const struct share *share)
{
	return share->measured && reading_has_value(&share->reading);
}

static inline bool share_may_be_over(const struct share *share)
{
	return share->threshold >= THRESHOLD_UNSURE;
}

static inline double share_low(const struct reading *reading)
{
	return reading->has_interval ? reading->low : (double)reading->value;
}

static inline double share_high(const struct reading *reading)
{
	return reading->has_interval ? reading->high : (double)reading->value;
}

struct share share_of(const struct node *node, const struct metric_result *result);

/* Decides the thresholds and the doubts. */
void shares_judge(const struct tree *tree, struct share *shares);

enum certainty {
	CERTAIN,
	UNBOUNDED,  /* it rests on values that are not exact, and have no interval */
	INCOMPLETE, /* a rival has no value */
	UNSOUND,    /* it rests on shares that are out of range, or do not add up */
};

enum {
	CONTENDERS_MAX = 8,
};

struct finding {
	size_t node; /* the deepest that can be named, or NO_NODE */
	enum certainty certainty;
	/* Just below that: those which may be next, where the intervals leave it open. */
	size_t contenders[CONTENDERS_MAX], contender_count;
};

/* The bottleneck of the kind of core @pmu, from judged @shares. Marks the way to it. */
struct finding shares_find_bottleneck(const struct tree *tree, struct share *shares,
				      const char *pmu);

/*
 * Below @parent, or NO_NODE for all of the kind of core @pmu: wants the children, down to @level,
 * of what may be over its threshold, unless they have been measured. False if there are none.
 */
bool shares_want_below(struct tree *tree, const struct share *shares, size_t parent,
		       const char *pmu, unsigned level);
