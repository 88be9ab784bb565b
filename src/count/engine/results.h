/* What a run, or an interval of it, has measured. */
#pragma once

#include <sys/types.h>

#include "events/event.h"

/* The usage fields that every run has, asked for or not. */
enum {
	USAGE_FIRST = USAGE_WALL_TIME,
	USAGE_LAST = USAGE_SYSTEM_TIME,
	USAGE_KEPT,
};

struct result {
	struct reading reading;
	double standard_error;		 /* of a mean over rounds, or 0 */
	uint64_t raw, running, expected; /* as in struct account */
	bool applies; /* false for, say, a package's event in the row of another core */
};

/* Whose counts a row has. What is not split by is 0, NULL, or -1 for the CPU. */
struct subject {
	pid_t pid, tid;
	const char *comm;
	int cpu;
	const char *place; /* as in topology.h */
	unsigned cpu_count;
	bool is_wider; /* than the parts asked for: a device counts for several of them */
	const char *cgroup;
};

struct row {
	struct subject subject;
	struct result cpu_time; /* that was watched: what rates are over */
	struct result *counts;	/* for each event */
};

struct results {
	VEC(struct row) rows;
	struct result usage[USAGE_KEPT];
	uint64_t time; /* of an interval's end, from the start */
};

/* What else is worth telling of the runs. */
enum remark {
	REMARK_LEFT_PROCESSES = 1 << 0,	      /* some were still running when counting ended */
	REMARK_STOPPED_COMMAND = 1 << 1,      /* the time was up, and we ended it */
	REMARK_MISSES_SHORT_THREADS = 1 << 2, /* late threads are found only between intervals */
	REMARK_IGNORED_CONTROL = 1 << 3, /* a command of the control channel is not one of ours */
	REMARK_LOST_THREADS = 1 << 4,	 /* they came faster than we could follow */
	REMARK_MANY_PROCESSES = 1 << 5,	 /* or there may have been */
};

/* Appends a row whose counts are zeroed, with copies of @subject's texts. */
FALLIBLE results_add_row(struct results *results, struct arena *arena,
			 const struct subject *subject, size_t event_count);

/* That was watched, in all rows. */
double results_cpu_time(const struct results *results);

void results_demote(struct results *results, size_t event_count, enum tally_status status,
		    struct reason reason);
