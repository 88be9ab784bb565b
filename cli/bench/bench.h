/* What the parts of `perftally bench` share. */
#pragma once

#include "cli/bench/formulas.h"
#include "cli/common/delivery.h"
#include "cli/common/progress.h"
#include "cli/tune/tune.h"
#include "count/counters/arrange.h"
#include "count/counters/survey.h"
#include "tools/bench/contest.h"
#include "tools/bench/hyperfine.h"
#include "tools/bench/saved.h"

enum {
	EXIT_REGRESSION = 1,
	EXIT_INCONCLUSIVE = 2,
	EXIT_COMMAND_FAILED = 3,

	CONTENDERS_MAX = 1000,
};

struct parameter {
	const char *name;
	string_vec values;
};

/* A metric of the user's own, as its option gave it. */
struct custom_metric {
	const char *name, *source; /* a path, or a pattern */
	struct gauge gauge;
	bool sums;
};

struct bench_job {
	struct arena arena;

	/* From the command line. */
	struct delivery delivery, save;
	struct delivery exports[EXPORT_KINDS];
	char **argv; /* for options that take several values */
	string_vec lines, names, hooks[HOOKS], phases, event_texts, margins, gates, directions;
	struct metric_request request;
	VEC(struct parameter) parameters;
	VEC(struct custom_metric) customs;
	const char *scan[3], *step; /* a name, and the least and the most value */
	const char *shell, *reference, *reference_name, *primary, *baseline, *time_unit;
	struct cpus cpus;
	bool cache, simulate, no_progress, sorts_by_time, seed_given, budget_given;
	struct contest contest;

	struct tuner tuner;
	const char *tuned; /* the settings that it gave the machine */
	struct machine machine;
	struct machine_identity identity;
	struct event_list events;
	size_t asked_events;		 /* the rest are only for formulas */
	struct bench_formulas *formulas; /* or NULL */
	bench_formula_vec formula_list;
	struct survey survey;
	struct arrangement arrangement;
	struct simulation simulation;
	struct trials trials;
	struct saved saved;
	VEC(struct gauge) gauges;
	size_t shell_users; /* contenders that run in a shell */
	struct contest_outcome outcome;
	bool cut_short; /* by an interrupt or a failure */
	comparison_vec comparisons;
	struct report report;
};

/* bench_commands.c: from lines, parameters and hooks to the contenders. */
FALLIBLE bench_add_parameter(struct bench_job *job, const char *name, const char *list);
FALLIBLE bench_make_contenders(struct bench_job *job);

/* @text with the parameters of a contender filled in, or NULL without memory. */
const char *bench_fill_in(struct bench_job *job, const struct contender *contender,
			  const char *text);

/* bench_metrics.c */
FALLIBLE bench_add_custom(struct bench_job *job, const struct option_spec *option,
			  const char *argument);
FALLIBLE bench_parse_events(struct bench_job *job);
FALLIBLE bench_make_metrics(struct bench_job *job);

/* bench_report.c, bench_notes.c and bench_plots.c: these fill @job->report. */
FALLIBLE bench_report(struct bench_job *job);
FALLIBLE bench_plots(struct bench_job *job);
void bench_notes(struct bench_job *job, const struct summary *summaries);
enum tone bench_tone(const struct measure *metric, enum verdict verdict);

/* What is shown of every comparison. */
struct bench_row {
	double reference, own;
	struct cell status, verdict, remark;
};

/* bench_tree.c. The first gives NULL for a metric that is no node of the top-down tree. */
const struct bench_formula *bench_node(const struct bench_job *job, size_t metric);
struct table *bench_tree_table(struct bench_job *job, const char *title);
void bench_tree_row(struct bench_job *job, struct table *table, const struct comparison *comparison,
		    const struct bench_row *row);
/* Adds to the table for JSON, which it makes if *@table is NULL. */
void bench_tree_describe(struct bench_job *job, struct table **table,
			 const struct comparison *comparison, const struct bench_row *row);
void bench_tree_plots(struct bench_job *job);

/* A unit in which people can read a metric's @value, and what to multiply by for it. */
const char *bench_unit(const struct bench_job *job, const struct measure *metric, double value,
		       double *factor);
