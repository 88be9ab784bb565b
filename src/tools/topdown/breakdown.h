/* From a book to a tree, and from the results of its metrics to judged breakdowns. */
#pragma once

#include "tools/topdown/result.h"

/* Adds the user's formulas to @topdown->book, and makes the tree and the extras of that. */
FALLIBLE topdown_plant(struct topdown_result *topdown);
FALLIBLE topdown_need_tree(const struct topdown_result *topdown);

/* Wants what -l and --nodes ask for. */
FALLIBLE topdown_want(struct topdown_result *topdown);

/* Adds the wanted nodes to @set, and with @first all else that a breakdown has. */
FALLIBLE topdown_choose(struct topdown_result *topdown, struct metric_set *set, bool first);

FALLIBLE breakdown_start(struct breakdown *breakdown, const struct topdown_result *topdown,
			 struct arena *arena);

/* @results are for all the metrics of the set. */
void breakdown_take(struct breakdown *breakdown, const struct topdown_result *topdown,
		    const struct metric_result *results, bool first);
void breakdown_judge(struct breakdown *breakdown, const struct tree *tree);

/* Takes and judges a @row of the latest step's @results, with texts in @arena. */
FALLIBLE breakdown_measure(struct breakdown *breakdown, const struct topdown_result *topdown,
			   const struct results *results, const struct row *row,
			   struct arena *arena);

/* Whether every node has an exact value that is beyond doubt. */
bool breakdown_is_exact(const struct breakdown *breakdown, const struct tree *tree);

/* Whether nothing ran on the kind of core @pmu. */
bool breakdown_is_idle(const struct breakdown *breakdown, const struct tree *tree, const char *pmu);
