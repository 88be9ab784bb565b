#include "tools/topdown/advice.h"

enum {
	MEANING_LENGTH = 280, /* no sentence that ends after this is added */
};

/* What to sample where the vendor names nothing. */
enum symptom {
	BY_CYCLES,
	BY_FRONT_END,
	BY_MISPREDICTS,
	BY_BACK_END,
	BY_CACHE_MISSES,
	BY_MICROCODE,
	SYMPTOM_COUNT,
};

/* Each has the vendors' names for one trouble. */
static const struct topic {
	char names[176], remedy[200];
	enum symptom symptom;
} topics[] = {
	{ "frontend_bound frontend_stall_cycles",
	  "make the hot code smaller and straighter: profile-guided and link-time optimisation, "
	  "less inlining and unrolling",
	  BY_FRONT_END },
	{ "fetch_latency ifetch_latency frontend_bound_latency frontend_bound_by_latency "
	  "fetch_latency_bound icache_misses idle_by_icache_miss",
	  "keep the hot code together: profile-guided optimisation, a linker's function ordering, "
	  "and cold paths out of line",
	  BY_FRONT_END },
	{ "itlb_misses idle_by_itlb_miss",
	  "put the hot code on fewer pages by ordering its functions, or map it with huge pages",
	  BY_FRONT_END },
	{ "fetch_bandwidth ifetch_bandwidth frontend_bound_bandwidth frontend_bound_by_bandwidth "
	  "fetch_bandwidth_bound mite dsb dsb_switches",
	  "shrink the hot loops until they fit the cache of decoded instructions, align them, and "
	  "let the common case of a branch fall through",
	  BY_FRONT_END },
	{ "bad_speculation branch_mispredicts bad_speculation_mispredicts "
	  "bad_speculation_from_mispredicts branch_resteers mispredicts_resteers",
	  "make the branches predictable by sorting or grouping the data, or replace them with "
	  "conditional moves, masks or tables",
	  BY_MISPREDICTS },
	{ "machine_clears bad_speculation_pipeline_restarts "
	  "bad_speculation_from_pipeline_restarts clears_resteers",
	  "look for threads that write to one cache line, for data that is written next to code, "
	  "and for denormal numbers",
	  BY_CYCLES },
	{ "backend_bound backend_stall_cycles resource_bound backend_or_speculation",
	  "first see whether it waits for memory, which is the usual cause, or for long chains of "
	  "dependent operations",
	  BY_BACK_END },
	{ "memory_bound backend_bound_memory backend_bound_by_memory memory_stall_cycles "
	  "dram_bound l3_miss_bound mem_bound l2_bound l3_bound load_queue_stall_cycles",
	  "make the data smaller, walk it in order, and finish with one block while it is in the "
	  "cache",
	  BY_CACHE_MISSES },
	{ "mem_latency local_mem l3_hit_latency",
	  "replace chains of pointers with arrays, work on several independent look-ups at once, "
	  "or prefetch",
	  BY_CACHE_MISSES },
	{ "mem_bandwidth fb_full sq_full",
	  "move fewer bytes: smaller types, only the fields that are used, and one pass over the "
	  "data in place of several",
	  BY_CACHE_MISSES },
	{ "remote_mem remote_cache",
	  "keep each thread on the node of its data: bind it, and let it touch that data first",
	  BY_CACHE_MISSES },
	{ "l1_bound l1_hit_latency l1_latency_dependency",
	  "shorten chains of loads that depend on each other, and keep hot values in registers",
	  BY_BACK_END },
	{ "dtlb_load dtlb_store", "use huge pages, or touch fewer pages at a time", BY_BACK_END },
	{ "store_fwd_blk",
	  "do not read a value with a wider load than the store that just wrote it", BY_BACK_END },
	{ "split_loads split_stores 4k_aliasing",
	  "align the data to its size, and keep arrays that are used together from lying a "
	  "multiple of 4 KiB apart",
	  BY_BACK_END },
	{ "false_sharing contested_accesses data_sharing lock_latency",
	  "give what each thread writes a cache line of its own, and take locks and atomic "
	  "operations out of the hot loop",
	  BY_BACK_END },
	{ "store_bound store_latency store_queue_stall_cycles",
	  "write less, and in order; for large buffers that are not read again soon, use "
	  "non-temporal stores",
	  BY_BACK_END },
	{ "core_bound backend_bound_cpu backend_bound_by_cpu core_or_cache_bound "
	  "other_stall_cycles ports_utilization exe_ports_util execution_stall_cycles",
	  "break long chains of dependent operations, as with several accumulators; vectorise; "
	  "avoid divisions",
	  BY_BACK_END },
	{ "divider",
	  "multiply by a reciprocal, divide by constants or powers of two, or use narrower types",
	  BY_BACK_END },
	{ "serializing_operation slow_pause serialization",
	  "look for spin loops and fences: shorten the waits, or sleep in them", BY_CYCLES },
	{ "retiring unstalled_cycles light_operations retiring_fastpath retiring_from_fastpath "
	  "fp_scalar x87_use",
	  "the core is well used, so do less work: a better algorithm, or vector instructions",
	  BY_CYCLES },
	{ "heavy_operations microcode_sequencer ms_switches retiring_microcode "
	  "retiring_from_microcode",
	  "avoid complex instructions in hot loops: gathers, string instructions on short data, "
	  "and arithmetic on denormal numbers",
	  BY_MICROCODE },
	{ "assists fp_assists", "flush denormal numbers to zero, or scale the data away from them",
	  BY_MICROCODE },
	{ "smt_contention",
	  "the core's other thread is busy: run on a core of its own, or with fewer threads",
	  BY_CYCLES },
};

