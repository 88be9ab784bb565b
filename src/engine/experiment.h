/* Runs experiments. The engine knows nothing of who calls it, and prints nothing. */
#pragma once

#include "counters/account.h"
#include "host/child.h"

struct experiment {
	char *const *argv;
	const struct plan *plan;
	size_t rounds;	    /* at least 1 */
	bool run_each_pass; /* run the command once a pass, where otherwise the passes rotate */
	bool wait_for_descendants; /* count until all that the command started has ended */
	bool ignore_failure;	   /* go on to the next run when the command fails */
};

/* The usage fields that every run measures, asked for or not. */
enum {
	USAGE_FIRST = USAGE_WALL_TIME,
	USAGE_LAST = USAGE_CPU_TIME,
	USAGE_KEPT,
};

/* What is known of one event. Over several rounds, each figure is their mean. */
struct result {
	struct reading reading;
	double standard_error; /* of that mean, or 0 */
	uint64_t raw, running; /* as in struct account */
};

/* How far the runs of the passes were from doing the same work. */
struct work_check {
	const char *anchor; /* NULL if there was only one run a round */
	double difference;  /* between the most and the least, as a share of the mean */
	double tolerance;
};

/* A zeroed outcome can be freed. */
struct outcome {
	struct arena arena;
	struct result *counts; /* for each event */
	struct result usage[USAGE_KEPT];
	size_t runs;	   /* times that the command ran */
	size_t rounds;	   /* rounds that are in the results */
	size_t turns;	   /* of the rotation, in the last run */
	size_t failed_run; /* the first that failed, from 1; or 0 */
	size_t failures;
	int wait_status;     /* of that run */
	int interrupted_by;  /* a signal, or 0 */
	bool left_processes; /* some were still running when counting ended */
	bool not_started;    /* the error is that the command could not be executed */
	struct work_check work;
};

FALLIBLE experiment_run(const struct experiment *experiment, const struct supervisor *supervisor,
			struct outcome *outcome);
void outcome_free(struct outcome *outcome);
