/* What procfs says of processes and threads. They vanish all the time; that is no error. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "host/files.h"

enum {
	COMM_SIZE = 64, /* kernel threads have longer names than the 16 bytes of others */
};

struct process {
	pid_t pid, parent, session;
	int cpu;     /* where it last ran */
	bool zombie; /* this thread */
	bool ended;  /* a zombie, with no thread left */
	bool busy;   /* this thread runs, or waits for a CPU, or sleeps and cannot be woken */
	bool of_kernel, ignores_children;
	size_t threads;
	uint64_t faults, children_faults;  /* minor ones; of the children that it has waited for */
	uint64_t user_ticks, system_ticks; /* with those of the same children */
	uint64_t memory;		   /* resident, in bytes */
	uint64_t started;		   /* in nanoseconds since the boot, rounded down */
	char comm[COMM_SIZE];
};

typedef VEC(struct process) process_vec;

/* In a list that is in order of pid; or NULL. */
const struct process *process_find(const process_vec *list, pid_t pid);
void process_sort(process_vec *list);

/* False if it is gone. For a thread, the second takes no longer if its process has many. */
bool host_describe_process(struct misread *misread, pid_t pid, struct process *process);
bool host_describe_thread(struct misread *misread, pid_t tid, struct process *process);

/* The id that was last given to a process or thread, or 0. */
pid_t host_latest_pid(struct misread *misread);

/* On the whole machine, between two of those. Ids start over when they run out. */
static inline uint64_t host_most_births(pid_t before, pid_t after)
{
	return after >= before ? (uint64_t)(after - before) : UINT32_MAX;
}

/* In order of pid; none without procfs. */
FALLIBLE host_list_processes(struct arena *arena, process_vec *all);
