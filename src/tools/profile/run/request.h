/* What a profile is asked to do. */
#pragma once

#include "count/engine/request.h"
#include "tools/common/membership.h"

/* In the order in which they are done. */
enum step_id {
	STEP_SAMPLES,
	STEP_BRANCHES,
	STEP_ANNOTATE,
	STEP_LOOPS,
	STEP_COUNTS,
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

/* Either call may be NULL. */
struct profile_listener {
	/* Before the first run. @impossible are the steps that this machine or user cannot do. */
	void (*planned)(void *state, size_t most_runs, const string_vec *impossible);
	/* Before each run, of which the first is 1. */
	void (*running)(void *state, enum step_id step, size_t run, bool output_is_shown);
	void *state;
};

struct profile_request {
	char **argv;	      /* with another target, it only sets how long, and may be empty */
	struct target target; /* a command, whole processes or all CPUs */
	uint64_t duration;    /* in nanoseconds, or 0. With this or another target, .once is set */
	const char *folder;   /* in which each rank of a job makes its own */
	unsigned named, left_out; /* STEP_BITs; with none named, all are wanted */
	uint64_t repeats;	  /* for the counts */
	bool once, ignore_failure, show_output;
	bool keeps_environment; /* so that runtimes write no maps, unless the user has asked */
	bool output_is_taken;	/* so the command's goes to standard error */
	struct membership member;
	struct profile_listener listener;
};
