/* Which CPUs belong together. */
#pragma once

#include <stdint.h>

#include "host/files.h"

struct pmu;

enum scope {
	SCOPE_ALL,
	SCOPE_CPU,
	SCOPE_CORE,
	SCOPE_CLUSTER,
	SCOPE_CACHE,
	SCOPE_DIE,
	SCOPE_SOCKET,
	SCOPE_NODE
};

/* "core", "socket" and so on. */
const char *scope_name(enum scope scope);

/*
 * The part of the machine that @cpu is in, named as perf does: "CPU3", "S0-D0-C1", "N0". NULL
 * without memory. For SCOPE_CACHE, @cache_level 0 is the last level.
 */
char *topology_place(struct misread *misread, struct arena *arena, int cpu, enum scope scope,
		     unsigned cache_level);

/*
 * What a system-wide PMU counts when it is opened on @cpu: the kind of part, and its CPUs. The
 * kernel lists one CPU for each such part, so it is the largest that has no other of them.
 */
enum scope topology_device_reach(struct arena *arena, const struct pmu *pmu, int cpu,
				 struct cpus *reach);

/* The CPUs in the same part as @cpu; just that one if the kernel does not say. */
struct cpus topology_neighbours(struct misread *misread, struct arena *arena, int cpu,
				enum scope scope, unsigned cache_level);

/* The bytes of @cpu's cache for data at @level, or 0 if the kernel does not say. */
uint64_t topology_cache_size(struct misread *misread, int cpu, unsigned level);
