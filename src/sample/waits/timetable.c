#include "sample/waits/timetable.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/perfdata/reader.h"

#define LATEST (UINT64_C(1) << 62) /* so that sums of times cannot overflow */

void timetable_free(struct timetable *timetable)
{
	free(timetable->lives.items);
	free(timetable->waits.items);
	free(timetable->ticks.items);
	free(timetable->parked.items);
	free(timetable->wakings.items);
	lookup_free(&timetable->lives_by_tid);
	*timetable = (struct timetable){ 0 };
}

/* Until the sums are whole, a span has its tid for a life, its stack and its event. */
struct tally_error *timetable_listen(struct timetable *timetable, struct sample_sums *sums,
				     const struct sample *sample, uint32_t stack)
{
	for (size_t i = 0; !timetable->has_listened && i < sums->recording.events.count; i++) {
		const char *name = sums->recording.events.items[i].name;
		timetable->has_waits |= text_equal(name, WALL_ASLEEP);
		timetable->has_wakers |= text_equal(name, WALL_WAKING);
	}
	timetable->has_listened = true;
	if (!timetable->has_waits)
		return NULL;
	enum wall_part part = wall_part_named(sums->recording.events.items[sample->event].name);
	uint64_t time = MIN(sample->time, LATEST);
	struct span span = {
		time,
		time + MIN(sample->period, LATEST - time),
		(uint32_t)sample->tid,
		stack,
		(uint32_t)sample->event,
		.queued = part == WALL_PART_QUEUED,
		.summed = sample->misc & WALL_MISC_SUMMED,
	};
	span_vec *spans = span.queued || part == WALL_PART_ASLEEP ? &timetable->waits
			  : part == WALL_PART_WAKING		  ? &timetable->wakings
			  : part == WALL_PART_PARKED		  ? &timetable->parked
								  : &timetable->ticks;
	/* A waking is told with the time at which it came. */
	if (part == WALL_PART_WAKING)
		span = (struct span){ time - MIN(sample->period, time), time, span.life };
	if (sample->tid > 0 && part != WALL_PART_RUNNING) /* 0 is an idle CPU */
		TRY_ALLOC(LARGE_PUSH(spans, span));
	return NULL;
}

struct gathering {
	struct arena arena;
	VEC(struct change) changes;
	struct lookup buckets;
};

static void gathering_free(struct gathering *gathering)
{
	arena_free(&gathering->arena);
	lookup_free(&gathering->buckets);
}

static struct tally_error *gather(void *context, const struct change *change)
{
	struct gathering *gathering = context;
	if (change->tid > 0 && change->time <= LATEST &&
	    (change->kind == CHANGE_EXIT || change->kind == CHANGE_EXEC ||
	     (change->kind == CHANGE_FORK && !change->earlier)))
		TRY_ALLOC(VEC_PUSH(&gathering->arena, &gathering->changes, *change));
	return NULL;
}

static int by_time(const void *a, const void *b)
{
	const struct change *x = a, *y = b;
	return ORDER_OF(x->time, y->time) ?: ORDER_OF(x->kind, y->kind);
}

static uint32_t life_at(const struct timetable *timetable, uint32_t tid, uint64_t time)
{
	const struct life *lives = timetable->lives.items;
	uint32_t life = lookup_find(&timetable->lives_by_tid, tid, 0);
	while (life != NO_INDEX && lives[life].born > time && lives[life].namesake != NO_INDEX)
		life = lives[life].namesake;
	return life;
}

static struct tally_error *begin_life(struct timetable *timetable, int32_t pid, int32_t tid,
				      uint64_t time, uint32_t parent)
{
	struct life life = { pid,
			     tid,
			     parent,
			     time,
			     time,
			     .go_process = NO_INDEX,
			     .namesake = life_at(timetable, (uint32_t)tid, LATEST) };
	TRY_ALLOC(
		LARGE_PUSH(&timetable->lives, life) &&
		lookup_set(&timetable->lives_by_tid, (uint32_t)tid, 0, timetable->lives.count - 1));
	return NULL;
}

