/* The steps of a profile: what each needs, and when it is worth a run. */
#pragma once

#include "tools/profile/run/profiler.h"

struct profile_step {
	const char *name, *summary;
	unsigned needs; /* the steps whose results it works on */
	unsigned runs;	/* of the command, at most */
	/* Fails, without a run, if this machine or user cannot do it. May be NULL. */
	struct tally_error *(*check)(struct profiler *profiler);
	/* Why the results so far leave nothing for it to do, or NULL. May be NULL. */
	const char *(*excuse)(const struct profiler *profiler);
	struct tally_error *(*carry_out)(struct profiler *profiler); /* NULL if another does it */
};

extern const struct profile_step profile_steps[STEP_COUNT];
