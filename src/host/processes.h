/* What procfs says of processes and threads. They vanish all the time; that is no error. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

enum {
	COMM_SIZE = 64, /* kernel threads have longer names than the 16 bytes of others */
};

struct process {
	pid_t pid, parent, session;
	int cpu;     /* where it last ran */
	bool zombie; /* this thread */
	bool ended;  /* a zombie, with no thread left */
	bool of_kernel;
	char comm[COMM_SIZE];
};

typedef VEC(struct process) process_vec;

/* @pid may name a thread. False if it is gone. */
bool host_describe_process(pid_t pid, struct process *process);

/* In order of pid. */
bool host_list_processes(struct arena *arena, process_vec *all);