/* The life of a thread that is known to be there at @time, even if its birth is not recorded. */
static struct tally_error *see_life(struct timetable *timetable, int32_t pid, int32_t tid,
				    uint64_t time, uint32_t *index)
{
	if (life_at(timetable, (uint32_t)tid, time) == NO_INDEX)
		TRY(begin_life(timetable, pid, tid, time, NO_INDEX));
	struct life *life =
		&timetable->lives.items[ *index = life_at(timetable, (uint32_t)tid, time)];
	if (life->parent == NO_INDEX)
		life->born = MIN(life->born, time);
	if (!life->exited)
		life->ended = MAX(life->ended, time);
	return NULL;
}

static struct tally_error *apply(struct timetable *timetable, const struct change *change)
{
	uint32_t index;
	if (change->kind == CHANGE_FORK) {
		TRY(see_life(timetable, change->parent_pid, change->parent_tid, change->time,
			     &index));
		return begin_life(timetable, change->pid, change->tid, change->time, index);
	}
	TRY(see_life(timetable, change->pid, change->tid, change->time, &index));
	struct life *life = &timetable->lives.items[index];
	/* A thread that execs takes the id of the first one, which has exited for that. */
	life->exited = change->kind == CHANGE_EXIT;
	life->execed |= change->kind == CHANGE_EXEC;
	life->ended = MAX(life->ended, change->time);
	return NULL;
}

static uint64_t bucket_key(uint32_t stack, uint32_t tid)
{
	return (uint64_t)stack << 32 | tid;
}

static int by_life(const void *a, const void *b)
{
	const struct span *x = a, *y = b;
	return ORDER_OF(x->life, y->life) ?: ORDER_OF(x->start, y->start)
				     ?: ORDER_OF(x->end, y->end);
}

static struct tally_error *settle(struct timetable *timetable, const struct sample_sums *sums,
				  const struct lookup *buckets, span_vec *spans)
{
	size_t kept = 0;
	VEC_EACH(span, spans) {
		span->bucket =
			lookup_find(buckets, bucket_key(span->bucket, span->life), span->waker);
		if (span->bucket == NO_INDEX)
			continue;
		const struct thread *thread =
			&sums->threads.items[sums->buckets.items[span->bucket].thread];
		TRY(see_life(timetable, thread->pid, thread->tid, span->start, &span->life));
		struct life *life = &timetable->lives.items[span->life];
		if (!life->exited && spans == &timetable->waits)
			life->ended = MAX(life->ended, span->end);
		span->waker = NO_INDEX;
		spans->items[kept++] = *span;
	}
	spans->count = kept;
	VEC_SORT(spans, by_life);
	return NULL;
}

/* A waking has the times of the sleep that it ended. */
static struct tally_error *match_wakers(struct timetable *timetable)
{
	AUTO(lookup_free) struct lookup wakers = { 0 };
	VEC_EACH(waking, &timetable->wakings) {
		uint32_t life = life_at(timetable, waking->life, waking->end);
		if (life != NO_INDEX)
			TRY_ALLOC(lookup_set(&wakers, waking->start, (uint32_t)waking->end, life));
	}
	VEC_EACH(wait, &timetable->waits) {
		uint32_t waker = lookup_find(&wakers, wait->start, (uint32_t)wait->end);
		if (!wait->queued && waker != wait->life)
			wait->waker = waker;
	}
	return NULL;
}

/* Adds what fits of @wait after the others of its life and before @limit, and leaves the rest. */
static struct tally_error *put(struct timetable *timetable, struct span *wait, uint64_t limit)
{
	struct life *life = &timetable->lives.items[wait->life];
	struct span part = *wait;
	part.start =
		MAX(wait->start, life->wait_count ? VEC_LAST(&timetable->waits)->end : life->born);
	part.end = MIN(wait->summed ? part.start + span_length(wait) : wait->end,
		       MIN(limit, life->ended));
	if (part.start >= part.end)
		return NULL;
	if (!life->wait_count++)
		life->first_wait = timetable->waits.count;
	wait->start += span_length(&part);
	*(wait->queued ? &life->queued : &life->asleep) += span_length(&part);
	TRY_ALLOC(LARGE_PUSH(&timetable->waits, part));
	return NULL;
}

static void spans_free(span_vec *spans)
{
	free(spans->items);
}

