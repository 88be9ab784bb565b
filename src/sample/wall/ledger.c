/* A wait gets samples of its own. Where short ones are many, they are added up by place and window.
 */
#include <sys/param.h>

#include "sample/wall/books.h"

#define LONG_RUN (10 * MILLISECOND)
#define LONG_WAIT MILLISECOND
#define HELD (100 * MILLISECOND) /* for a chain to borrow */
#define ORPHANS_HELD (5 * SECOND)

enum {
	FEW_WAITS = 100,     /* of a thread in a window */
	MOST_HELD = 1 << 18, /* waits of a thread, if no look comes to settle them */
};

struct sum {
	struct wait wait;
	uint64_t queued_from;
	bool of_many;
};

struct window {
	struct arena arena;
	VEC(struct sum) sums;
	struct lookup numbers;
	bool is_crowded;
};

static void window_free(struct window *window)
{
	arena_free(&window->arena);
	lookup_free(&window->numbers);
}

static uint64_t window_of(const struct timekeeper *keeper, uint64_t time)
{
	return (time - keeper->start) / WALL_WINDOW;
}

static void write_part(struct timekeeper *keeper, enum wall_part part,
		       const struct sighting *sighting, uint64_t from, uint64_t length,
		       const struct sum *sum)
{
	struct chain_buffer *chain = &keeper->chain;
	if (!length)
		return;
	sightings_chain(&keeper->sightings, sighting->chain, chain);
	bool in_kernel = chain->length && chain->entries[0] == (uint64_t)PERF_CONTEXT_KERNEL,
	     is_exact = (!sum || sum->wait.is_timed) &&
			(sighting->origin == CHAIN_OWN || !chain->length);
	keeper->totals[part] += length;
	keeper->write(keeper->owner,
		      &(struct sample){ part, chain->length > 1 ? chain->entries[1] : 0, from,
					length, .pid = sighting->pid, .tid = sighting->tid,
					.misc = (in_kernel ? PERF_RECORD_MISC_KERNEL
							   : PERF_RECORD_MISC_USER) |
						(is_exact ? WALL_MISC_EXACT : 0) |
						(sum && sum->of_many ? WALL_MISC_SUMMED : 0),
					.chain = chain->entries, .chain_length = chain->length });
}

static void write_sum(struct timekeeper *keeper, const struct sum *sum)
{
	const struct wait *wait = &sum->wait;
	write_part(keeper, WALL_PART_ASLEEP, &wait->place, wait->start, wait->asleep, sum);
	write_part(keeper, WALL_PART_QUEUED, &wait->place, sum->queued_from, wait->queued, sum);
	if (wait->waker.tid)
		write_part(keeper, WALL_PART_WAKING, &wait->waker, wait->start, wait->asleep, sum);
}

static void write_run(struct timekeeper *keeper, struct timed_thread *thread)
{
	write_part(keeper, WALL_PART_RUNNING,
		   &(struct sighting){ thread->task.pid, thread->task.tid }, thread->ran_from,
		   thread->ran, NULL);
	thread->ran = 0;
}

void ledger_add_run(struct timekeeper *keeper, struct timed_thread *thread, uint64_t from,
		    uint64_t to)
{
	bool is_long = to - from >= LONG_RUN;
	if (is_long || window_of(keeper, from) != window_of(keeper, thread->ran_from))
		write_run(keeper, thread);
	if (!thread->ran)
		thread->ran_from = from;
	thread->ran += to - from;
	if (is_long)
		write_run(keeper, thread);
}

struct tally_error *ledger_add_wait(struct timekeeper *keeper, struct timed_thread *thread,
				    struct wait wait)
{
	uint64_t end = wait.start + wait.asleep + wait.queued;
	wait.place.pid = thread->task.pid;
	wait.place.tid = thread->task.tid;
	thread->lacks_chains |= wait.asleep && wait.place.origin != CHAIN_OWN;
	/* Without a glimpse, a preemption would pass for a sleep of its length. */
	wait.likeness = wait.asleep ?: wait.place.glimpse ? wait.queued : 0;
	if (wait.likeness)
		TRY(sightings_share(&keeper->sightings, &wait.place, end, wait.likeness));
	if (wait.waker.tid)
		TRY(sightings_share(&keeper->sightings, &wait.waker, end, wait.asleep));
	TRY_ALLOC(LARGE_PUSH(&thread->waits, wait));
	if (keeper->is_told_wakings || thread->waits.count > MOST_HELD)
		thread->settled = thread->waits.count;
	return NULL;
}

