/* What the parts of `perftally stat` share, and what its dialects build on. */
#pragma once

#include "cli/common/delivery.h"
#include "cli/common/metric_request.h"
#include "cli/common/ranks.h"
#include "cli/compat/perf_version.h"
#include "count/counters/arrange.h"
#include "count/counters/survey.h"
#include "count/engine/experiment.h"
#include "count/metrics/binding.h"
#include "count/metrics/derived.h"
#include "count/tune/probes.h"
#include "count/tune/tuner.h"
#include "report/complaints.h"

struct stat_job;

enum sort_key {
	SORT_END,
	SORT_COUNT,
	SORT_COUNT_PER_THREAD,
	SORT_CPU,
	SORT_PID,
	SORT_TID,
	SORT_COMM,
	SORT_KEYS
};

/* How results are shown. */
struct presenter {
	/* @results are an interval's, or with @final the whole experiment's. */
	struct tally_error *(*show)(struct stat_job *job, const struct results *results,
				    bool final);
	int fd;		   /* where they go without -o */
	bool has_notes;	   /* otherwise warnings go to standard error, unless that is the stream */
	bool fixed_events; /* scripts expect a row for each default event */
	bool hides_idle;   /* a thread or CPU in which nothing ran gets no row */

	/*
	 * For a presenter that chooses the metrics, and explains their statuses; otherwise NULL. It
	 * is called before each experiment, with @job->book open and @job->binding.set empty but
	 * for its circumstances, and adds to that set. No default events are counted then.
	 */
	struct tally_error *(*choose)(struct stat_job *job);
	/*
	 * With @job->runs_again, is called after each experiment that ended well, with its results
	 * in @job->outcome. If it sets *@again, there is another with the same standard input, and
	 * show() gets only the last. The texts of earlier results live as long as the job.
	 */
	struct tally_error *(*review)(struct stat_job *job, bool *again);
};

extern const struct presenter report_presenter, perf_presenter;

struct perf_layout {
	const struct perf_version *version; /* NULL for any other presenter */
	const char *separator;		    /* -x */
	bool json, no_big_numbers, no_csv_summary;
	bool no_merge, hybrid_merge, topdown; /* what these mean depends on the version */
	bool splits_kinds_of_core;
	bool shows_defaults; /* metrics that nobody asked for, and only some of their events */
};

/* What is kept of an earlier experiment. */
struct spent {
	struct binding binding;
	struct outcome outcome;
};

struct planned_event {
	const char *name; /* with its filter, if it has one */
	unsigned pass;	  /* from 1; 0 for every pass */
};

/* Of --save-plan, or of --use-plan and --pass. */
struct saved_plan {
	string_vec choices; /* the options that chose the events, each as one word */
	const char *path;
	uint64_t pass, id;
	unsigned passes;
	VEC(struct planned_event) events;
	const char *anchor;  /* or NULL */
	size_t anchor_index; /* among the job's events, or SIZE_MAX */
};

/* Start it with stat_job_new(). */
struct stat_job {
	struct arena arena;

	/* From the command line. */
	const struct presenter *presenter;
	struct delivery delivery;
	struct perf_layout perf;
	struct experiment experiment;
	struct control control;
	struct cpus cpus;
	const char *typed_pids, *typed_tids, *typed_cpus;
	size_t last_events; /* where those of the latest -e start */
	const char *cpu_type, *pmu_filter, *app;
	unsigned detail, modes;
	enum pinning pinning;
	enum sort_key sort[SORT_KEYS];
	bool system_wide, for_each_cgroup, no_events, per_pmu, use_devfreq_counters;
	bool simulate, by_region, hides_zeros;
	bool strict, only_plan, only_counters, quiet, verbose, no_scale, summary, clear, sync;
	struct metric_request request;
	bool only_metrics, no_thresholds, no_metric_groups, runs_again;
	struct saved_plan saved;
	struct membership member;
	void *owner; /* for the presenter */

	/* For a command of which this job is one step. Each may be left out. */
	const struct supervisor *supervisor; /* a process has only one */
	void *caller;
	size_t most_runs; /* with @runs_again: where passes would take more, they take turns */
	/* Fills @outcome in place of the experiment. */
	struct tally_error *(*measure)(struct stat_job *job);

