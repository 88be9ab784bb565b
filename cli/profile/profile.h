/* What the parts of `perftally profile` that measure share. */
#pragma once

#include "base/reading.h"
#include "cli/common/command.h"
#include "cli/common/ranks.h"
#include "host/process/replay.h"
#include "host/process/streams.h"
#include "host/process/supervisor.h"
#include "tools/profile/folder.h"

/* In the order in which they are done. */
enum step_id {
	STEP_COUNTS,
	STEP_SAMPLES,
	STEP_BRANCHES,
	STEP_ANNOTATE,
	STEP_LOOPS,
	STEP_TOPDOWN,
	STEP_BOTTLENECK,
	STEP_FAULTS,
	STEP_SWITCHES,
	STEP_LOADS,
	STEP_TIMELINE,
	STEP_SYSTEM,
	STEP_SETUP,
	STEP_COUNT,
};

#define STEP_BIT(id) (1U << (id))

enum {
	DRILL_RUNS = 20, /* at most */
};

struct profile_job;

struct profile_step {
	const char *name, *summary;
	unsigned needs; /* the steps whose results it works on */
	unsigned runs;	/* of the command, at most */
	/* Fails, without a run, if this machine or user cannot do it. May be NULL. */
	struct tally_error *(*check)(struct profile_job *job);
	/* Why the results so far leave nothing for it to do, or NULL. May be NULL. */
	const char *(*excuse)(const struct profile_job *job);
	struct tally_error *(*carry_out)(struct profile_job *job); /* NULL if another does it */
};

extern const struct profile_step profile_steps[STEP_COUNT];

/* Of one run. */
struct first_counts {
	bool known;
	double wall_time, cpu_time;	 /* in nanoseconds */
	double faults, switches, sleeps; /* the last are the voluntary switches */
};

/* Free it with profile_job_free(). */
struct profile_job {
	/* From the command line. */
	char **argv;
	const char *path;
	unsigned named, left_out; /* STEP_BITs */
	uint64_t repeats;
	bool once, ignore_failure, show_output, quiet;
	bool output_is_taken; /* so the command's goes to standard error */

	struct arena arena;
	struct membership member;
	struct supervisor supervisor;
	struct replay input;
	struct streams streams;
	struct folder folder;
	struct manifest manifest;

	unsigned pending;	     /* the steps that are yet to be done */
	unsigned yielded;	     /* those that have left results */
	struct step_record *records; /* in the manifest, by id */
	enum step_id current;
	size_t most_runs;
	bool progress_shown;
	struct ending ending;
	bool not_started;    /* the command could not be executed */
	const char *failure; /* how it ended, if not well */

	struct first_counts counts;
	const char *bottleneck_event;
	const char
		*event_option; /* that picks the samples' chief event; NULL if there is no choice */
};

static inline bool step_is_pending(const struct profile_job *job, enum step_id id)
{
	return job->pending & STEP_BIT(id);
}

/* profile_runs.c. After an error, there are results only if @job->yielded says so. */
FALLIBLE profile_measure(struct profile_job *job);
void profile_job_free(struct profile_job *job);

/* A step is carried out with our output hidden, and calls this before and after each run. */
void profile_around_run(struct profile_job *job, bool starting);

/* Once a step has run the command, and has written @file. */
FALLIBLE profile_take_results(struct profile_job *job, const char *file, int wait_status,
			      int interrupted_by);

FALLIBLE profile_refusal(struct reason why);
FALLIBLE profile_path(struct profile_job *job, const char *name, const char **path);
FALLIBLE profile_save(struct profile_job *job, const char *name, const struct report *report,
		      enum format format);

/* Has @command write the file @name. @words ends with NULL. */
FALLIBLE profile_call(struct profile_job *job, const struct command *command, const char *name,
		      const char *const *words);
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* profile_counting.c */
FALLIBLE step_counts(struct profile_job *job);
FALLIBLE step_timeline(struct profile_job *job);
FALLIBLE check_system(struct profile_job *job);
FALLIBLE step_system(struct profile_job *job);
FALLIBLE check_topdown(struct profile_job *job);
FALLIBLE step_topdown(struct profile_job *job);

/* Writes the counts of a run that was made for another purpose, from the kernel's accounts. */
struct record_outcome;
FALLIBLE profile_count_sampled_run(struct profile_job *job, const struct record_outcome *sampled);

/* profile_sampling.c: for whichever step is @job->current. */
FALLIBLE check_sampling(struct profile_job *job);
FALLIBLE step_sampling(struct profile_job *job);
