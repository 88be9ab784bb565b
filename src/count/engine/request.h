/* What an experiment is to count, and when. */
#pragma once

#include "count/engine/results.h"
#include "count/plan/plan.h"
#include "host/machine/topology.h"
#include "host/process/child.h"
#include "host/process/control.h"
#include "host/process/replay.h"

enum target_kind {
	TARGET_COMMAND,
	TARGET_TASKS, /* processes and threads that run already; all of them, if none is named */
	TARGET_CPUS,  /* whatever runs on them, or only what is in some cgroups */
};

/* Whom to count. */
struct target {
	enum target_kind kind;
	int_vec pids, tids;
	string_vec cgroups;	 /* "" stands for no cgroup in particular */
	const struct cpus *cpus; /* online ones; NULL for all */
	bool no_inherit;	 /* leave out the threads and processes that they start */
	bool only_cgroups; /* the caller counts the devices and watches for hotplug elsewhere */
};

/* What gets a row of its own. Cgroups always do. */
struct split {
	enum scope scope;
	unsigned cache_level;
	bool threads;
};

/* When to count. Times are in nanoseconds, and 0 means none. */
struct timing {
	uint64_t delay; /* NEVER: until the control channel says so */
	uint64_t duration, interval;
	uint64_t interval_count;
	bool cumulative;	 /* each interval's results are from the start */
	struct control *control; /* or NULL */
	int stop_fd;		 /* counting ends when this is readable, unless it is 0 */
};

struct experiment {
	char *const
		*argv; /* with other targets, it only sets how long to count, and may be empty */
	const struct plan *plan;
	struct machine *machine;
	struct target target;
	struct split split;
	struct timing timing;
	size_t rounds;		    /* at least 1 */
	const char *before, *after; /* shell commands around each run, or NULL */
	bool run_each_pass; /* run the command once a pass, where otherwise the passes rotate */
	bool wait_for_descendants; /* count until all that the target started has ended */
	bool ignore_failure;	   /* go on to the next run when the command fails */
	bool keep_wall_times;
	struct replay *input; /* to share standard input with other experiments; or NULL */

	/* Gets each interval's results, which are gone afterwards. An error ends the experiment. */
	struct tally_error *(*on_interval)(void *listener, const struct results *results);
	/* Is called just before and after each run of the command, unless it is NULL. */
	struct tally_error *(*around_run)(void *listener, bool starting);
	void *listener;
};

/* Whether counting covers just the command's life, so that its accounts can stand in for events. */
static inline bool experiment_can_use_accounts(const struct experiment *experiment)
{
	const struct target *target = &experiment->target;
	const struct timing *timing = &experiment->timing;
	return target->kind == TARGET_COMMAND && !target->cpus && !target->no_inherit &&
	       !experiment->split.threads && experiment->split.scope == SCOPE_ALL &&
	       !timing->delay && !timing->interval && !timing->control && !timing->duration;
}
