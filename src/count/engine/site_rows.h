/* The rows of a meter's sites, and the banks of each thread in them. */
#pragma once

#include "count/engine/hotplug.h"
#include "count/engine/request.h"
#include "host/sched.h"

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
	int_vec descriptors;	 /* to close at the end */
	struct lineage *lineage; /* NULL unless new threads are told apart as they end */
	bool meets_latecomers;	 /* or else as they start */
	struct haste haste;	 /* with that */
	struct births *births;	 /* of either */
	struct tracker tracker;
	pid_t child;
	const struct supervisor *supervisor; /* of that; both are 0 without a command */
	bool finds_new_threads;		     /* by looking, between intervals */
};

struct cpu_place {
	int cpu;
	const char *name; /* NULL unless rows are split by place */
	unsigned cpu_count;
	bool is_wider; /* as in struct subject */
};

/* These two make the row if need be. A @comm that is not NULL names a thread's. */
FALLIBLE sites_place_row(struct sites *sites, struct subject subject, const struct cpu_place *place,
			 size_t *row);
FALLIBLE sites_row(struct sites *sites, pid_t pid, pid_t tid, const char *comm, int cpu,
		   size_t *row);
void sites_forget_rows(struct sites *sites);

const struct cpu_place *sites_place_of(const struct sites *sites, int cpu);
bool sites_has_thread(const struct sites *sites, pid_t tid);

/* Names the rows of the banks from @first to before @end. */
FALLIBLE sites_name_banks(struct sites *sites, size_t first, size_t end, const char *comm);

/* Whether new threads are only found by looking: nothing is inherited, and nothing is recorded. */
bool sites_look_for_threads(const struct sites *sites);

/* Opens banks on a thread. The second also names it, and notices its execs if nothing else does. */
FALLIBLE sites_open_thread(struct sites *sites, pid_t pid, pid_t tid);
FALLIBLE sites_add_thread(struct sites *sites, pid_t pid, pid_t tid);

/* For an @error in counting a thread of @pid: drops it if that has gone, and explains a refusal. */
FALLIBLE sites_excuse(struct tally_error *error, pid_t pid);
