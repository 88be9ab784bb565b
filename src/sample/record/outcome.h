/* What came of a recording, and what that tells the user. */
#pragma once

#include "binary/perfdata/recording.h"
#include "sample/record/request.h"

struct sampled_event {
	const char *name;
	uint64_t samples, periods; /* the second is their sum */
	uint64_t total; /* that the event counted, where the periods should come to it; or 0 */
	bool total_has_other_modes; /* than the sampled ones, so the periods may come to less */
	uint64_t frequency, period; /* one is 0 */
	unsigned precision;
	uint64_t running; /* the time in which it counted the total */
	double coverage;  /* the share of the time for which it had a counter */
	double reach; /* the share of the target's time on CPUs that have it, or one in its place */
};

/* A zeroed outcome can be freed. */
struct record_outcome {
	struct arena arena;
	VEC(struct sampled_event) events;
	uint64_t samples, lost, throttles;
	uint64_t exits;	  /* of threads */
	uint64_t skipped; /* samples that the kernel did not take, though there was room */
	uint64_t bytes, wall_time;
	uint64_t times[WALL_PARTS]; /* of all threads together, with sampling.wall */
	uint64_t first_frequency;   /* if the start was sampled faster; otherwise 0 */
	enum stack_method stacks;
	size_t binaries_kept;

	VEC(struct reason) choices;  /* what was decided for the user, and why */
	VEC(struct reason) warnings; /* what the recording lacks */
	bool partial;		     /* samples are missing, as one of the warnings says */
	bool left_running;	     /* some processes outlive the recording */

	bool ignored_child_signal; /* as in struct child */
	struct usage usage;	   /* of the command */
	int wait_status;	   /* 0 if we ended the command because the time was up */
	int interrupted_by;	   /* a signal, or 0 */
	bool not_started;	   /* the error is that the command could not be executed */
};

void record_outcome_free(struct record_outcome *outcome);

/* Copies its texts; @remedy may be NULL. */
PRINTF_LIKE(4, 5)
FALLIBLE outcome_note(struct record_outcome *outcome, bool warning, const char *remedy,
		      const char *format, ...);
#define note_choice(outcome, ...) outcome_note(outcome, false, __VA_ARGS__)
#define note_warning(outcome, ...) outcome_note(outcome, true, __VA_ARGS__)

/* Of samples that were lost, throttled, never taken, or too few. */
FALLIBLE note_shortfalls(struct record_outcome *outcome, const struct record_request *request);
