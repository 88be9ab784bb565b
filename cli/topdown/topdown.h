/* What the parts of `perftally topdown` share, and what other commands can build on. */
#pragma once

#include "cli/stat/stat.h"
#include "report/complaints.h"
#include "tools/topdown/shares.h"

struct import_options;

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
	struct metric_result *extras; /* for each of the job's */
};

/* Start it with topdown_start(). Whom to count, and how, is set in @stat. */
struct topdown_job {
	struct stat_job stat;
	uint64_t level; /* 0 for the default: 1, or with @drill as deep as the tree is */
	string_vec node_lists;
	bool drill, show_all;

	struct tree tree;
	const char *only_pmu; /* the name to report for a tree that serves all cores */
	metric_vec extras;    /* the user's formulas that are no nodes */
	size_t *extra_places,
		*work_places; /* in the metric set: of those, and of each kind's cycles */
	VEC(struct breakdown) breakdowns; /* for each row of the results */
	size_t steps;			  /* of the drill */
	double least_work, most_work;
	bool inexact;
	bool fell_back; /* on our own formulas, since a saved file lacks events for the vendor's */
	bool cpu_unknown; /* that a saved file is from */
};

/* topdown_measure.c. */
void topdown_start(struct topdown_job *job);
void topdown_free(struct topdown_job *job);

/*
 * Measures @operands, drilling if asked to, and leaves @job->breakdowns judged. With
 * @job->stat.quiet nothing is reported.
 */
FALLIBLE topdown_execute(struct topdown_job *job, char **operands, struct ending *ending);

/* topdown_breakdown.c: for counts from anywhere. This adds the user's formulas to @book. */
FALLIBLE topdown_plant(struct topdown_job *job, struct book *book);
FALLIBLE topdown_need_tree(const struct topdown_job *job);

/* Wants what -l and --nodes ask for. */
FALLIBLE topdown_want(struct topdown_job *job);

/* Adds the wanted nodes to @set, and with @first all else that a breakdown has. */
FALLIBLE topdown_choose(struct topdown_job *job, struct metric_set *set, bool first);

FALLIBLE breakdown_start(struct breakdown *breakdown, const struct topdown_job *job,
			 struct arena *arena);

/* @results are for all the metrics of the set. */
void breakdown_take(struct breakdown *breakdown, const struct topdown_job *job,
		    const struct metric_result *results, bool first);
void breakdown_judge(struct breakdown *breakdown, const struct tree *tree);

/* Whether every node has an exact value that is beyond doubt. */
bool breakdown_is_exact(const struct breakdown *breakdown, const struct tree *tree);

/* Whether nothing ran on the kind of core @pmu. */
bool breakdown_is_idle(const struct breakdown *breakdown, const struct tree *tree, const char *pmu);

/* topdown_saved.c */
FALLIBLE topdown_analyse_saved(struct topdown_job *job, const struct import_options *options,
			       struct ending *ending);

/* topdown_report.c. The caller fills the first part, and zeroes the rest. */
struct view {
	const struct topdown_job *job;
	struct report *report;
	const char *cpu_id;
	bool has_runs, has_times, has_places;

	struct table *nodes, *metrics, *findings, *lines;
	complaint_vec complaints;
	string_vec out_of_range, bad_sums;
	size_t hidden;
};

FALLIBLE view_start(struct view *view);
FALLIBLE view_add(struct view *view, const struct breakdown *breakdown);

/* topdown_notes.c */
void view_start_findings(struct view *view);
FALLIBLE view_add_finding(struct view *view, const struct breakdown *breakdown, size_t kind);
const char *finding_in_brief(struct view *view, const struct finding *finding);

/* Why @share is as it is, or NULL if there is nothing to say. */
const char *share_remark(struct view *view, const struct share *share);
void view_gather_notes(struct view *view, const struct breakdown *breakdown, size_t at);
void view_finish(struct view *view);

/* The run, time and place, with which the columns of every table begin. */
enum {
	LABEL_COUNT = 3,
};
struct table *view_table(struct view *view, struct table table);
void view_row(struct view *view, struct table *table, const struct breakdown *breakdown,
	      struct cell *cells);
