/*
 * Whether a node deserves attention. Vendors' thresholds name other nodes, and are decided from the
 * shares of those: so they cost no counter, and hold across the runs of a drill.
 */
#pragma once

#include "topdown/tree.h"

struct rule {
	size_t chosen;	 /* in the rules' set */
	index_vec nodes; /* for each of its operands */
};

/* Before tree_choose(), if shares are to be judged. Gives a rule to each node whose threshold names
 * nothing but nodes. */
FALLIBLE thresholds_prepare(struct tree *tree, struct circumstances circumstances);

struct share;

/* Nodes that were not measured count as 0; with @alone, so do all below @node. */
enum threshold_state threshold_decide(const struct tree *tree, const struct share *shares,
				      size_t node, bool alone);
