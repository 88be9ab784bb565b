#include "count/metrics/tree.h"

#include <fnmatch.h>
#include <sys/param.h>

void tree_free(struct tree *tree)
{
	metric_set_free(&tree->rules);
	arena_free(&tree->arena);
}

static const char *plain_name(const char *name)
{
	return text_after(name, "tma_") ?: name;
}

enum {
	PIPELINE_RANKS = 6,
	KIND_RANKS = 3,
};

/* The first level is in the order of the pipeline, as every vendor draws it. */
static int rank_of(const struct metric *metric)
{
	static const char starts[PIPELINE_RANKS][8] = {
		"front", "bad_", "back", "smt", "retir", ""
	};
	int rank = 0;
	while (!text_after(plain_name(metric->name), starts[rank]))
		rank++;
	return rank;
}

/* Intel's kinds of core go from the biggest to the smallest. */
static int rank_of_kind(const char *pmu)
{
	return text_equal(pmu, "cpu_lowpower") ? 2 : text_equal(pmu, "cpu_atom");
}

static bool is_child(const struct metric *metric, const struct node *above)
{
	return metric->parent && metric->level > above->metric->level &&
	       (!metric->pmu || !above->pmu || text_equal(metric->pmu, above->pmu)) &&
	       text_equal_any_case(plain_name(metric->parent), above->name);
}

/* Adds the node of @metric, and those of @metrics that are below it. */
static struct tally_error *add_branch(struct tree *tree, const metric_vec *metrics,
				      const struct metric *metric, size_t parent)
{
	const struct node *above = parent == NO_NODE ? NULL : &tree->nodes.items[parent];
	struct node node = { metric,
			     plain_name(metric->name),
			     above ? above->pmu : metric->pmu,
			     above ? above->level + 1 : 1,
			     parent,
			     .counted = metric,
			     .chosen = NO_NODE };
	size_t at = tree->nodes.count;
	TRY_ALLOC(VEC_PUSH(&tree->arena, &tree->nodes, node));
	VEC_EACH(child, metrics)
		if (node.level < LEVEL_MAX && is_child(*child, &node))
			TRY(add_branch(tree, metrics, *child, at));
	tree->nodes.items[at].end = tree->nodes.count;
	return NULL;
}

static struct tally_error *add_kind(struct tree *tree, const metric_vec *metrics, const char *pmu)
{
	TRY_ALLOC(VEC_PUSH(&tree->arena, &tree->kinds, pmu));
	for (int rank = 0; rank < PIPELINE_RANKS; rank++)
		VEC_EACH(metric, metrics)
			if ((*metric)->level == 1 && text_equal((*metric)->pmu, pmu) &&
			    rank_of(*metric) == rank)
				TRY(add_branch(tree, metrics, *metric, NO_NODE));
	return NULL;
}

static bool has_metric(const struct tree *tree, const struct metric *metric)
{
	VEC_EACH(node, &tree->nodes)
		if (node->metric == metric)
			return true;
	return false;
}

struct tally_error *tree_build(struct tree *tree, const struct book *book, const metric_vec *own)
{
	metric_vec nodes = { 0 };
	bool has_root = false;
	for (size_t i = 0; own && i < own->count; i++) {
		const struct metric *metric = own->items[i];
		/* A user's later definition replaces an earlier one. */
		if (!metric->level || book_find(book, metric->name, metric->pmu) != metric)
			continue;
		TRY_ALLOC(VEC_PUSH(&tree->arena, &nodes, metric));
		has_root |= metric->level == 1;
	}
	if (!has_root) {
		nodes.count = 0;
		VEC_EACH(metric, &book->metrics)
			TRY_ALLOC(!(*metric)->level || VEC_PUSH(&tree->arena, &nodes, *metric));
	}
	for (int rank = 0; rank < KIND_RANKS; rank++)
		VEC_EACH(metric, &nodes)
			if ((*metric)->level == 1 && rank_of_kind((*metric)->pmu) == rank &&
			    !texts_have(&tree->kinds, (*metric)->pmu))
				TRY(add_kind(tree, &nodes, (*metric)->pmu));
	VEC_EACH(metric, &nodes)
		TRY_ALLOC(has_metric(tree, *metric) ||
			  VEC_PUSH(&tree->arena, &tree->strays, *metric));
	return NULL;
}