	struct machine machine;
	struct book book;
	struct binding binding;
	size_t earlier_runs; /* of the command, in the experiments before this one */
	struct event_list events;
	struct tuner tuner;
	struct probes probes;
	struct survey survey;
	derivation_vec derivations;
	struct arrangement arrangement;
	struct outcome outcome;
	struct stat_regions *regions; /* NULL without --regions */
	size_t intervals_shown;
	bool inexact; /* some value so far */
	VEC(struct spent) spent;
	struct replay input;  /* if they share it */
	struct report report; /* the final one, which has the notes */
};

struct stat_job stat_job_new(const struct presenter *presenter);
void stat_job_free(struct stat_job *job);

/* Does what the options ask, with @operands as the command. */
FALLIBLE stat_execute(struct stat_job *job, char **operands, struct ending *ending);

/* stat_options.c: for commands that borrow options from stat_command. @state is the job. */
FALLIBLE stat_take_option(void *state, const struct option_spec *option, const char *argument);
FALLIBLE stat_check_counting(const struct stat_job *job);

bool stat_chooses_events(const struct option_spec *option); /* so that a plan must save it */

/* stat_ranks.c. After the options: does what being a rank calls for, if this is one. */
FALLIBLE stat_join_job(struct stat_job *job, bool drills);

/* Why an event is not counted here, though nothing is wrong. */
extern const struct reason left_to_leader, left_to_pass;
bool stat_is_left_to_others(struct reason reason);
void stat_leave_to_others(struct event *event, struct reason reason);

/* Whether all the ranks of a node would count the same. Only the first does. */
bool stat_is_of_node(const struct stat_job *job, const struct event *event);
void stat_share_node(struct stat_job *job);
void stat_describe_part(struct stat_job *job); /* adds the fields that merge needs */

/* stat_passes.c. The first keeps an option for a saved plan, if it chooses events. */
__attribute__((nonnull(1))) FALLIBLE
stat_remember_choice(struct stat_job *job, const struct option_spec *option, const char *argument);
void stat_save_plan(struct stat_job *job);

/* After the options: reads the plan, if there is one, and gives its options to @handler. */
FALLIBLE stat_use_plan(struct stat_job *job, const struct command *command, option_handler *handler,
		       void *state);
FALLIBLE stat_keep_to_pass(struct stat_job *job); /* once the events are settled */
void stat_describe_pass(struct stat_job *job);

/* stat_target.c: each takes an option's value, a list with commas. */
FALLIBLE stat_add_processes(struct stat_job *job, const char *list);
FALLIBLE stat_add_threads(struct stat_job *job, const char *list);
FALLIBLE stat_add_cgroups(struct stat_job *job, const char *list, bool for_each);

FALLIBLE stat_settle_target(struct stat_job *job);

/* stat_events.c */
FALLIBLE stat_find_derivations(struct stat_job *job);
FALLIBLE stat_add_events(struct stat_job *job, const char *text);
FALLIBLE stat_add_default_events(struct stat_job *job);
FALLIBLE stat_add_optional_events(struct stat_job *job, const char *text);
FALLIBLE stat_settle_events(struct stat_job *job);
FALLIBLE stat_settle_metrics(struct stat_job *job); /* a part of that */

/* Default events that cannot be counted get no row, except to show that all counters are missing.
 */
bool stat_shows_event(const struct stat_job *job, const struct event *event);

/* perf_events.c: parts of stat_settle_events(), for the versions of perf that need them. */
FALLIBLE perf_choose_events(struct stat_job *job);
FALLIBLE perf_split_kinds_of_core(struct stat_job *job);
void perf_excuse_absent_defaults(struct stat_job *job); /* after the survey */
bool perf_default_goes_with(const struct metric *metric, const struct event *event);

static inline bool perf_has_default_metrics(const struct stat_job *job)
{
	return job->perf.version && job->perf.version->has_default_metrics;
}

/* stat_metrics.c. This opens @job->book unless it is open, so that formulas can be added to it. */
FALLIBLE stat_open_book(struct stat_job *job);
bool stat_has_metrics(const struct stat_job *job);
FALLIBLE stat_bind_metrics(struct stat_job *job);

/* Sets @job->inexact, and says why in @complaints, unless that is NULL. */
FALLIBLE stat_check_metrics(struct stat_job *job, const struct results *results,
			    complaint_vec *complaints);
