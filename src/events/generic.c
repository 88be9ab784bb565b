#include "events/generic.h"

#include <stdio.h>

#define HARDWARE(name, other, config, description)                                                 \
	{                                                                                          \
		name, other, "HW_" #config, SOURCE_CORE, PERF_COUNT_HW_##config, USAGE_NONE, "",   \
			description                                                                \
	}
#define SOFTWARE(name, other, config, usage, unit, description)                                    \
	{                                                                                          \
		name, other, "SW_" #config, SOURCE_SOFTWARE, PERF_COUNT_SW_##config,               \
			USAGE_##usage, unit, description                                           \
	}
#define USAGE(name, other, usage, unit, description)                                               \
	{                                                                                          \
		name, other, "", SOURCE_USAGE, 0, USAGE_##usage, unit, description                 \
	}

const struct generic_event generic_events[] = {
	HARDWARE("cycles", "cpu-cycles", CPU_CYCLES,
		 "Core clock cycles, at whatever frequency the core ran"),
	HARDWARE("instructions", "", INSTRUCTIONS, "Instructions that completed"),
	HARDWARE("branches", "branch-instructions", BRANCH_INSTRUCTIONS,
		 "Branch instructions that completed"),
	HARDWARE("branch-misses", "", BRANCH_MISSES, "Branches that were predicted wrongly"),
	HARDWARE("cache-references", "", CACHE_REFERENCES,
		 "Cache accesses: last level on Intel, L2 on AMD, L1 data on Arm"),
	HARDWARE("cache-misses", "", CACHE_MISSES, "Those of cache-references that missed"),
	HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND,
		 "Cycles lost for want of decoded instructions"),
	HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND,
		 "Cycles lost waiting for data or execution units"),
	HARDWARE("ref-cycles", "", REF_CPU_CYCLES, "Cycles at a fixed reference frequency"),
	HARDWARE("bus-cycles", "", BUS_CYCLES, "Cycles of the bus clock"),
	SOFTWARE("task-clock", "", TASK_CLOCK, CPU_TIME, "ns",
		 "Time that the threads spent on a CPU"),
	SOFTWARE("cpu-clock", "", CPU_CLOCK, CPU_TIME, "ns", "The same, by each CPU's own clock"),
	SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES, SWITCHES, "",
		 "Times that a thread left its CPU"),
	SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS, NONE, "",
		 "Times that a thread moved to another CPU"),
	SOFTWARE("page-faults", "faults", PAGE_FAULTS, FAULTS, "", "Page faults of every kind"),
	SOFTWARE("minor-faults", "", PAGE_FAULTS_MIN, MINOR_FAULTS, "",
		 "Page faults that were served from memory"),
	SOFTWARE("major-faults", "", PAGE_FAULTS_MAJ, MAJOR_FAULTS, "",
		 "Page faults that had to wait for storage"),
	SOFTWARE("alignment-faults", "", ALIGNMENT_FAULTS, NONE, "",
		 "Unaligned accesses that the kernel had to repair"),
	SOFTWARE("emulation-faults", "", EMULATION_FAULTS, NONE, "",
		 "Instructions that the kernel had to emulate"),
	SOFTWARE("cgroup-switches", "", CGROUP_SWITCHES, NONE, "",
		 "Context switches to a thread of another cgroup"),
	SOFTWARE("dummy", "", DUMMY, NONE, "", "Counts nothing"),
	USAGE("wall-time", "duration_time", WALL_TIME, "ns", "Time from the start to the end"),
	USAGE("user-time", "user_time", USER_TIME, "ns", "CPU time in user mode"),
	USAGE("system-time", "system_time", SYSTEM_TIME, "ns", "CPU time in the kernel"),
	USAGE("voluntary-switches", "", VOLUNTARY_SWITCHES, "",
	      "Context switches in which a thread went to sleep, and was not preempted"),
	USAGE("peak-memory", "", PEAK_MEMORY, "bytes",
	      "The most resident memory that any one process had"),
};
const size_t generic_event_count = COUNT_OF(generic_events);