/* Sums of short waits are poured into the gaps between the others, from their first on. */
static struct tally_error *line_up(struct timetable *timetable)
{
	AUTO(spans_free) span_vec given = timetable->waits;
	timetable->waits = (span_vec){ 0 };
	for (size_t i = 0, sum = 0; i < given.count; i++) {
		struct span *wait = &given.items[i];
		bool is_last = !span_after(&given, wait);
		for (; !wait->summed && sum < i; sum++) {
			if (!given.items[sum].summed)
				continue;
			TRY(put(timetable, &given.items[sum], wait->start));
			if (span_length(&given.items[sum]))
				break;
		}
		if (!wait->summed)
			TRY(put(timetable, wait, LATEST));
		for (; is_last && sum <= i; sum++)
			if (given.items[sum].summed)
				TRY(put(timetable, &given.items[sum], LATEST));
	}
	return NULL;
}

/* Turns the periods of samples, whatever their event, into times on the CPU that end at them. */
static void weigh_ticks(struct timetable *timetable)
{
	span_vec *ticks = &timetable->ticks;
	double cpu_time = 0, periods = 0;
	VEC_EACH(life, &timetable->lives)
		cpu_time += (double)life_cpu_time(life);
	VEC_EACH(tick, ticks)
		periods += (double)span_length(tick);
	VEC_EACH(tick, ticks) {
		struct life *life = &timetable->lives.items[tick->life];
		double length = periods ? (double)span_length(tick) * cpu_time / periods : 0;
		if (!life->tick_count++)
			life->first_tick = (size_t)(tick - ticks->items);
		tick->end = tick->start;
		tick->start -= MIN((uint64_t)MIN(length, (double)LATEST), tick->end);
	}
}

static void index_roll_calls(struct timetable *timetable)
{
	struct life *lives = timetable->lives.items;
	VEC_EACH(parked, &timetable->parked)
		if (!lives[parked->life].parked_count++)
			lives[parked->life].first_parked =
				(size_t)(parked - timetable->parked.items);
	VEC_EACH(life, &timetable->lives) {
		uint32_t first = life_at(timetable, (uint32_t)life->pid, life->born);
		if (first != NO_INDEX && lives[first].parked_count)
			life->go_process = first;
	}
}

struct tally_error *timetable_complete(struct timetable *timetable, struct sample_sums *sums)
{
	AUTO(gathering_free) struct gathering gathering = { 0 };
	TRY(recording_walk(&sums->recording,
			   &(struct record_visitor){ .change = gather, .context = &gathering }));
	VEC_SORT(&gathering.changes, by_time);
	VEC_EACH(change, &gathering.changes)
		TRY(apply(timetable, change));
	VEC_EACH(bucket, &sums->buckets) {
		uint32_t tid = (uint32_t)sums->threads.items[bucket->thread].tid;
		TRY_ALLOC(lookup_set(&gathering.buckets, bucket_key(bucket->stack, tid),
				     bucket->event, (size_t)(bucket - sums->buckets.items)));
	}
	TRY(settle(timetable, sums, &gathering.buckets, &timetable->waits));
	TRY(settle(timetable, sums, &gathering.buckets, &timetable->ticks));
	TRY(settle(timetable, sums, &gathering.buckets, &timetable->parked));
	index_roll_calls(timetable);
	TRY(match_wakers(timetable));
	TRY(line_up(timetable));
	weigh_ticks(timetable);
	/* The samples of a launcher are left out, and it is not to seem busy for that. */
	VEC_EACH(life, &timetable->lives)
		if (!life->wait_count && !life->tick_count &&
		    life->ended - life->born > WALL_WINDOW)
			life->ended = life->born;
	return NULL;
}

static struct span *next_span(const span_vec *spans, size_t first, size_t count, uint64_t time)
{
	size_t low = first, end = first + count;
	for (size_t high = end; low < high;) {
		size_t middle = (low + high) / 2;
		if (spans->items[middle].end <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low < end ? &spans->items[low] : NULL;
}

struct span *timetable_next_wait(const struct timetable *timetable, uint32_t life, uint64_t time)
{
	const struct life *lived = &timetable->lives.items[life];
	return next_span(&timetable->waits, lived->first_wait, lived->wait_count, time);
}

struct span *timetable_next_tick(const struct timetable *timetable, uint32_t life, uint64_t time)
{
	const struct life *lived = &timetable->lives.items[life];
	return next_span(&timetable->ticks, lived->first_tick, lived->tick_count, time);
}
