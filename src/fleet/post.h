/*
 * The counters of all CPUs, or of one cgroup on them. Each has a meter of its own, so that all of a
 * cgroup's memory goes when it does.
 */
#pragma once

#include "engine/rotor.h"
#include "engine/sites.h"

/* What all posts share. */
struct post_orders {
	struct experiment experiment;	   /* with the plan, the CPUs and the interval */
	struct interference *interference; /* NULL unless passes rotate */
	const struct supervisor *supervisor;
	int pass; /* that has the counters */
};

struct post {
	struct experiment experiment;
	const char *cgroup;
	struct meter meter;
	struct sites sites;
	struct rotor *rotor;
};

/* Opens it, stopped. @cgroup must outlive it; NULL gives a row for each CPU. */
FALLIBLE post_open(const struct post_orders *orders, const char *cgroup, struct post **post);
void post_close(struct post *post); /* accepts NULL */

FALLIBLE post_read(struct post *post);

/* Gives what was counted up to the last read, and begins the next round there. */
FALLIBLE post_end_round(struct post *post, struct arena *arena, struct results *results);
