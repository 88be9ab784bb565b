/* All that a profile's folder holds, read into memory. What is missing is empty. */
#pragma once

#include "tools/profile/folder.h"
#include "tools/profile/stacks.h"

enum {
	TREE_LEVELS_MAX = 16,
	FEW_BROKEN = 5, /* percent of some stacks, up to which they can be gone by */
};

struct figure {
	const char *name, *unit;
	struct reading reading;
};

typedef VEC(struct figure) figure_vec;

/* Not counted, if it is not there. A modifier, as in cycles:u, need not be named. */
struct reading figure_named(const figure_vec *figures, const char *name);

struct moment {
	double seconds;
	figure_vec counts, metrics;
};

struct tree_node {
	const char *name, *pmu;
	unsigned level;
	bool critical;
	struct reading share; /* in percent, as all shares here */
};

struct bottleneck {
	string_vec path; /* empty if there is none */
	const char *pmu, *certainty, *meaning, *advice;
	double work; /* the share of the cycles on this kind of core */
};

struct saved_samples {
	const char *event;
	double samples;
	double launcher_samples; /* which are not among those */
	double launcher_share;	 /* of all, from 0 to 1 */
	double cpu_time;	 /* of the run that was sampled, in nanoseconds; or 0 */
	bool is_partial;
	hot_spot_vec functions, lines; /* the hottest first */
	struct stacks stacks;
};

/* Who held up whom in the run that was sampled. Times and weights are nanoseconds. */
struct saved_waits {
	bool has_wakers;
	double working, queued, stalled;     /* as in sample/waits/stalls.h */
	struct saved_samples stalls;	     /* the sleeps that the stalls were due to */
	struct saved_samples holders;	     /* under a lock that another thread waited for */
	double held_by_wakers, held_in_sums; /* parts of that, as in sample/waits/contention.h */
	double contended;		     /* and the time in which any was waited for */
	VEC(double) team;		     /* the work of unequal threads, the busiest first */
	double even_work, team_idle;	     /* as in sample/waits/teams.h */
	struct saved_samples busiest;
};

struct source_line {
	struct spot spot;
	const char *text;
	struct reading share; /* of its function */
};

struct annotated {
	struct spot spot;
	struct reading share;
	VEC(struct source_line) lines, instructions;
	bool takes_locks;
	double spinning; /* the share of its samples at instructions that are made for spin loops */
};

struct setup_check {
	const char *status, *name, *finding;
};

struct saved_profile {
	struct manifest manifest;
	VEC(struct setup_check) checks;
	figure_vec counts, metrics, system;
	double runs; /* of which the counts are means */
	VEC(struct moment) timeline;
	VEC(struct tree_node) nodes;
	struct bottleneck bottleneck;
	struct saved_samples time, cause, faults, switches;
	struct saved_samples asleep, queued, waking, parked; /* their weights are nanoseconds */
	struct saved_waits waits;
	hot_spot_vec loops, mispredicts, loads;
	VEC(struct annotated) annotated;
	VEC(struct note) warnings; /* that the steps gave */
	string_vec damage;	   /* what is wrong with each file that was left out */
};

/* All of it is in @arena. */
FALLIBLE saved_profile_read(struct saved_profile *saved, struct arena *arena, const char *folder);