void stat_note_metrics(struct stat_job *job);

/* *@computed has one for each of @job->binding.set.chosen. @row is one of @results. */
FALLIBLE stat_compute_metrics(const struct stat_job *job, const struct results *results,
			      const struct row *row, struct arena *arena,
			      struct metric_result **computed);

/* False for, say, a metric of one kind of core in the row of a CPU of another. */
bool stat_metric_applies(const struct stat_job *job, const struct row *row, size_t metric);

/* Adds the table "machine", with which results can be analysed elsewhere. */
FALLIBLE stat_describe_machine(struct stat_job *job, struct report *report);

/* Whether @reading is short of exact in a way that the user should be warned of. */
bool stat_falls_short(const struct event *event, const struct reading *reading);

/* stat_lines.c: results as the lines of any layout. */
struct line {
	const struct subject *subject;
	const struct event *event;
	const char *name;
	struct result result;
	const struct derivation *derivation; /* or NULL */
	struct reading derived;
	const struct row *row;
	bool generated; /* the total of an event in user and kernel mode */
};

/* Only their order is kept, since there can be millions. They borrow the job and the results. */
struct lines {
	const struct stat_job *job;
	const struct results *results;
	struct line_key *keys;
	size_t count;
	struct reading *operands; /* room for one of each event */
};

/* What a presenter is to show, as the context of delivery_compose(). */
struct showing {
	struct stat_job *job;
	const struct results *results;
	bool final;
};

/* For layouts whose columns cannot be empty: what is no thread's, such as a package's count. */
#define NO_THREAD "system"

/* The reading of @result as it is to be shown. */
struct reading stat_reading(const struct stat_job *job, const struct result *result,
			    const struct event *event);

FALLIBLE stat_parse_sort(struct stat_job *job, const char *list);
FALLIBLE stat_lines(const struct stat_job *job, const struct results *results, struct arena *arena,
		    struct lines *lines);
struct line stat_line(const struct lines *lines, size_t index);

struct metric_line {
	const struct row *row;
	size_t index; /* among the chosen, or the derivations */
	const struct metric *metric;
	const char *label;
	struct metric_result result;
	unsigned modes; /* to which it was narrowed */
};

typedef VEC(struct metric_line) metric_line_vec;

/* The chosen metrics, row by row in the order of @counts. With --metric-only and none chosen, the
 * derived values. */
FALLIBLE stat_metric_lines(const struct stat_job *job, const struct results *results,
			   const struct lines *counts, struct arena *arena, metric_line_vec *lines);

/* The command as one could type it again, cut short if it is long; or the other target. */
const char *stat_describe_target(const struct stat_job *job, struct report *report);

/* Of a field from USAGE_FIRST to USAGE_LAST. */
const char *stat_time_name(enum usage_field field);

/* These add to @job->report. */
void stat_add_heading(struct stat_job *job);
FALLIBLE stat_add_counts(struct stat_job *job); /* JSON's, for a presenter that has none */
void stat_report_plan(struct stat_job *job);
void stat_note_setup(struct stat_job *job);
void stat_note_errata(struct stat_job *job); /* a part of that; none is told twice */
FALLIBLE stat_note_outcome(struct stat_job *job);

/* stat_simulate.c: fills @job->outcome as experiment_run() would. */
FALLIBLE stat_simulate(struct stat_job *job, const struct supervisor *supervisor);

/* stat_regions.c. The first comes before stat_settle_events(), and the last two accept NULL. */
FALLIBLE stat_regions_settle(struct stat_job *job);
FALLIBLE stat_regions_run(struct stat_job *job, const struct supervisor *supervisor);
bool stat_regions_are_exact(const struct stat_regions *regions);
void stat_regions_free(struct stat_regions *regions);

/* Acts on --use-devfreq-counters. */
FALLIBLE stat_free_counters(struct stat_job *job);

/* android.c: makes @job->app the target, once it runs. */
FALLIBLE android_wait_for_app(struct stat_job *job);

/* Has a copy of perftally do the job as the app's user, called with @command and @arguments. */
FALLIBLE android_run_as_app(struct stat_job *job, char *const *command, char *const *arguments,
			    struct ending *ending);