static const struct topic *topic_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(topics); i++)
		if (word_is_listed(topics[i].names, name))
			return &topics[i];
	return NULL;
}

/* None of these needs a catalog. */
static const char *event_for(enum symptom symptom, const char *cpu_id)
{
	static const char any[SYMPTOM_COUNT][16] = {
		[BY_MISPREDICTS] = "branch-misses", [BY_CACHE_MISSES] = "cache-misses"
	};
	static const char amd[SYMPTOM_COUNT][32] = {
		[BY_FRONT_END] = "cpu/event=0x1a0,umask=0x1/",
		[BY_BACK_END] = "cpu/event=0x1a0,umask=0x1e/",
		[BY_MICROCODE] = "cpu/event=0x1c2/",
	};
	static const char arm[SYMPTOM_COUNT][24] = {
		[BY_FRONT_END] = "stall_frontend",
		[BY_BACK_END] = "stall_backend",
		[BY_CACHE_MISSES] = "l2d_cache_refill",
	};
	const char *own = text_after(cpu_id, "AuthenticAMD") ? amd[symptom]
			  : text_after(cpu_id, "0x")	     ? arm[symptom]
							     : "";
	return *own ? own : *any[symptom] ? any[symptom] : "cycles";
}

/* Whole sentences, up to the lists that Intel's descriptions end with. */
static size_t meaning_length(const char *text)
{
	size_t length = 0;
	while (text[length]) {
		const char *next = text + length + strspn(text + length, " "),
			   *stop = strstr(next, ". ");
		while (stop && stop - text >= 2 && stop[-2] == '.') /* "e.g. " */
			stop = strstr(stop + 1, ". ");
		size_t end = stop ? (size_t)(stop + 1 - text) : strlen(text);
		if (length && (end > MEANING_LENGTH || text_after(next, "Sample with") ||
			       text_after(next, "Related metrics")))
			break;
		length = end;
	}
	return length;
}

static const char *first_event(struct arena *arena, const char *events)
{
	/* Intel marks with _PS that the event is to be sampled precisely. */
	size_t length = strcspn(events, ";");
	bool precise = length > 3 && strncmp(events + length - 3, "_PS", 3) == 0;
	return arena_copy_n(arena, events, precise ? length - 3 : length);
}

struct tally_error *advice_for(const struct tree *tree, size_t node, const char *cpu_id,
			       struct arena *arena, struct advice *advice)
{
	const struct node *nodes = tree->nodes.items;
	const char *text = nodes[node].metric->description ?: nodes[node].metric->brief;
	*advice = (struct advice){ 0 };
	if (text)
		TRY_ALLOC(advice->meaning = arena_copy_n(arena, text, meaning_length(text)));
	/* What a node lacks, it takes from those above it, while they have the same symptom. */
	const struct topic *topic = NULL;
	const char *events = NULL;
	bool same = true;
	for (size_t at = node; at != NO_NODE; at = nodes[at].parent) {
		const struct topic *above = topic_of(nodes[at].name);
		topic = topic ?: above;
		same &= !above || above->symptom == topic->symptom;
		events = events ?: same ? nodes[at].metric->sample_events : NULL;
	}
	if (topic) {
		advice->remedy = topic->remedy;
		advice->sample_event = event_for(topic->symptom, cpu_id ?: "");
	}
	if (events)
		TRY_ALLOC(advice->sample_event = first_event(arena, events));
	return NULL;
}
