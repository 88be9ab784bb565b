#include "tools/topdown/shares.h"

#include <sys/param.h>

/* In points of percent. The first two are what rounding, and Intel's 8-bit shares, account for. */
#define LEAST_SHARE (-0.05)
#define MOST_SHARE 100.5
#define SUM_TOLERANCE 5
#define NOISE_BELOW_ZERO 1

#define CHILD_EACH(child, tree, above, kind)                                                       \
	for (size_t child = (above) == NO_NODE ? 0 : (above) + 1;                                  \
	     (child) <                                                                             \
	     ((above) == NO_NODE ? (tree)->nodes.count : (tree)->nodes.items[above].end);          \
	     (child) = (tree)->nodes.items[child].end)                                             \
		if (text_equal((tree)->nodes.items[child].pmu, kind))

struct share share_of(const struct node *node, const struct metric_result *result)
{
	struct share share = { true, result->reading, .counted_threshold = result->threshold,
			       .approximate = result->approximate };
	reading_scale(&share.reading, node_percent_factor(node) / node->metric->scale);
	return share;
}

static enum threshold_state by_rule(const struct tree *tree, const struct share *shares, size_t at,
				    bool alone)
{
	const struct node *nodes = tree->nodes.items;
	const struct rule *rule = nodes[at].rule;
	const size_t *operand = tree->rules.chosen.items[rule->chosen].operands.items;
	VEC_EACH(named, &rule->nodes) {
		struct reading *reading = &tree->rule_operands[*operand++];
		bool below = *named > at && *named < nodes[at].end;
		*reading = share_has_value(&shares[*named]) && !(alone && below)
				   ? shares[*named].reading
				   : reading_exact(0);
		reading_scale(reading, 1 / node_percent_factor(&nodes[*named]));
	}
	return metric_compute(&tree->rules, rule->chosen, tree->rule_operands).threshold;
}

/* In percent. Useful work deserves attention only when there is little else to gain. */
static double default_limit(const struct node *node)
{
	static const struct {
		char name[24];
		uint8_t limit;
	} limits[] = {
		{ "frontend_bound", 15 },
		{ "bad_speculation", 15 },
		{ "retiring", 70 },
		{ "unstalled_cycles", 70 },
		{ "light_operations", 60 },
		{ "retiring_fastpath", 60 },
		{ "retiring_from_fastpath", 60 },
	};
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (text_equal_any_case(node->name, limits[i].name))
			return limits[i].limit;
	return node->level == 1 ? 20 : 10;
}

static enum threshold_state by_default(const struct tree *tree, const struct share *shares,
				       size_t at)
{
	const struct node *node = &tree->nodes.items[at];
	const struct reading *reading = &shares[at].reading;
	enum threshold_state own = share_low(reading) > default_limit(node)    ? THRESHOLD_ABOVE
				   : share_high(reading) > default_limit(node) ? THRESHOLD_UNSURE
									       : THRESHOLD_BELOW;
	enum threshold_state above =
		node->parent == NO_NODE ? THRESHOLD_NONE : shares[node->parent].threshold;
	return above != THRESHOLD_NONE && above < own ? above : own;
}

/* Nodes that were not measured count as 0; with @alone, so do all below the node @at. */
static enum threshold_state threshold_decide(const struct tree *tree, const struct share *shares,
					     size_t at, bool alone)
{
	const struct node *node = &tree->nodes.items[at];
	if (!share_has_value(&shares[at]))
		return THRESHOLD_NONE;
	return node->rule		 ? by_rule(tree, shares, at, alone)
	       : node->metric->threshold ? shares[at].counted_threshold
					 : by_default(tree, shares, at);
}

/* A part can fall short of the whole while others are missing, but it can never exceed it. */
static void check_sum(const struct tree *tree, struct share *shares, size_t parent, const char *pmu)
{
	struct reading whole = parent == NO_NODE ? reading_exact(100) : shares[parent].reading;
	double sum = 0, low = 0, high = 0;
	size_t known = 0, missing = 0;
	CHILD_EACH(child, tree, parent, pmu) {
		const struct reading *part = &shares[child].reading;
		if (!share_has_value(&shares[child])) {
			missing++;
			continue;
		}
		known++;
		sum += (double)part->value;
		low += share_low(part);
		high += share_high(part);
	}
	bool too_much = low > share_high(&whole) + SUM_TOLERANCE,
	     too_little = high < share_low(&whole) - SUM_TOLERANCE && !missing && known > 1;
	CHILD_EACH(child, tree, parent, pmu) {
		if ((too_much || too_little) && share_has_value(&shares[child])) {
			shares[child].doubts |= DOUBT_SUM;
			shares[child].sum = sum;
		}
	}
}

