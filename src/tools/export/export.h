/* Keeps the counts of CPUs and cgroups in a file for Prometheus's node exporter. */
#pragma once

#include "tools/common/endings.h"
#include "tools/export/watch.h"

struct export_request {
	struct watch_request watch;
	const char *path;	     /* NULL for standard output */
	uint64_t rounds;	     /* 0 to go on until an interrupt */
	uint64_t inventory_interval; /* 0 for no inventory */
	bool as_gauges;		     /* for a single round */
};

FALLIBLE export_run(const struct export_request *request, struct ending *ending);
