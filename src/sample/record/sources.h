/* What is to be sampled: from events and wishes to attributes that this kernel takes. */
#pragma once

#include "count/counters/survey.h"
#include "sample/record/record.h"
#include "sample/record/source.h"

/* A zeroed one can be freed. */
struct sources {
	struct event_list events; /* its arena holds all here */
	struct survey survey;
	VEC(struct source) all;
	size_t written;
	/* Takes no samples, but tells of maps, names and forks, on every CPU and all the time. */
	struct perf_event_attr tracker;
	uint64_t rate_limit; /* the kernel's at the start, if samples of a counter can lower it; or
				0 */
	bool in_kernel;	     /* some samples may be */
	bool sieved;	     /* the target is tasks, but some source takes whole CPUs */
};

/* @program is the file that says how to get stacks, or NULL. What is chosen goes to @outcome. */
FALLIBLE record_sources_choose(struct sources *sources, const struct record_request *request,
			       const char *program, struct record_outcome *outcome);
void record_sources_free(struct sources *sources);
