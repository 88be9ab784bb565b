/* Runs experiments. The engine knows nothing of who calls it, and prints nothing. */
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
bool experiment_can_use_accounts(const struct experiment *experiment);

/* How far the runs of the passes were from doing the same work. */
struct work_check {
	const char *anchor; /* NULL if there was only one run a round */
	double difference;  /* between the most and the least, as a share of the mean */
	double tolerance;
};

/* Takes in a round whose runs did from @least to @most work. */
void work_check_add(struct work_check *check, const struct plan *plan, double least, double most);

static inline bool work_is_same(const struct work_check *check)
{
	return check->anchor && check->difference <= check->tolerance;
}

/* What else is worth telling of the runs. */
enum remark {
	REMARK_LEFT_PROCESSES = 1 << 0,	      /* some were still running when counting ended */
	REMARK_STOPPED_COMMAND = 1 << 1,      /* the time was up, and we ended it */
	REMARK_MISSES_SHORT_THREADS = 1 << 2, /* late threads are found only between intervals */
	REMARK_IGNORED_CONTROL = 1 << 3, /* a command of the control channel is not one of ours */
	REMARK_LOST_THREADS = 1 << 4,	 /* they came faster than we could follow */
	REMARK_MANY_PROCESSES = 1 << 5,	 /* or there may have been */
};

/* A zeroed outcome can be freed. */
struct outcome {
	struct arena arena;
	struct results results;	  /* over several rounds, each figure is their mean */
	VEC(uint64_t) wall_times; /* of each round, if asked for */
	size_t runs;		  /* times that the command ran */
	size_t rounds;		  /* rounds that are in the results */
	size_t turns;		  /* of the rotation, in the last run */
	size_t failed_run;	  /* the first that failed, from 1; or 0 */
	size_t failures;
	int wait_status;    /* of that run */
	int interrupted_by; /* a signal, or 0 */
	unsigned remarks;
	bool not_started; /* the error is that the command could not be executed */
	struct work_check work;
	struct work_by_kind *by_kind; /* for each pass, if each has its run; or NULL */
};

FALLIBLE experiment_run(const struct experiment *experiment, const struct supervisor *supervisor,
			struct outcome *outcome);
void outcome_free(struct outcome *outcome);
