/* An event's stacks, merged wherever their labels agree. */
#pragma once

#include "sample/hotspots/labels.h"

struct call {
	uint32_t label;
	uint32_t parent, child, sibling; /* or NO_INDEX */
	uint64_t samples;		 /* its own */
	uint64_t self, total;		 /* periods */
};

/* A parent comes before its children. A zeroed tree is empty. */
struct calltree {
	struct labels *labels;
	struct call *calls;
	size_t count, capacity;
	uint32_t first_root; /* the other roots are its siblings; valid unless it is empty */
	struct lookup numbers;
};

/* Each root is a runner, and is followed by all of its calls. @labels must outlive the tree. */
FALLIBLE calltree_build(struct calltree *tree, struct labels *labels, size_t event);
void calltree_free(struct calltree *tree);

uint64_t calltree_total(const struct calltree *tree);

/*
 * Trees whose roots are the @chosen labels, above what they call or what calls them. A sample
 * counts once: from the outermost chosen frame down, or from the innermost one up.
 */
FALLIBLE calltree_callees(struct calltree *callees, const struct calltree *tree,
			  const bool *chosen);
FALLIBLE calltree_callers(struct calltree *callers, const struct calltree *tree,
			  const bool *chosen);

struct listed_call {
	uint32_t call, depth;
	bool alone; /* no sibling of it is listed */
};

typedef VEC(struct listed_call) listed_call_vec;

/* The calls with a total of at least @least, each before its children, the hottest child first. */
FALLIBLE calltree_list(const struct calltree *tree, uint64_t least, uint32_t deepest,
		       struct arena *arena, listed_call_vec *list);
