/* Each thread's time: running, asleep, and waiting for a CPU. */
#include <sys/param.h>

#include "report/complaints.h"
#include "sample/samples/wall_time.h"
#include "tools/report/tables.h"

enum {
	THREADS_SHOWN = 10,
};

static const struct column columns[] = {
	{ "running", FOR_ALL, .right = true },
	{ "asleep", FOR_ALL, .right = true },
	{ "queued", FOR_ALL, .right = true },
	{ "status", FOR_ALL },
	{ "pid", FOR_ALL, .right = true },
	{ "tid", FOR_ALL, .right = true },
	{ "comm", FOR_ALL },
};

struct thread_times {
	const struct thread *thread; /* under the name that it had for the longest */
	uint64_t longest, times[WALL_PART_WAKING];
};

typedef VEC(struct thread_times) thread_times_vec;

/* Threads that only sleep come last. */
static int busiest_first(const void *left, const void *right)
{
	const struct thread_times *a = left, *b = right;
	return ORDER_OF(b->times[WALL_PART_RUNNING] + b->times[WALL_PART_QUEUED],
			a->times[WALL_PART_RUNNING] + a->times[WALL_PART_QUEUED])
		       ?: ORDER_OF(a->thread->tid, b->thread->tid);
}

static struct tally_error *gather(const struct sample_sums *sums, struct arena *arena,
				  thread_times_vec *rows)
{
	AUTO(lookup_free) struct lookup numbers = { 0 };
	uint64_t *named;
	TRY_ALLOC(ARENA_NEW(arena, named, sums->threads.count + 1));
	VEC_EACH(bucket, &sums->buckets) {
		const struct event_total *total = &sums->totals[bucket->event];
		const struct thread *thread = &sums->threads.items[bucket->thread];
		uint32_t number;
		if (!total->is_timed || total->part >= WALL_PART_WAKING)
			continue;
		TRY_ALLOC(lookup_number(&numbers, (uint32_t)thread->pid, (uint32_t)thread->tid,
					&number));
		if (number == rows->count)
			TRY_ALLOC(VEC_PUSH(arena, rows, (struct thread_times){ thread }));
		struct thread_times *row = &rows->items[number];
		row->times[total->part] += bucket->period;
		if ((named[bucket->thread] += bucket->period) > row->longest) {
			row->longest = named[bucket->thread];
			row->thread = thread;
		}
	}
	VEC_SORT(rows, busiest_first);
	return NULL;
}

static enum tally_status status_of(const struct sample_sums *sums)
{
	if (sample_sums_missing_time(sums) || sums->recording.damage)
		return TALLY_PARTIAL;
	return sample_sums_wall_event(sums, WALL_PART_WAKING) == SIZE_MAX ||
			       sums->window.spans.count
		       ? TALLY_ESTIMATED
		       : TALLY_EXACT;
}

struct tally_error *tables_add_threads(struct hotspots_view *view)
{
	const struct sample_sums *sums = &view->recorded.sums;
	struct report *report = &view->report;
	AUTO(arena_free) struct arena scratch = { 0 };
	thread_times_vec rows = { 0 };
	/* What is left of a thread's time in one module would pass for all of it. */
	if (view->request->from.filter.modules.count)
		return NULL;
	TRY(gather(sums, &scratch, &rows));
	if (!rows.count)
		return NULL;
	struct table *table = report_table(
		report,
		(struct table){ "threads", "threads: seconds on a CPU, asleep, and queued for one",
				COLUMNS(columns), FOR_PEOPLE | FOR_JSON });
	size_t shown = view->request->top && view_is_for_people(view)
			       ? MIN(rows.count, THREADS_SHOWN)
			       : rows.count;
	for (const struct thread_times *row = rows.items; row < rows.items + shown; row++)
		report_row(report, table,
			   (struct cell[]){ cell_seconds(row->times[WALL_PART_RUNNING]),
					    cell_seconds(row->times[WALL_PART_ASLEEP]),
					    cell_seconds(row->times[WALL_PART_QUEUED]),
					    cell_of_status(status_of(sums)),
					    cell_id(row->thread->pid), cell_id(row->thread->tid),
					    cell_text(row->thread->name) });
	if (shown < rows.count)
		REPORT_NOTE(report, NULL, "%zu of %zu threads left out (--top 0 shows all)",
			    rows.count - shown, rows.count);
	return NULL;
}
