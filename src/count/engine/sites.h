/* Opens a meter's banks where an experiment's target is, and keeps up with changes to it. */
#pragma once

#include "count/engine/experiment.h"
#include "count/engine/hotplug.h"

struct task {
	pid_t pid, tid;
};

typedef VEC(struct task) task_vec;

/* A zeroed one can be freed. */
struct sites {
	const struct experiment *experiment;
	struct meter *meter;
	struct bank_mode mode;
	const struct cpus *cpus; /* NULL if tasks are followed on any, with one bank each */
	VEC(struct cpu_place) places;
	struct row_key *row_index;
	struct hotplug hotplug;
	int_vec descriptors;	       /* to close at the end */
	struct lineage *lineage;       /* NULL unless new threads are told apart as they end */
	struct latecomers *latecomers; /* or else as they start */
	struct births *births;	       /* of either */
	struct tracker tracker;
	pid_t child;
	bool finds_new_threads; /* by looking, between intervals */
};

struct cpu_place {
	int cpu;
	const char *name; /* NULL unless rows are split by place */
	unsigned cpu_count;
	bool is_wider; /* as in struct subject */
};

/* @child is the command, which has yet to be executed; 0 if it is not the target. */
FALLIBLE sites_open(struct sites *sites, const struct experiment *experiment, struct meter *meter,
		    struct bank_mode mode, pid_t child);
void sites_free(struct sites *sites);

/* Starts or stops the meter, in such a way that no thread misses it. */
FALLIBLE sites_switch(struct sites *sites, bool on);

/* Is due when tracker_keep_up() would be. */
FALLIBLE sites_keep_up(struct sites *sites);
bool sites_lost_threads(const struct sites *sites); /* whose births we could not keep up with */

/* Takes the meter's snapshot, with each count in its own row. */
FALLIBLE sites_read(struct sites *sites);

/*
 * Gives new threads banks of their own. That goes before the read that ends an interval, so that
 * the next has all their work.
 */
FALLIBLE sites_take_in_threads(struct sites *sites);

/* At the start of an interval: those that are back. */
FALLIBLE sites_take_in_cpus(struct sites *sites);

/* For attach.c, lineage.c and latecomers.c. */

/* The row of a thread on @cpu. It is made if need be, and a @comm that is not NULL names it. */
FALLIBLE sites_row(struct sites *sites, pid_t pid, pid_t tid, const char *comm, int cpu,
		   size_t *row);
bool sites_has_thread(const struct sites *sites, pid_t tid);

/* Opens banks on a thread. One that has gone is no error, and gets none. */
FALLIBLE sites_add_thread(struct sites *sites, pid_t pid, pid_t tid);

/* Only the banks: the thread is not named or followed, and errors are left as they are. */
FALLIBLE sites_open_thread(struct sites *sites, pid_t pid, pid_t tid);

/* Closes every bank for a new attempt, and has the tracker follow just @roots. */
FALLIBLE sites_start_over(struct sites *sites, const task_vec *roots);
