/* perf_events. Failures give -1 and set errno; interrupted calls are made again. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Whom and where an event counts. */
struct site {
	pid_t pid; /* a thread; 0 for the caller; -1 for all; a folder's descriptor with @cgroup */
	int cpu;   /* or -1 for all */
	bool cgroup;
};

#define SITE_SELF ((struct site){ .pid = 0, .cpu = -1 })

/* An event that counts nothing and never starts. */
static const struct perf_event_attr idle_event = { .type = PERF_TYPE_SOFTWARE,
						   .config = PERF_COUNT_SW_DUMMY,
						   .disabled = 1 };

/* The descriptor is closed on exec. @leader is -1 for a new group. */
int host_perf_open(const struct perf_event_attr *attr, struct site site, int leader);

/* Gives 0 bytes for a pinned group that lost its counters. */
ssize_t host_perf_read(int fd, void *buffer, size_t size);

/* Starts or stops the group that @leader leads, and its inherited copies. */
int host_perf_switch(int leader, bool on);

void host_perf_close(int fd); /* accepts -1, and keeps errno */

/* Before Linux 6.2, a task's software and hardware events each have a context and a clock. */
bool host_perf_has_one_context(void);

int host_perf_filter(int fd, const char *filter);