size_t tree_find(const struct tree *tree, const char *name, const char *pmu)
{
	VEC_EACH(node, &tree->nodes)
		if (text_equal_any_case(node->name, plain_name(name)) && text_equal(node->pmu, pmu))
			return (size_t)(node - tree->nodes.items);
	return NO_NODE;
}

double node_percent_factor(const struct node *node)
{
	const char *unit = node->metric->unit;
	return *unit == '%' || text_after(unit, "percent") ? node->metric->scale : 100;
}

unsigned tree_depth(const struct tree *tree)
{
	unsigned depth = 0;
	VEC_EACH(node, &tree->nodes)
		depth = MAX(depth, node->level);
	return depth;
}

void tree_want_level(struct tree *tree, unsigned level)
{
	VEC_EACH(node, &tree->nodes)
		node->wanted = node->level <= level;
}

static void want_branch(struct tree *tree, size_t top, bool wanted, unsigned level)
{
	struct node *nodes = tree->nodes.items;
	for (size_t at = top; at < nodes[top].end; at++)
		if (at == top || !wanted || nodes[at].level <= level)
			nodes[at].wanted = nodes[at].named = wanted;
	for (size_t at = top; wanted && at != NO_NODE; at = nodes[at].parent)
		nodes[at].wanted = nodes[at].named = true;
}

static struct tally_error *refuse_name(struct tree *tree, const char *name)
{
	string_vec names = { 0 };
	VEC_EACH(node, &tree->nodes)
		if (text_equal(node->pmu, tree->nodes.items[0].pmu))
			TRY_ALLOC(VEC_PUSH(&tree->arena, &names, node->name));
	struct tally_error *error =
		error_new(TALLY_ERROR_INVALID, "the tree has no node '%.80s'", name);
	const char *nearest = text_nearest(&tree->arena, name, &names);
	return nearest ? error_advise(error, "did you mean %s?", nearest)
		       : error_advise(error, "perftally topdown --list shows the nodes");
}

static struct tally_error *want_item(struct tree *tree, char *item)
{
	bool wanted = *item != '-', found = false;
	item += *item == '-' || *item == '+';
	const char *name = plain_name(strsep(&item, "/"));
	uint64_t level = 0;
	if (item && (!text_to_u64(item, 10, &level) || level < 1 || level > LEVEL_MAX))
		return error_new(TALLY_ERROR_INVALID,
				 "after '%.80s/' comes a level from 1 to %d, not '%.20s'", name,
				 LEVEL_MAX, item);
	for (size_t at = 0; at < tree->nodes.count; at++) {
		const char *own = tree->nodes.items[at].name;
		if (fnmatch(name, own, FNM_CASEFOLD) != 0 &&
		    !text_equal(own, metric_later_name(name)))
			continue;
		want_branch(tree, at, wanted, (unsigned)level);
		found = true;
	}
	return found ? NULL : refuse_name(tree, name);
}

struct tally_error *tree_want_nodes(struct tree *tree, const char *names)
{
	char *rest = arena_copy(&tree->arena, names);
	TRY_ALLOC(rest);
	for (char *item; (item = strtok_r(rest, ", ", &rest));)
		TRY(want_item(tree, item));
	return NULL;
}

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

struct tally_error *tree_make_rules(struct tree *tree, struct circumstances circumstances)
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

void tree_want_deciders(struct tree *tree)
{
	struct node *nodes = tree->nodes.items;
	for (size_t at = 0; at < tree->nodes.count; at++)
		if (nodes[at].wanted && nodes[at].rule)
			VEC_EACH(named, &nodes[at].rule->nodes)
				nodes[*named].wanted |= nodes[*named].parent == at;
}

struct tally_error *tree_choose(struct tree *tree, struct metric_set *set)
{
	VEC_EACH(node, &tree->nodes) {
		node->chosen = NO_NODE;
		if (node->wanted)
			TRY(metric_set_add(set, node->counted, &node->chosen));
	}
	return NULL;
}
