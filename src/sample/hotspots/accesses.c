#include "sample/hotspots/accesses.h"

#include <sys/param.h>

#include "sample/samples/load.h"

/* An access does not know its thread's name, so it stays if the filter kept a bucket like it. */
struct tally_error *accesses_filter(access_vec *accesses, const struct sample_sums *sums)
{
	AUTO(lookup_free) struct lookup kept = { 0 };
	size_t count = 0;
	if (!accesses->count)
		return NULL;
	VEC_EACH(bucket, &sums->buckets)
		TRY_ALLOC(lookup_set(&kept, (uint32_t)sums->threads.items[bucket->thread].tid,
				     bucket->stack, 0));
	VEC_EACH(access, accesses)
		if (lookup_find(&kept, (uint32_t)access->tid, access->stack) != NO_INDEX)
			accesses->items[count++] = *access;
	accesses->count = count;
	return NULL;
}

enum {
	/* The kernel's level numbers are the low bits. */
	LEVEL_NUMBER = 0xf,
	LEVEL_REMOTE = 1 << 4,
	LEVEL_MISSED = 1 << 5,
	LEVEL_MODIFIED = 1 << 6,
	LEVEL_STORE = 1 << 7,
	LEVEL_UNCACHED = 8, /* newer than some systems' headers */
};

/* Older kernels, and some processors, give the level only as a flag. */
static unsigned level_of_flags(uint64_t flags)
{
	static const uint16_t levels[][2] = {
		{ PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1 },
		{ PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB },
		{ PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2 },
		{ PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3 },
		{ PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM },
		{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
		  PERF_MEM_LVLNUM_RAM | LEVEL_REMOTE },
		{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
		  PERF_MEM_LVLNUM_ANY_CACHE | LEVEL_REMOTE },
		{ PERF_MEM_LVL_IO, PERF_MEM_LVLNUM_IO },
		{ PERF_MEM_LVL_UNC, LEVEL_UNCACHED },
	};
	for (size_t i = 0; i < COUNT_OF(levels); i++)
		if (flags & levels[i][0])
			return levels[i][1];
	return 0;
}

/* 0 if it is not known. */
static unsigned level_of(uint64_t data_source)
{
	union perf_mem_data_src source = { data_source };
	unsigned level = source.mem_lvl_num;
	if (!level || level == PERF_MEM_LVLNUM_NA)
		level = level_of_flags(source.mem_lvl);
	if (!level)
		return 0;
	bool missed =
		(source.mem_lvl & (PERF_MEM_LVL_MISS | PERF_MEM_LVL_HIT)) == PERF_MEM_LVL_MISS;
	return level | (source.mem_remote ? LEVEL_REMOTE : 0) | (missed ? LEVEL_MISSED : 0) |
	       (source.mem_snoop & PERF_MEM_SNOOP_HITM ? LEVEL_MODIFIED : 0) |
	       (source.mem_op & PERF_MEM_OP_STORE ? LEVEL_STORE : 0);
}

struct tally_error *accesses_listen(void *listener, struct sample_sums *sums,
				    const struct sample *sample, uint32_t stack)
{
	access_vec *accesses = listener;
	/* IBS samples every kind of operation. */
	if (!sample->address && !sample->weight && !level_of(sample->data_source))
		return NULL;
	TRY_ALLOC(VEC_PUSH(
		&sums->arena, accesses,
		(struct access){ (uint32_t)sample->event, stack, sample->pid, sample->tid,
				 sample->address, sample->data_source, sample->weight,
				 MAX(sample->period, 1),
				 sample_sums_mapped_path(sums, sample, sample->address) }));
	return NULL;
}

const char *access_level_name(struct arena *arena, uint64_t source)
{
	static const char names[LEVEL_NUMBER + 1][18] = {
		"unknown",
		"L1",
		"L2",
		"L3",
		"L4",
		"L2 miss buffer",
		"memory-side cache",
		"L0",
		"uncached",
		"CXL",
		"I/O",
		"cache",
		"L1 fill buffer",
		"RAM",
		"persistent memory",
	};
	unsigned level = level_of(source);
	return arena_printf(arena, "%s%s%s%s%s", level & LEVEL_STORE ? "store, " : "",
			    level & LEVEL_REMOTE ? "remote " : "", names[level & LEVEL_NUMBER],
			    level & LEVEL_MISSED ? " miss" : "",
			    level & LEVEL_MODIFIED ? ", modified by another core" : "");
}

static int dearest_first(const void *left, const void *right)
{
	const struct access_group *a = left, *b = right;
	return ORDER_OF(b->wait, a->wait) ?: ORDER_OF(b->period, a->period) ?: ORDER_OF(a->dearest, b->dearest);
}

static void add_to(struct access_summary *summary, struct access_group *group,
		   const struct access *access, uint32_t code)
{
	uint64_t wait = access->latency * access->period;
	if (!group->samples++ || access->latency > group->dearest->latency) {
		group->dearest = access;
		group->code = code;
	}
	group->period += access->period;
	group->wait += wait;
	if (access->latency)
		spread_add(&group->latency, access->latency);
	whole_add(&summary->accesses, &(struct bucket){ .samples = 1, .period = access->period });
	whole_add(&summary->wait, &(struct bucket){ .samples = 1, .period = wait });
}

struct tally_error *accesses_summarise(const access_vec *accesses, size_t event, enum access_key by,
				       struct labels *labels, struct arena *arena,
				       struct access_summary *summary)
{
	AUTO(lookup_free) struct lookup groups = { 0 };
	const struct sample_sums *sums = labels->sums;
	struct whole none = { .damage = sums->recording.damage };
	*summary = (struct access_summary){ none, none };
	bool told = false;
	VEC_EACH(access, accesses) {
		struct label_span span;
		uint32_t number;
		if (access->event != event)
			continue;
		TRY(labels_of_place(labels, sums->stacks.items[access->stack].place, &span));
		uint32_t code = labels->frames.items[span.first + span.count - 1];
		uint64_t key = by == ACCESS_BY_CODE    ? code
			       : by == ACCESS_BY_LEVEL ? level_of(access->source)
						       : access->address / ACCESS_LINE_SIZE;
		told |= by == ACCESS_BY_CODE ? access->latency : key;
		TRY_ALLOC(lookup_number(&groups, key, by == ACCESS_BY_ADDRESS ? access->pid : 0,
					&number));
		if (number == summary->groups.count)
			TRY_ALLOC(VEC_PUSH(arena, &summary->groups, (struct access_group){ 0 }));
		add_to(summary, &summary->groups.items[number], access, code);
	}
	summary->groups.count *= told;
	VEC_SORT(&summary->groups, dearest_first);
	return NULL;
}
