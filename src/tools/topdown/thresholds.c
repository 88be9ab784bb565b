#include "tools/topdown/thresholds.h"

#include "tools/topdown/shares.h"

static size_t one_source(void *context, const char *event, const char *pmu)
{
	(void)context, (void)event, (void)pmu;
	return 1;
}

/* In an empty book, the names of nodes are operands like any event. */
static struct tally_error *make_rule(struct tree *tree, struct node *node)
{
	struct metric *test;
	struct rule *rule;
	TRY_ALLOC(ARENA_NEW(&tree->arena, test, 2) && ARENA_NEW(&tree->arena, rule, 1));
	const char *text = node->metric->threshold;
	test[0] = (struct metric){ "", .formula = text, .threshold = text, .unit = "", .scale = 1 };
	TRY_ALLOC(test->name =
			  arena_printf(&tree->arena, "threshold %td", node - tree->nodes.items));
	TRY(metric_set_add(&tree->rules, test, &rule->chosen));
	const struct chosen_metric *chosen = &tree->rules.chosen.items[rule->chosen];
	VEC_EACH(operand, &chosen->operands) {
		size_t named =
			tree_find(tree, tree->rules.operands.items[*operand].event, node->pmu);
		if (named == NO_NODE)
			return NULL;
		TRY_ALLOC(VEC_PUSH(&tree->arena, &rule->nodes, named));
	}
	test[1] = *node->metric;
	test[1].threshold = NULL;
	node->counted = &test[1];
	node->rule = rule;
	return NULL;
}

struct tally_error *thresholds_prepare(struct tree *tree, struct circumstances circumstances)
{
	static const struct book empty;
	tree->rules.book = &empty;
	tree->rules.circumstances = circumstances;
	tree->rules.circumstances.sources = one_source;
	VEC_EACH(node, &tree->nodes)
		if (node->wanted && node->counted->threshold)
			TRY(make_rule(tree, node));
	TRY_ALLOC(ARENA_NEW(&tree->arena, tree->rule_operands, tree->rules.operands.count));
	return NULL;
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

enum threshold_state threshold_decide(const struct tree *tree, const struct share *shares,
				      size_t at, bool alone)
{
	const struct node *node = &tree->nodes.items[at];
	if (!share_has_value(&shares[at]))
		return THRESHOLD_NONE;
	return node->rule		 ? by_rule(tree, shares, at, alone)
	       : node->metric->threshold ? shares[at].counted_threshold
					 : by_default(tree, shares, at);
}