const struct generic_event *generic_find(const char *name)
{
	const char *pfm_name = text_after(name, "PERF_COUNT_");
	for (size_t i = 0; *name && i < COUNT_OF(generic_events); i++) {
		const struct generic_event *event = &generic_events[i];
		if (text_equal_any_case(name, event->name) ||
		    text_equal_any_case(name, event->other_name) ||
		    (*event->pfm_name && text_equal_any_case(pfm_name, event->pfm_name)))
			return event;
	}
	return NULL;
}

const struct generic_event *generic_by_config(enum event_source source, uint64_t config)
{
	for (size_t i = 0; i < COUNT_OF(generic_events); i++)
		if (generic_events[i].source == source && generic_events[i].config == config)
			return &generic_events[i];
	return NULL;
}

/* Spellings, the usual one first. Rows are in the order of the kernel's numbers. */
typedef char spellings[5][22];

static const spellings caches[] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
};
static const spellings operations[] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static const spellings results[] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

/* Takes the longest spelling that is a whole part of *@text, and gives its row, or -1. */
static int take_part(const char **text, const spellings *rows, size_t count)
{
	const char *longest = *text;
	int found = -1;
	for (size_t row = 0; row < count; row++) {
		for (size_t i = 0; i < COUNT_OF(rows[row]) && *rows[row][i]; i++) {
			const char *rest = text_after(*text, rows[row][i]);
			if (rest && rest > longest && (!*rest || (*rest == '-' && rest[1]))) {
				longest = rest;
				found = (int)row;
			}
		}
	}
	*text = found >= 0 && *longest ? longest + 1 : longest;
	return found;
}

bool cache_event_parse(const char *name, uint64_t *config)
{
	int cache = take_part(&name, caches, COUNT_OF(caches));
	int operation = take_part(&name, operations, COUNT_OF(operations));
	int result = take_part(&name, results, COUNT_OF(results));
	if (operation < 0)
		operation = take_part(&name, operations, COUNT_OF(operations));
	if (cache < 0 || *name)
		return false;
	*config = (uint64_t)cache | (uint64_t)(operation < 0 ? 0 : operation) << 8 |
		  (uint64_t)(result < 0 ? 0 : result) << 16;
	struct cache_event unused;
	return cache_event_describe(*config, &unused);
}

bool cache_event_describe(uint64_t config, struct cache_event *event)
{
	static const char places[][32] = {
		"the level 1 data cache", "the level 1 instruction cache", "the last-level cache",
		"the data TLB",		  "the instruction TLB",	   "the branch predictor",
		"this node's memory",
	};
	static const char accesses[][12] = { "Reads", "Writes", "Prefetches" };
	uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, missed = config >> 16;
	bool read_only = cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU;
	if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(operations) || missed > 1 ||
	    (read_only && operation != PERF_COUNT_HW_CACHE_OP_READ) ||
	    (cache == PERF_COUNT_HW_CACHE_L1I && operation == PERF_COUNT_HW_CACHE_OP_WRITE))
		return false;
	event->config = config;
	snprintf(event->name, sizeof(event->name), "%.9s-%.10s%s", caches[cache][0],
		 operations[operation][!missed], missed ? "-misses" : "");
	snprintf(event->description, sizeof(event->description), "%.11s that %s %.31s",
		 accesses[operation], missed ? "missed" : "went to", places[cache]);
	return true;
}

bool cache_event_next(unsigned *position, struct cache_event *event)
{
	const unsigned per_cache = COUNT_OF(operations) * 2;
	while (*position < COUNT_OF(caches) * per_cache) {
		uint64_t at = (*position)++;
		if (cache_event_describe(at / per_cache | at % per_cache / 2 << 8 | at % 2 << 16,
					 event))
			return true;
	}
	return false;
}
