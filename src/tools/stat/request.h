/* What `stat` is asked to do. Counting changes none of it. */
#pragma once

#include "count/counters/arrange.h"
#include "count/engine/experiment.h"
#include "count/metrics/request.h"
#include "tools/common/membership.h"

/* Whom to count, as the user said it. The experiment's target has the ids, CPUs and cgroups. */
struct stat_target {
	const char *pids, *tids, *cpus, *app;
	bool system_wide;
	bool for_each_cgroup; /* all events are counted in each */
};

/* With no event named and no metric asked for, the default events are counted. */
struct stat_events {
	struct event_list named;
	const char *also; /* optional ones to follow the defaults, or NULL */
	unsigned detail;  /* sets of cache events to add */
	unsigned modes;	  /* for the events that name none */
	const char *cpu_type, *pmu_filter;
	bool none;			/* no defaults either */
	bool per_pmu, per_kind_of_core; /* sums are split; the first splits those of devices too */

	/* For the dialects of other tools. */
	bool fixed;   /* scripts expect names as they were typed, and a line for each default */
	bool unasked; /* the named events and the metrics are only defaults, and may be absent */
};

struct stat_metrics {
	struct metric_request asked;
	/* In place of that, a choice that is made already. Its maker explains their statuses. */
	const struct metric_set *chosen;
	struct book *book; /* open, and gains the user's formulas; NULL for the machine's */
	bool no_thresholds, no_groups;
	bool no_derived; /* counts get no ratios or rates */
};

/* How the counts are got. */
struct stat_method {
	enum pinning pinning;
	bool simulate;	  /* the command runs under Valgrind */
	bool by_region;	  /* it counts the regions that it marks itself */
	bool only_plan;	  /* nothing runs */
	bool sync;	  /* the file systems' buffers are written out first */
	bool limits_runs; /* passes have a run each up to @spare_runs; more of them rotate */
	size_t spare_runs;
};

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

/* Which lines the results make, in any layout. */
struct stat_listing {
	enum sort_key sort[SORT_KEYS];
	bool no_scale; /* what was counted stands in place of an estimate */
	bool only_metrics;
	bool hides_zeros;
	bool hides_idle; /* a thread or CPU in which nothing ran gets no row */
};

struct planned_event {
	const char *name; /* with its filter, if it has one */
	unsigned pass;	  /* from 1; 0 for every pass */
};

/* A plan that is to be saved, or one of which a pass is to be counted. */
struct saved_plan {
	const char *command; /* "stat" or "topdown" */
	string_vec options;  /* that chose the events, each as one word */
	const char *path;
	uint64_t pass, id; /* the first is 0 unless a pass is to be counted */
	unsigned passes;
	VEC(struct planned_event) events;
	const char *anchor; /* or NULL */
};

/* All but the experiment may be left zeroed. */
struct stat_request {
	/*
	 * With its argv, machine and rounds, and with on_interval if it has intervals. Its plan is
	 * made for it, and the kind of its target is as stat_target_kind() says; that may be
	 * set to TARGET_CPUS where nothing else tells.
	 */
	struct experiment experiment;
	struct stat_target target;
	struct stat_events events;
	struct stat_metrics metrics;
	struct stat_method method;
	struct stat_listing listing;
	struct saved_plan saved;
	struct membership member;

	const struct supervisor *supervisor; /* a process has only one; NULL to have it started */
	bool is_step; /* of a larger workflow, which itself warns of a launcher */
};

static inline bool stat_has_metrics(const struct stat_request *request)
{
	return request->metrics.chosen || metric_request_is_made(&request->metrics.asked);
}

enum target_kind stat_target_kind(const struct stat_request *request);

/* Appends events that may be left out, since nobody asked for them by name. */
FALLIBLE stat_add_optional_events(struct event_list *events, struct machine *machine,
				  const char *text);

/* These two take a list with commas, and keep its words in @arena. */
FALLIBLE stat_add_cgroups(struct stat_request *request, struct arena *arena, const char *list);
FALLIBLE stat_set_sort(struct stat_request *request, struct arena *arena, const char *list);
