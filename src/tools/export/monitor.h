/*
 * The counters of all CPUs, or of one cgroup on them. Each has a meter of its own, so that all of a
 * cgroup's memory goes when it does.
 */
#pragma once

#include "count/engine/rotor.h"
#include "count/engine/sites.h"

/* What all monitors share. */
struct monitor_setup {
	struct experiment experiment;	   /* with the plan, the CPUs and the interval */
	struct interference *interference; /* NULL unless passes rotate */
	const struct supervisor *supervisor;
	int pass; /* that has the counters */
};

struct monitor {
	struct experiment experiment;
	const char *cgroup;
	struct meter meter;
	struct sites sites;
	struct rotor *rotor;
};

/* Opens it, stopped. @cgroup must outlive it; NULL gives a row for each CPU. */
FALLIBLE monitor_open(const struct monitor_setup *setup, const char *cgroup,
		      struct monitor **monitor);
void monitor_close(struct monitor *monitor); /* accepts NULL */

FALLIBLE monitor_read(struct monitor *monitor);

/* Gives what was counted up to the last read, and begins the next round there. */
FALLIBLE monitor_end_round(struct monitor *monitor, struct arena *arena, struct results *results);
