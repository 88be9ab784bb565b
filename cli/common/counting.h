/* The options that make a request for counts, which `stat` lends to `topdown`. */
#pragma once

#include "cli/common/delivery.h"
#include "cli/common/metric_request.h"
#include "tools/stat/request.h"

enum {
	OPTION_STRICT = OPTION_LONG_ONLY,
	OPTION_PIN,
	OPTION_NO_PIN,
	OPTION_PASSES,
	OPTION_PLAN,
	OPTION_SAVE_PLAN,
	OPTION_USE_PLAN,
	OPTION_PASS,
	OPTION_SIMULATE,
	OPTION_PER_PMU,
	OPTION_WAIT_DESCENDANTS,
	OPTION_IGNORE_FAILURE,
	OPTION_FILTER,
	OPTION_PFM_EVENTS,
	OPTION_ALL_USER,
	OPTION_ALL_KERNEL,
	OPTION_CPU_TYPE,
	OPTION_PMU_FILTER,
	OPTION_HIDE_ZEROS,
	OPTION_FOR_EACH_CGROUP,
	OPTION_PER_THREAD,
	OPTION_REGIONS,
	OPTION_SORT,
	OPTION_INTERVAL_COUNT,
	OPTION_INTERVAL_CLEAR,
	OPTION_CUMULATIVE,
	OPTION_SUMMARY,
	OPTION_DURATION,
	OPTION_TIMEOUT,
	OPTION_CONTROL,
	OPTION_PRE,
	OPTION_POST,
	OPTION_TABLE,
	OPTION_SCALE,
	OPTION_NO_SCALE,
	OPTION_APP,
	OPTION_IN_APP,
	OPTION_METRIC_ONLY,
	OPTION_METRIC_NO_GROUP,
	OPTION_METRIC_NO_THRESHOLD,
	OPTION_PER_SCOPE, /* plus an enum scope */
	OPTION_AFTER_COUNTING = OPTION_PER_SCOPE + SCOPE_NODE + 1,
};

/* It must not move. */
struct counting {
	struct arena arena;
	const struct command *command;
	struct stat_request request;
	struct machine machine;
	struct control control;
	struct cpus cpus;
	size_t last_events; /* where those of the latest -e start */

	struct delivery delivery;
	bool summary; /* intervals are followed by the totals */
	bool clear;   /* each replaces the last */
	bool strict;
	bool writes_no_counts; /* so a rank needs no file of its own */
};

void counting_start(struct counting *counting, const struct command *command);
void counting_free(struct counting *counting);

/* For the options above, those with a letter, REPORT_OPTIONS and METRIC_OPTIONS. */
FALLIBLE counting_option(struct counting *counting, const struct option_spec *option,
			 const char *argument);
FALLIBLE counting_add_events(struct counting *counting, const char *text);
FALLIBLE counting_split(struct counting *counting, enum scope scope, const char *cache_level);

/* Hands @handler the options of @argv, then those of a saved plan. Sets the command to count. */
FALLIBLE counting_parse(struct counting *counting, int argc, char **argv, option_handler *handler,
			void *state);

/* These refuse options that cannot go together. */
FALLIBLE counting_check(const struct counting *counting);
FALLIBLE counting_check_target(const struct counting *counting);

/* Does what being a rank calls for, if this is one. @ending is as for membership_deliver(). */
FALLIBLE counting_join_job(struct counting *counting, bool drills, const char *ending);

/* @fd is where counts go without -o. */
FALLIBLE counting_open(struct counting *counting, int fd);

/* Otherwise only warnings follow the intervals. */
static inline bool counting_has_totals(const struct counting *counting)
{
	return counting->request.method.only_plan ||
	       !counting->request.experiment.timing.interval || counting->summary;
}

/* Gives the first of the errors of the run and of its report, and makes @ending say how it went. */
FALLIBLE counting_end(const struct counting *counting, struct tally_error *error,
		      struct tally_error *unshown, bool inexact, struct ending *ending);
