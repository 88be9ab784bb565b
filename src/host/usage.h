/* The kernel's own accounts of threads and processes, which need no permission. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

enum {
	PEAK_MEMORY_STEP = 128 * 1024, /* the kernel adds up a process's pages in such batches */
};

struct usage {
	uint64_t user_time, system_time; /* nanoseconds */
	uint64_t minor_faults, major_faults, switches, voluntary_switches;
	uint64_t peak_memory; /* bytes, of the largest process */
};

struct usage usage_from(const struct rusage *spent);

/* Of the calling thread. host_cpu_time() is finer than the sum of its two times. */
struct usage host_thread_usage(void);

struct usage host_children_usage(void); /* of all that this process has waited for */

/* These two give only the times, in whole ticks. If procfs does not tell, @usage is left alone. */
bool host_process_usage(pid_t pid, struct usage *usage); /* with the children that it waited for */
bool host_others_usage(struct usage *usage);		 /* of all the machine but this process */