/* Whether it is now worth no more waiting. */
static bool borrow_late(struct timekeeper *keeper, struct wait *wait)
{
	if (wait->likeness)
		sightings_borrow_late(&keeper->sightings, &wait->place, wait->likeness);
	if (wait->waker.tid)
		sightings_borrow_late(&keeper->sightings, &wait->waker, wait->asleep);
	return wait->place.origin != CHAIN_GLIMPSED || wait->likeness < SHORT_WAIT;
}

static struct tally_error *add_to_window(struct timekeeper *keeper, struct window *window,
					 struct wait wait)
{
	struct sum alone = { wait, wait.start + wait.asleep };
	if (wait.asleep + wait.queued >= LONG_WAIT || !window->is_crowded) {
		write_sum(keeper, &alone);
		return NULL;
	}
	uint32_t number;
	TRY_ALLOC(lookup_number(&window->numbers,
				(uint64_t)wait.place.chain << 32 | wait.waker.chain,
				(uint32_t)wait.waker.tid, &number));
	if (number == window->sums.count) {
		TRY_ALLOC(VEC_PUSH(&window->arena, &window->sums, alone));
		return NULL;
	}
	window->sums.items[number].of_many = true;
	struct wait *sum = &window->sums.items[number].wait;
	sum->asleep += wait.asleep;
	sum->queued += wait.queued;
	sum->is_timed &= wait.is_timed;
	sum->place.origin = MIN(sum->place.origin, wait.place.origin);
	sum->waker.origin = MIN(sum->waker.origin, wait.waker.origin);
	return NULL;
}

/* Those that still lack a chain go to @orphans instead, unless that is NULL. */
static struct tally_error *write_window(struct timekeeper *keeper, struct wait *waits, size_t count,
					wait_vec *orphans)
{
	AUTO(window_free) struct window window = { .is_crowded = count > FEW_WAITS };
	for (size_t i = 0; i < count; i++)
		if (borrow_late(keeper, &waits[i]) || !orphans)
			TRY(add_to_window(keeper, &window, waits[i]));
		else
			TRY_ALLOC(LARGE_PUSH(orphans, waits[i]));
	VEC_EACH(sum, &window.sums)
		write_sum(keeper, sum);
	return NULL;
}

/* Writes the whole windows before the @open one among the first *@ready waits, and removes them. */
static struct tally_error *write_windows(struct timekeeper *keeper, wait_vec *held, size_t *ready,
					 uint64_t open, wait_vec *orphans)
{
	struct wait *waits = held->items;
	size_t written = 0;
	while (written < held->count && window_of(keeper, waits[written].start) < open) {
		uint64_t window = window_of(keeper, waits[written].start);
		size_t end = written + 1;
		while (end < held->count && window_of(keeper, waits[end].start) == window)
			end++;
		if (end > *ready)
			break;
		TRY(write_window(keeper, waits + written, end - written, orphans));
		written = end;
	}
	if (written)
		memmove(waits, waits + written, (held->count - written) * sizeof(*waits));
	held->count -= written;
	*ready -= written;
	return NULL;
}

static uint64_t window_before(const struct timekeeper *keeper, uint64_t time)
{
	return window_of(keeper, MAX(keeper->latest, keeper->start + time) - time);
}

struct tally_error *ledger_write(struct timekeeper *keeper, struct timed_thread *thread, bool all)
{
	uint64_t open = all ? UINT64_MAX : window_before(keeper, HELD);
	if (all)
		thread->settled = thread->waits.count;
	if (window_of(keeper, thread->ran_from) < open)
		write_run(keeper, thread);
	TRY(write_windows(keeper, &thread->waits, &thread->settled, open, &thread->orphans));
	size_t orphans = thread->orphans.count;
	return write_windows(keeper, &thread->orphans, &orphans,
			     all ? open : window_before(keeper, ORPHANS_HELD), NULL);
}
