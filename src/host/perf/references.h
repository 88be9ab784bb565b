/* A process's references to perf events, as procfs shows them. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "host/files.h"

struct event_descriptor {
	bool described; /* only recent kernels tell the rest */
	uint32_t pmu_type;
	struct perf_event_attr attr; /* the type and the configs */
};

/* procfs does not tell which of these lead to the same event. */
struct references {
	VEC(struct event_descriptor) descriptors;
	size_t mappings, bpf_links;
};

/* False, with errno set, if they cannot be read: ENOENT or ESRCH when the process is gone. */
bool host_read_references(struct misread *misread, struct arena *arena, pid_t pid,
			  struct references *references);
