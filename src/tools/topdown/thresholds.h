/*
 * Whether a node deserves attention. Vendors' thresholds name other nodes, and are decided from the
 * shares of those: so they cost no counter, and hold across the runs of a drill.
 */
#pragma once

#include "tools/topdown/tree.h"

struct rule {
	size_t chosen;	 /* in the rules' set */
	index_vec nodes; /* for each of its operands */
};

/* Before each tree_choose(): gives a rule to the wanted nodes whose thresholds name only nodes. */
FALLIBLE thresholds_prepare(struct tree *tree, struct circumstances circumstances);

struct share;

/* Nodes that were not measured count as 0; with @alone, so do all below the node @at. */
enum threshold_state threshold_decide(const struct tree *tree, const struct share *shares,
				      size_t at, bool alone);
