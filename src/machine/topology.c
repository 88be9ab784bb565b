#include "machine/topology.h"

#include "host/files.h"
#include "machine/machine.h"

const char *scope_name(enum scope scope)
{
	static const char names[][8] = { "all",	  "cpu", "core",   "cluster",
					 "cache", "die", "socket", "node" };
	return names[scope];
}

static int read_id(int cpu, const char *file, int otherwise)
{
	int64_t id;
	return host_read_number(&id, CPU_FOLDER "/cpu%d/topology/%s", cpu, file) ? (int)id
										 : otherwise;
}

static int node_of(struct arena *arena, int cpu)
{
	static const char folder[] = "/sys/devices/system/node";
	string_vec names = { 0 };
	host_list(arena, &names, "%s", folder);
	VEC_EACH(name, &names) {
		uint64_t node;
		struct cpus cpus;
		char list[HOST_LINE_MAX];
		if (text_to_u64(text_after(*name, "node") ?: "", 10, &node) &&
		    host_read(list, sizeof(list), "%s/%s/cpulist", folder, *name) &&
		    cpus_parse(list, &cpus) && cpus_has(&cpus, cpu))
			return (int)node;
	}
	return 0;
}

/* A cache is named by the first CPU that shares it. */
static void find_cache(int cpu, unsigned wanted, int *level, int *first_cpu)
{
	*level = 0;
	*first_cpu = -1;
	int64_t found, first;
	for (int index = 0;
	     host_read_number(&found, CPU_FOLDER "/cpu%d/cache/index%d/level", cpu, index);
	     index++) {
		if ((wanted ? found == wanted : found > *level) &&
		    host_read_number(&first, CPU_FOLDER "/cpu%d/cache/index%d/shared_cpu_list", cpu,
				     index)) {
			*level = (int)found;
			*first_cpu = (int)first;
		}
	}
}

char *topology_place(struct arena *arena, int cpu, enum scope scope, unsigned cache_level)
{
	if (scope == SCOPE_CPU || scope == SCOPE_ALL)
		return arena_printf(arena, "CPU%d", cpu);
	if (scope == SCOPE_NODE)
		return arena_printf(arena, "N%d", node_of(arena, cpu));
	int socket = read_id(cpu, "physical_package_id", 0), die = read_id(cpu, "die_id", 0), level,
	    cache;
	die = die < 0 ? 0 : die;
	switch (scope) {
	case SCOPE_CORE:
		return arena_printf(arena, "S%d-D%d-C%d", socket, die,
				    read_id(cpu, "core_id", cpu));
	case SCOPE_CLUSTER:
		return arena_printf(arena, "S%d-D%d-CLS%d", socket, die,
				    read_id(cpu, "cluster_id", -1));
	case SCOPE_CACHE:
		find_cache(cpu, cache_level, &level, &cache);
		return arena_printf(arena, "S%d-D%d-L%d-ID%d", socket, die, level, cache);
	case SCOPE_DIE:
		return arena_printf(arena, "S%d-D%d", socket, die);
	default:
		return arena_printf(arena, "S%d", socket);
	}
}

uint64_t topology_cache_size(int cpu, unsigned level)
{
	char type[16];
	int64_t found, kibibytes;
	for (int index = 0;
	     host_read_number(&found, CPU_FOLDER "/cpu%d/cache/index%d/level", cpu, index); index++)
		if (found == level &&
		    host_read(type, sizeof(type), CPU_FOLDER "/cpu%d/cache/index%d/type", cpu,
			      index) &&
		    !text_equal(type, "Instruction") &&
		    host_read_number(&kibibytes, CPU_FOLDER "/cpu%d/cache/index%d/size", cpu,
				     index))
			return (uint64_t)kibibytes << 10;
	return 0;
}
