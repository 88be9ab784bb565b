#include "host/machine/topology.h"

#include "host/machine/machine.h"

const char *scope_name(enum scope scope)
{
	static const char names[][8] = { "all",	  "cpu", "core",   "cluster",
					 "cache", "die", "socket", "node" };
	return names[scope];
}

static int read_id(struct misread *misread, int cpu, const char *file, int otherwise)
{
	int64_t id;
	return host_read_number(misread, &id, CPU_FOLDER "/cpu%d/topology/%s", cpu, file)
		       ? (int)id
		       : otherwise;
}

static int node_of(struct misread *misread, struct arena *arena, int cpu, struct cpus *cpus)
{
	static const char folder[] = "/sys/devices/system/node";
	string_vec names = { 0 };
	host_list(misread, arena, &names, "%s", folder);
	VEC_EACH(name, &names) {
		uint64_t node;
		if (text_to_u64(text_after(*name, "node") ?: "", 10, &node) &&
		    host_read_cpus(misread, cpus, "%s/%s/cpulist", folder, *name) &&
		    cpus_has(cpus, cpu))
			return (int)node;
	}
	*cpus = (struct cpus){ 0 };
	return 0;
}

/* Gives the level, or 0. */
static int find_cache(struct misread *misread, int cpu, unsigned wanted, struct cpus *sharers)
{
	int64_t found;
	int level = 0;
	*sharers = (struct cpus){ 0 };
	for (int index = 0;
	     host_read_number(misread, &found, CPU_FOLDER "/cpu%d/cache/index%d/level", cpu, index);
	     index++) {
		if ((wanted ? found == wanted : found > level) &&
		    host_read_cpus(misread, sharers,
				   CPU_FOLDER "/cpu%d/cache/index%d/shared_cpu_list", cpu, index))
			level = (int)found;
	}
	return level;
}

char *topology_place(struct misread *misread, struct arena *arena, int cpu, enum scope scope,
		     unsigned cache_level)
{
	if (scope == SCOPE_CPU || scope == SCOPE_ALL)
		return arena_printf(arena, "CPU%d", cpu);
	if (scope == SCOPE_NODE)
		return arena_printf(arena, "N%d",
				    node_of(misread, arena, cpu, &(struct cpus){ 0 }));
	int socket = read_id(misread, cpu, "physical_package_id", 0),
	    die = read_id(misread, cpu, "die_id", 0), level;
	struct cpus sharers;
	die = die < 0 ? 0 : die;
	switch (scope) {
	case SCOPE_CORE:
		return arena_printf(arena, "S%d-D%d-C%d", socket, die,
				    read_id(misread, cpu, "core_id", cpu));
	case SCOPE_CLUSTER:
		return arena_printf(arena, "S%d-D%d-CLS%d", socket, die,
				    read_id(misread, cpu, "cluster_id", -1));
	case SCOPE_CACHE:
		/* A cache is named by the first CPU that shares it. */
		level = find_cache(misread, cpu, cache_level, &sharers);
		return arena_printf(arena, "S%d-D%d-L%d-ID%d", socket, die, level,
				    cpus_next(&sharers, 0));
	case SCOPE_DIE:
		return arena_printf(arena, "S%d-D%d", socket, die);
	default:
		return arena_printf(arena, "S%d", socket);
	}
}

struct cpus topology_neighbours(struct misread *misread, struct arena *arena, int cpu,
				enum scope scope, unsigned cache_level)
{
	static const char lists[][16] = { [SCOPE_CORE] = "thread_siblings",
					  [SCOPE_CLUSTER] = "cluster_cpus",
					  [SCOPE_DIE] = "die_cpus",
					  [SCOPE_SOCKET] = "core_siblings" };
	struct cpus cpus = { 0 };
	if (scope == SCOPE_NODE)
		node_of(misread, arena, cpu, &cpus);
	else if (scope == SCOPE_CACHE)
		find_cache(misread, cpu, cache_level, &cpus);
	else if (*lists[scope] &&
		 !host_read_cpus(misread, &cpus, CPU_FOLDER "/cpu%d/topology/%s_list", cpu,
				 lists[scope]) &&
		 scope == SCOPE_DIE) /* Arm has none. */
		return topology_neighbours(misread, arena, cpu, SCOPE_SOCKET, 0);
	cpus_add(&cpus, cpu);
	return cpus;
}

enum scope topology_device_reach(struct arena *arena, const struct pmu *pmu, int cpu,
				 struct cpus *reach)
{
	/* Of parts with the same CPUs, the first names them. */
	static const enum scope scopes[] = { SCOPE_SOCKET, SCOPE_DIE,	  SCOPE_NODE,
					     SCOPE_CACHE,  SCOPE_CLUSTER, SCOPE_CORE };
	struct misread *misread = pmu->misread;
	/* Some of Arm's devices have an instance for each part, and say which CPUs those are. */
	struct cpus associated;
	host_read_cpus(misread, &associated, PMU_FOLDER "/%s/associated_cpus", pmu->name);
	bool is_told = cpus_count(&associated);
	enum scope best = SCOPE_CPU;
	*reach = topology_neighbours(misread, arena, cpu, SCOPE_CPU, 0);
	for (size_t i = 0; i < COUNT_OF(scopes); i++) {
		struct cpus part = topology_neighbours(misread, arena, cpu, scopes[i], 0),
			    listed = part;
		int growth = cpus_count(&part) - cpus_count(reach);
		cpus_intersect(&listed, &pmu->cpus);
		/* Where the device tells, it is the smallest part with all of those CPUs. */
		if (is_told ? i == 0 || (growth < 0 && cpus_include(&part, &associated))
			    : growth > 0 && cpus_count(&listed) == 1) {
			best = scopes[i];
			*reach = part;
		}
		/* No device is taken to reach further, though a node may. */
		if (best == SCOPE_SOCKET && !is_told)
			break;
	}
	return best;
}

uint64_t topology_cache_size(struct misread *misread, int cpu, unsigned level)
{
	char type[16];
	int64_t found, kibibytes;
	for (int index = 0;
	     host_read_number(misread, &found, CPU_FOLDER "/cpu%d/cache/index%d/level", cpu, index);
	     index++)
		if (found == level &&
		    host_read(misread, type, sizeof(type), CPU_FOLDER "/cpu%d/cache/index%d/type",
			      cpu, index) &&
		    !text_equal(type, "Instruction") &&
		    host_read_number(misread, &kibibytes, CPU_FOLDER "/cpu%d/cache/index%d/size",
				     cpu, index))
			return (uint64_t)kibibytes << 10;
	return 0;
}
