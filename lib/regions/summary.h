/* The regions of one or more runs, merged over threads and processes, and their report. */
#pragma once

#include "base/hash.h"
#include "base/stats/spread.h"
#include "count/plan/plan.h"
#include "lib/regions/store.h"
#include "report/report.h"

#define REGION_DEFAULT_EVENTS "wall-time,task-clock,page-faults,cycles,instructions"

/* One event in one region, over the runs that counted the event. */
struct region_count {
	struct spread totals;	  /* of the runs that entered the region */
	struct reading worst;	  /* of those with a value, if there are any */
	double coverage;	  /* a sum over them */
	uint64_t calls, overhead; /* sums */
	uint64_t whole_calls, least, most;
	bool valueless_run;
	struct span run; /* of the run that is being added */
};

struct region {
	const char *name;
	struct region *children; /* in the order that they were first entered */
	struct region_count *counts;
	int pid, tid; /* of a thread, which stands above its regions if they are split */
	const char *comm;
	uint64_t all_calls, threads, unended; /* sums over the runs */

	/* Of the run that is being added. */
	uint64_t run_calls;
	bool in_run, run_unended;
	UT_hash_handle hh;
};

struct remark_count {
	const char *text;
	uint64_t times;
	bool failure;
};

/* A zeroed summary can be freed. */
struct summary {
	struct arena arena;
	const struct plan *plan;
	bool per_thread;
	struct region root;
	size_t runs, *runs_of; /* the second for each event */
	VEC(struct remark_count) remarks;
	struct reason cut_short; /* why all totals are only lower bounds, or no cause */
	bool inexact;		 /* summary_report() has given such a value, or a warning */
};

FALLIBLE summary_start(struct summary *summary, const struct plan *plan, bool per_thread);
void summary_free(struct summary *summary);

/* Adds a run. @events has the plan's index for each of the store's; NULL if they are the same. */
FALLIBLE summary_add(struct summary *summary, const struct store *store, const size_t *events);

/* Adds the tables and notes to @report, which borrows from the summary. */
FALLIBLE summary_report(struct summary *summary, struct report *report);
