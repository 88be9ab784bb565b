/* Where the time of a run went, from its counts and samples together. */
#pragma once

#include "tools/profile/saved.h"

/* Times are in nanoseconds a run, shares from 0 to 1. What is not known is 0. */
struct budget {
	double wall, cpu, kernel;
	double sleeps; /* voluntary context switches */
	double faults;

	/* Of the run that was sampled, if its waits were timed. */
	double queued;	/* lost while other programs had the CPUs */
	double asleep;	/* with no thread running or ready */
	double own;	/* the run without that loss */
	double working; /* the share of @own in which a thread runs; or 1 */
	double absent;	/* if they were not: off the CPU, for either reason */

	/* Shares of the CPU time. */
	double sampled;		  /* what the samples stand for: less than all without the kernel */
	double seen[CAUSE_COUNT]; /* in samples */
	double inferred[CAUSE_COUNT]; /* kernel time that no sample explains, shared out by counts
				       */
};

struct budget budget_of(const struct saved_profile *saved);

/* Whether the profile says where threads slept. */
bool sleeps_have_stacks(const struct saved_profile *saved);

/* As those of make do: the counts and the samples are then of different things. */
bool runs_differ_in_work(const struct saved_profile *saved);

/* 0 if it has none, or a negative one. */
double value_or_zero(struct reading reading);
