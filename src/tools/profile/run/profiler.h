/* A profile in the making: what its steps share. */
#pragma once

#include "host/process/replay.h"
#include "host/process/streams.h"
#include "host/process/supervisor.h"
#include "tools/common/endings.h"
#include "tools/profile/folder.h"
#include "tools/profile/leftovers.h"
#include "tools/profile/run/request.h"
#include "tools/profile/run/reruns.h"
#include "tools/profile/store.h"

/* A zeroed one can be freed. */
struct profiler {
	struct arena arena;
	const struct profile_request *request;
	struct folder *folder;
	struct supervisor supervisor;
	char *const *environment;   /* of the runs that are sampled; or NULL for ours */
	struct leftovers leftovers; /* of the latest run */
	struct replay input;
	struct streams streams;
	struct manifest manifest;

	unsigned pending;	     /* the steps that are yet to be done */
	unsigned yielded;	     /* those that have left results */
	struct step_record *records; /* in the manifest, by id */
	enum step_id current;	     /* that is being checked, or carried out */
	size_t most_runs;
	struct ending ending;
	bool not_started;    /* the command could not be executed */
	const char *failure; /* how it ended, if not well */

	struct run_cost sampled; /* the run whose samples of time are kept */
	struct run_cost counts;	 /* the counted runs' mean, or until then the same */
	struct run_cost latest;	 /* during a run, the mark of its start */
	struct reason uncounted; /* why a window that was sampled has no counts */
	const char *bottleneck_event;
	struct sample_store samples; /* of time, from when they are taken until the next run */
};

void profiler_free(struct profiler *profiler);

static inline bool step_is_pending(const struct profiler *profiler, enum step_id id)
{
	return profiler->pending & STEP_BIT(id);
}

/* A step calls this before and after each run of the command. */
void profiler_around_run(struct profiler *profiler, bool starting);

/*
 * After a run that ended as it should: sets .manifest.other_work unless it did the work of the
 * sampled one. The step then keeps nothing of its runs.
 */
FALLIBLE profiler_compare_run(struct profiler *profiler);

/* Whether the command may be run again. */
bool profiler_goes_on(const struct profiler *profiler);

void profiler_take_interrupt(struct profiler *profiler, int signal); /* 0 for none */

/* Once a step has run the command, and has written @file. */
FALLIBLE profiler_take_results(struct profiler *profiler, const char *file, int wait_status,
			       int interrupted_by);

/* The error of a step that cannot be done here. */
NEVER_NULL FALLIBLE step_refusal(struct reason why);