void shares_judge(const struct tree *tree, struct share *shares)
{
	const struct node *nodes = tree->nodes.items;
	for (size_t at = 0; at < tree->nodes.count; at++) {
		struct share *share = &shares[at];
		bool outside =
			share->reading.value < LEAST_SHARE || share->reading.value > MOST_SHARE;
		share->doubts = share_has_value(share) && outside ? DOUBT_RANGE : 0;
		share->threshold = threshold_decide(tree, shares, at, false);
		share->critical = false;
	}
	VEC_EACH(pmu, &tree->kinds)
		check_sum(tree, shares, NO_NODE, *pmu);
	/* From level 3 on, nodes overlap, and many are shares of cycles and not of slots. */
	for (size_t at = 0; at < tree->nodes.count; at = nodes[at].end)
		if (share_has_value(&shares[at]))
			check_sum(tree, shares, at, nodes[at].pmu);
}

/* A node that is over its threshold only because a child is, weighs what that child does. */
static const struct reading *weight_of(const struct tree *tree, const struct share *shares,
				       size_t at)
{
	const struct reading *heaviest = NULL;
	if (threshold_decide(tree, shares, at, true) == THRESHOLD_BELOW)
		CHILD_EACH(child, tree, at, tree->nodes.items[at].pmu)
			if (share_may_be_over(&shares[child]) &&
			    (!heaviest || shares[child].reading.value > heaviest->value))
				heaviest = &shares[child].reading;
	return heaviest ?: &shares[at].reading;
}

static size_t heaviest_child(const struct tree *tree, const struct share *shares, size_t parent,
			     const char *pmu)
{
	size_t best = NO_NODE;
	CHILD_EACH(child, tree, parent, pmu)
		if (share_may_be_over(&shares[child]) &&
		    (best == NO_NODE ||
		     weight_of(tree, shares, child)->value > weight_of(tree, shares, best)->value))
			best = child;
	return best;
}

static enum certainty certainty_among(const struct tree *tree, const struct share *shares,
				      size_t parent, const char *pmu)
{
	enum certainty worst = CERTAIN;
	CHILD_EACH(child, tree, parent, pmu) {
		const struct share *share = &shares[child];
		bool loose = share->approximate ||
			     (share->reading.status != TALLY_EXACT && !share->reading.has_interval);
		/* What a share lacks of 0, its siblings have too much; a little is only noise. */
		bool noise =
			share->reading.value < 0 && share_high(&share->reading) > -NOISE_BELOW_ZERO;
		bool unsound = share->doubts & DOUBT_SUM || (share->doubts && !noise);
		/* A trouble whose events never happened is no rival. */
		bool absent = parent != NO_NODE && share->zero_events && !share_has_value(share);
		if (share->measured && !absent)
			worst = MAX(worst, !share_has_value(share) ? INCOMPLETE
					   : unsound		   ? UNSOUND
					   : loose		   ? UNBOUNDED
								   : CERTAIN);
	}
	return worst;
}

/* No real core does. Where events do not count, the node that takes the rest gets it all. */
static bool never_stalls(const struct tree *tree, const struct share *shares, const char *pmu)
{
	size_t silent_ends = 0;
	CHILD_EACH(child, tree, NO_NODE, pmu) {
		const char *name = tree->nodes.items[child].name;
		silent_ends += (text_after(name, "frontend_") || text_after(name, "backend_")) &&
			       share_has_value(&shares[child]) && shares[child].zero_events;
	}
	return silent_ends > 1;
}

struct finding shares_find_bottleneck(const struct tree *tree, struct share *shares,
				      const char *pmu)
{
	struct finding finding = { NO_NODE, never_stalls(tree, shares, pmu) ? UNSOUND : CERTAIN };
	for (;;) {
		size_t parent = finding.node, best = heaviest_child(tree, shares, parent, pmu);
		if (best != NO_NODE || parent == NO_NODE)
			finding.certainty =
				MAX(finding.certainty, certainty_among(tree, shares, parent, pmu));
		if (best == NO_NODE)
			return finding;

		double least = share_low(weight_of(tree, shares, best));
		finding.contenders[finding.contender_count++] = best;
		CHILD_EACH(child, tree, parent, pmu)
			if (child != best && share_may_be_over(&shares[child]) &&
			    share_high(weight_of(tree, shares, child)) > least &&
			    finding.contender_count < CONTENDERS_MAX)
				finding.contenders[finding.contender_count++] = child;
		if (finding.contender_count > 1 || shares[best].threshold == THRESHOLD_UNSURE)
			return finding;
		finding.contender_count = 0;
		finding.node = best;
		shares[best].critical = true;
	}
}

bool shares_want_below(struct tree *tree, const struct share *shares, size_t parent,
		       const char *pmu, unsigned level)
{
	bool any = false;
	CHILD_EACH(child, tree, parent, pmu) {
		struct node *node = &tree->nodes.items[child];
		if (!shares[child].measured && parent != NO_NODE && node->level <= level)
			any = node->wanted = true;
		else if (share_may_be_over(&shares[child]))
			any |= shares_want_below(tree, shares, child, pmu, level);
	}
	return any;
}
