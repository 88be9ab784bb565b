#include "tools/profile/store_waits.h"

#include "base/memstream.h"
#include "sample/hotspots/stackfile.h"
#include "sample/waits/contention.h"
#include "sample/waits/stalls.h"
#include "sample/waits/teams.h"
#include "tools/profile/folder.h"
#include "tools/profile/meanings.h"
#include "tools/profile/stack_files.h"

struct analysis {
	struct arena arena;
	const struct recorded *recorded;
	struct timetable *timetable;
	uint64_t *weights; /* of each bucket, for the next file of stacks */
};

static void analysis_free(struct analysis *analysis)
{
	timetable_free(analysis->timetable);
	arena_free(&analysis->arena);
}

/* Writes the buckets that have a weight, whatever their events, and takes the weights away. */
static struct tally_error *compose_stacks(void *state, FILE *out)
{
	struct analysis *analysis = state;
	AUTO(arena_free) struct arena scratch = { 0 };
	const struct sample_sums *all = &analysis->recorded->sums;
	struct sample_sums chosen = *all;
	chosen.buckets.items = NULL;
	chosen.buckets.count = chosen.buckets.capacity = 0;
	for (size_t i = 0; i < all->buckets.count; i++) {
		struct bucket bucket = all->buckets.items[i];
		bucket.period = analysis->weights[i];
		analysis->weights[i] = 0;
		if (chosen.buckets.count)
			bucket.event = chosen.buckets.items->event;
		TRY_ALLOC(!bucket.period || VEC_PUSH(&scratch, &chosen.buckets, bucket));
	}
	return stackfile_write(&chosen,
			       chosen.buckets.count ? chosen.buckets.items->event : SIZE_MAX, out);
}

/* Samples on the CPU matter only among threads. */
static bool has_threads(const struct timetable *timetable)
{
	VEC_EACH(life, &timetable->lives)
		if (life->pid != life->tid || (life->parent != NO_INDEX && !life->execed))
			return true;
	return false;
}

/* Stacks are read as the findings will read them, each with its bucket's number for a weight. */
static struct tally_error *find_meanings(struct analysis *analysis)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(memstream_free) struct memstream text = { 0 };
	AUTO(document_close) struct document document = { 0 };
	struct timetable *timetable = analysis->timetable;
	struct stacks stacks = { 0 };
	struct meaning *meanings;
	TRY_ALLOC(
		ARENA_NEW(&analysis->arena, meanings, analysis->recorded->sums.buckets.count + 1) &&
		memstream_open(&text));
	timetable->meanings = meanings;
	VEC_EACH(wait, &timetable->waits)
		analysis->weights[wait->bucket] = 1 + wait->bucket;
	VEC_EACH(parked, &timetable->parked)
		analysis->weights[parked->bucket] = 1 + parked->bucket;
	if (has_threads(timetable))
		VEC_EACH(tick, &timetable->ticks)
			analysis->weights[tick->bucket] = 1 + tick->bucket;
	TRY(compose_stacks(analysis, text.stream));
	TRY_ALLOC(memstream_text(&text));
	TRY(document_parse(&document, &scratch, text.bytes, text.size));
	if (!document.damage)
		stacks_read(&stacks, document.top);
	TRY_ALLOC(!document.out_of_memory);
	if (document.damage)
		return error_new(TALLY_ERROR_INVALID, "cannot follow the waits in %.200s: %s",
				 analysis->recorded->name, document.damage);
	uint16_t *known;
	TRY_ALLOC(ARENA_NEW(&scratch, known, stacks.frame_count + 1));
	VEC_EACH(stack, &stacks.all)
		meanings[(size_t)stack->weight - 1] = meaning_of_stack(stack, known);
	return NULL;
}

static struct tally_error *save_times(const char *folder, bool has_wakers,
				      const struct time_split *split,
				      const struct contention *contention, const struct team *team)
{
	static const struct column columns[] = { { "work", FOR_JSON } };
	AUTO(report_free) struct report report = { 0 };
	report_field(&report, "has_wakers", cell_boolean(has_wakers));
	report_field(&report, "working", cell_number(split->working, 0));
	report_field(&report, "queued", cell_number(split->queued, 0));
	report_field(&report, "stalled", cell_number(split->stalled, 0));
	report_field(&report, "held_by_wakers", cell_number(contention->known, 0));
	report_field(&report, "held_in_sums", cell_number(contention->blurred, 0));
	report_field(&report, "contended", cell_number(contention->waited, 0));
	report_field(&report, "even_work", cell_number(team->even, 0));
	report_field(&report, "team_idle", cell_number(team->idle, 0));
	struct table *table =
		report_table(&report, (struct table){ "team", COLUMNS(columns), FOR_JSON });
	VEC_EACH(work, &team->work)
		report_row(&report, table, (struct cell[]){ cell_number(*work, 0) });
	return folder_save(folder, FOLDER_WAITS, &report, FORMAT_JSON);
}

struct tally_error *save_waits(const char *folder, struct recorded *recorded,
			       struct timetable *timetable)
{
	AUTO(analysis_free) struct analysis analysis = { .recorded = recorded, timetable };
	struct time_split split;
	struct contention contention;
	struct team team;
	TRY(timetable_complete(timetable, &recorded->sums));
	TRY_ALLOC(ARENA_NEW(&analysis.arena, analysis.weights, recorded->sums.buckets.count + 1));
	TRY(find_meanings(&analysis));
	TRY(contention_find(timetable, analysis.weights, &contention));
	TRY(folder_compose(folder, FOLDER_HOLDERS, compose_stacks, &analysis));
	TRY(stalls_find(timetable, analysis.weights, &split));
	TRY(folder_compose(folder, FOLDER_STALLS, compose_stacks, &analysis));
	TRY(teams_find_uneven(timetable, &analysis.arena, analysis.weights, &team));
	TRY(folder_compose(folder, FOLDER_BUSIEST, compose_stacks, &analysis));
	return save_times(folder, timetable->has_wakers, &split, &contention, &team);
}
