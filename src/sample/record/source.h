/* The sources of a recording's samples: each is one event on one PMU. */
#pragma once

#include <linux/perf_event.h>

#include "count/counters/survey.h"
#include "sample/record/outcome.h"

enum {
	HIGHEST_PRECISION = 3,
};

/* Of a source of waits. With none of these, it gives a glimpse of the stack at each switch. */
enum wall_role {
	ROLE_WAKES = 1 << 0,	  /* its samples are of wakings */
	ROLE_WHOLE = 1 << 1,	  /* they have whole stacks, and come as a spare ring has room */
	ROLE_EVERYWHERE = 1 << 2, /* they are of all threads and interrupts, and have no stacks */
};

struct source {
	const char *name, *filter;
	const char *meaning;	     /* its event's */
	struct perf_event_attr attr; /* as wished for: it is source_attr() that opens */
	struct pmu *pmu;	     /* NULL for the kernel's own events */
	unsigned group;		     /* shared by those of one kernel group; otherwise 0 */
	size_t asked;		     /* which of the outcome's events it is, or is a part of */
	size_t written; /* which of the file's it is; SIZE_MAX if it only leads a group */

	/* How to open it for a short first period, where these are not 0. */
	uint64_t raw_config, opening_frequency;

	unsigned least_precision, most_precision;
	bool precision_is_asked;   /* by p, pp or ppp */
	bool wants_most_precision; /* by P */
	bool has_least_period; /* at the highest precision, and its frequency may need a shorter */

	bool beside_ibs;	/* the kernel hands precise events to AMD's IBS */
	bool ibs_filters_modes; /* the kernel drops the samples of other modes, if asked */
	bool ibs_lacks_threads; /* it opens only on whole CPUs */

	unsigned role;	   /* of enum wall_role */
	size_t tid_offset; /* in a tracepoint's data, of the thread that leaves or is woken */
};

/* A zeroed one can be freed. */
struct sources {
	struct event_list events; /* its arena holds all here */
	struct survey survey;
	VEC(struct source) all;
	VEC(struct source) of_waits; /* whose samples are not written as they are */
	size_t written;
	/* Takes no samples, but tells of maps, names and forks, on every CPU and all the time. */
	struct perf_event_attr tracker;
	uint64_t rate_limit; /* the kernel's at the start, if our samples can lower it; or 0 */
	uint32_t stack_size; /* the bytes that samples take along, or 0 */
	bool in_kernel;	     /* some samples may be */
	bool sees_wakings;   /* the scheduler's tracepoints are among those of waits */
	bool sieved;	     /* the target is tasks, but some source takes whole CPUs */
};

struct perf_event_attr source_attr(const struct source *source);

bool source_runs_on(const struct source *source, int cpu);

bool source_uses_ibs(const struct source *source);

/* Whether it samples all that a CPU runs, whatever the target. */
bool source_takes_whole_cpus(const struct source *source);
