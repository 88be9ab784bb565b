/* What `topdown` is asked to do, and what it has found. */
#pragma once

#include "tools/stat/result.h"
#include "tools/topdown/shares.h"

struct topdown_request {
	/* Whom to count, and how. The metrics that it asks for are computed beside the tree. */
	struct stat_request stat;
	uint64_t level; /* 0 for the default: 1, or with @drill as deep as the tree is */
	string_vec node_lists;
	bool drill;
	size_t most_runs; /* of a drill, or 0: where passes would take more, they take turns */
};

/* What one kind of core did. */
struct core_work {
	double percent; /* of the cycles of all kinds; NaN if that is unknown */
	struct finding finding;
};

/* The tree's values in one place, over one time. */
struct breakdown {
	size_t run;	   /* of a saved file, or 0 */
	double time;	   /* in seconds; NaN for the whole run */
	const char *place; /* or NULL */
	struct share *shares;
	struct core_work *kinds;      /* for each of the tree's */
	struct metric_result *extras; /* for each of the result's */
};

/* One experiment. A drill has several. */
struct topdown_step {
	struct metric_set metrics;
	struct stat_request request;
	struct stat_result counts;
	bool ended_well; /* in a drill, which could thus go on */
};

/* A zeroed result can be freed. It borrows its request, and must not move. */
struct topdown_result {
	struct arena arena;
	const struct topdown_request *request;
	struct book book;
	struct tree tree;
	const char *cpu_id;   /* as in struct circumstances */
	const char *only_pmu; /* the name to report for a tree that serves all cores */
	metric_vec extras;    /* the user's metrics that are no nodes */
	/* In the first set of metrics: those, and each kind of core's cycles. */
	size_t *extra_places, *work_places;
	bool inexact;	      /* some share, in an interval or at the end */
	struct ending ending; /* as the counts'; for a damaged file, the status is 1 */

	/* Of what was measured here. */
	VEC(struct topdown_step *) steps;
	const struct stat_result *counts; /* of the latest step; or NULL */
	VEC(struct breakdown) breakdowns; /* for each row of its results */
	size_t runs;			  /* of the command, in all steps */
	double step_difference;		  /* in percent, between their CPU times */
	bool steps_differ;		  /* by too much */

	/* Of counts that were saved. */
	struct import *import; /* private */
	bool fell_back; /* on our own formulas, since the file lacks events for the vendor's */
};
