/* The top-down tree: where the cycles of each kind of core go. Pure functions of metrics. */
#pragma once

#include "count/metrics/set.h"

enum {
	LEVEL_MAX = 6,
};

#define NO_NODE SIZE_MAX

/*
 * Vendors' thresholds name other nodes, and are decided from the shares of those: so they cost no
 * counter, and hold across the runs of a drill.
 */
struct rule {
	size_t chosen;	 /* in the rules' set */
	index_vec nodes; /* for each of its operands */
};

struct node {
	const struct metric *metric;
	const char *name; /* "frontend_bound", for the metric tma_frontend_bound */
	const char *pmu;  /* the kind of core, or NULL if one tree serves all */
	unsigned level;
	size_t parent;		      /* or NO_NODE */
	size_t end;		      /* its descendants follow it, up to here */
	const struct rule *rule;      /* its threshold, if that names only nodes */
	const struct metric *counted; /* then without that threshold; otherwise @metric */
	bool wanted;
	bool named;    /* was wanted by name, not by level */
	size_t chosen; /* its place in the metric set, or NO_NODE if it is not in that */
};

/* A zeroed tree is empty. Each kind of core's nodes stand together, and parents come first. */
struct tree {
	struct arena arena;
	VEC(struct node) nodes;
	string_vec kinds;  /* each node's pmu, once */
	metric_vec strays; /* have a level, but no way up to the first */
	struct metric_set rules;
	struct reading *rule_operands;
};

/* Of the metrics in @own if any of them is of level 1, or else of the book's. @own may be NULL. */
FALLIBLE tree_build(struct tree *tree, const struct book *book, const metric_vec *own);
void tree_free(struct tree *tree);

unsigned tree_depth(const struct tree *tree);

/* @name may be the metric's. NO_NODE if there is none. */
size_t tree_find(const struct tree *tree, const char *name, const char *pmu);

/* From the value of its formula to percent. */
double node_percent_factor(const struct node *node);

void tree_want_level(struct tree *tree, unsigned level);

/*
 * @names has commas between, and takes patterns. "NAME" adds a node and those above it, "NAME/N"
 * also those below it down to level N, and "-NAME" takes a node and those below it away.
 */
FALLIBLE tree_want_nodes(struct tree *tree, const char *names);

/* Before tree_choose(): gives a rule to the wanted nodes whose thresholds name only nodes. */
FALLIBLE tree_make_rules(struct tree *tree, struct circumstances circumstances);

/* Also wants the nodes below a wanted one that can put it over its threshold, by its rule. */
void tree_want_deciders(struct tree *tree);

/* Adds the wanted nodes to @set, and tells each node its place there. */
FALLIBLE tree_choose(struct tree *tree, struct metric_set *set);
