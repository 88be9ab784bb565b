/* Runs experiments. The engine knows nothing of who calls it, and prints nothing. */
#pragma once

#include "count/engine/request.h"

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
