/* What is to be sampled: from events and wishes to attributes that this kernel takes. */
#pragma once

#include "counters/survey.h"
#include "record/record.h"

/* An event on one PMU. */
struct source {
	const char *name, *filter;
	struct perf_event_attr attr;
	const struct pmu *pmu; /* NULL for the kernel's own events */
	unsigned group;	       /* shared by those of one kernel group; otherwise 0 */
	size_t asked;	       /* which of the outcome's events it is, or is a part of */
	size_t written;	       /* which of the file's it is; SIZE_MAX if it only leads a group */
};

/* A zeroed one can be freed. */
struct sources {
	struct event_list events; /* its arena holds all here */
	struct survey survey;
	VEC(struct source) all;
	size_t written;
	/* Takes no samples, but tells of maps, names and forks, on every CPU and all the time. */
	struct perf_event_attr tracker;
	bool in_kernel; /* some samples may be */
};

/* @program is the file that says how to get stacks, or NULL. What is chosen goes to @outcome. */
FALLIBLE record_sources_choose(struct sources *sources, const struct record_request *request,
			       const char *program, struct record_outcome *outcome);
void record_sources_free(struct sources *sources);

static inline bool source_runs_on(const struct source *source, int cpu)
{
	const struct pmu *pmu = source->pmu;
	return !pmu || pmu->assumed || (!pmu->core && !pmu->system_wide) ||
	       cpus_has(&pmu->cpus, cpu);
}
