/* A long wait gets samples of its own. Short ones are added up, by place and window of time. */
#include <sys/param.h>

#include "sample/wall/books.h"

#define LONG_WAIT (10 * MILLISECOND)
#define WINDOW (50 * MILLISECOND)
#define HELD (100 * MILLISECOND) /* for a chain to borrow */

enum {
	MOST_HELD = 1 << 18, /* waits of a thread, if no look comes to settle them */
};

struct sum {
	struct wait wait;
	uint64_t queued_from;
};

struct window {
	struct arena arena;
	VEC(struct sum) sums;
	struct lookup numbers;
};

static void window_free(struct window *window)
{
	arena_free(&window->arena);
	lookup_free(&window->numbers);
}

static uint64_t window_of(const struct timekeeper *keeper, uint64_t time)
{
	return (time - keeper->start) / WINDOW;
}

static void write_part(struct timekeeper *keeper, enum wall_part part,
		       const struct sighting *sighting, uint64_t from, uint64_t length,
		       bool is_timed)
{
	struct chain_buffer *chain = &keeper->chain;
	if (!length)
		return;
	sightings_chain(&keeper->sightings, sighting->chain, chain);
	bool in_kernel = chain->length && chain->entries[0] == (uint64_t)PERF_CONTEXT_KERNEL,
	     is_exact = is_timed && (sighting->origin == CHAIN_OWN || !chain->length);
	keeper->totals[part] += length;
	keeper->write(keeper->owner,
		      &(struct sample){ part, chain->length > 1 ? chain->entries[1] : 0, from,
					length, .pid = sighting->pid, .tid = sighting->tid,
					.misc = (in_kernel ? PERF_RECORD_MISC_KERNEL
							   : PERF_RECORD_MISC_USER) |
						(is_exact ? WALL_MISC_EXACT : 0),
					.chain = chain->entries, .chain_length = chain->length });
}

static void write_sum(struct timekeeper *keeper, const struct sum *sum)
{
	const struct wait *wait = &sum->wait;
	write_part(keeper, WALL_PART_ASLEEP, &wait->place, wait->start, wait->asleep,
		   wait->is_timed);
	write_part(keeper, WALL_PART_QUEUED, &wait->place, sum->queued_from, wait->queued,
		   wait->is_timed);
	if (wait->waker.tid)
		write_part(keeper, WALL_PART_WAKING, &wait->waker, wait->start, wait->asleep,
			   wait->is_timed);
}

static void write_run(struct timekeeper *keeper, struct timed_thread *thread)
{
	write_part(keeper, WALL_PART_RUNNING,
		   &(struct sighting){ thread->task.pid, thread->task.tid }, thread->ran_from,
		   thread->ran, true);
	thread->ran = 0;
}

void ledger_add_run(struct timekeeper *keeper, struct timed_thread *thread, uint64_t from,
		    uint64_t to)
{
	bool is_long = to - from >= LONG_WAIT;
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
	uint64_t length = wait.asleep + wait.queued, end = wait.start + length;
	wait.place.pid = thread->task.pid;
	wait.place.tid = thread->task.tid;
	thread->lacks_chains |= wait.asleep && wait.place.origin != CHAIN_OWN;
	/* Without a glimpse, a preemption would pass for a sleep of its length. */
	if (wait.asleep || wait.place.glimpse)
		TRY(sightings_share(&keeper->sightings, &wait.place, end, length));
	if (wait.waker.tid)
		TRY(sightings_share(&keeper->sightings, &wait.waker, end, wait.asleep));
	wait.may_borrow = wait.asleep || wait.place.glimpse;
	TRY_ALLOC(LARGE_PUSH(&thread->waits, wait));
	if (keeper->is_told_wakings || thread->waits.count > MOST_HELD)
		thread->settled = thread->waits.count;
	return NULL;
}

static struct tally_error *add_to_window(struct timekeeper *keeper, struct window *window,
					 struct wait wait)
{
	uint64_t length = wait.asleep + wait.queued;
	if (wait.may_borrow)
		sightings_borrow_late(&keeper->sightings, &wait.place, length);
	if (wait.waker.tid)
		sightings_borrow_late(&keeper->sightings, &wait.waker, wait.asleep);
	struct sum alone = { wait, wait.start + wait.asleep };
	if (length >= LONG_WAIT) {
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
	struct wait *sum = &window->sums.items[number].wait;
	sum->asleep += wait.asleep;
	sum->queued += wait.queued;
	sum->is_timed &= wait.is_timed;
	sum->place.origin = MIN(sum->place.origin, wait.place.origin);
	sum->waker.origin = MIN(sum->waker.origin, wait.waker.origin);
	return NULL;
}

static struct tally_error *write_window(struct timekeeper *keeper, const struct wait *waits,
					size_t count)
{
	AUTO(window_free) struct window window = { 0 };
	for (size_t i = 0; i < count; i++)
		TRY(add_to_window(keeper, &window, waits[i]));
	VEC_EACH(sum, &window.sums)
		write_sum(keeper, sum);
	return NULL;
}

struct tally_error *ledger_write(struct timekeeper *keeper, struct timed_thread *thread, bool all)
{
	struct wait *waits = thread->waits.items;
	size_t count = thread->waits.count, written = 0;
	uint64_t open = all ? UINT64_MAX
			    : window_of(keeper, MAX(keeper->latest, keeper->start + HELD) - HELD);
	if (all)
		thread->settled = count;
	if (window_of(keeper, thread->ran_from) < open)
		write_run(keeper, thread);
	while (written < count) {
		uint64_t window = window_of(keeper, waits[written].start);
		if (window >= open)
			break;
		size_t end = written + 1;
		while (end < count && window_of(keeper, waits[end].start) == window)
			end++;
		if (end > thread->settled)
			break;
		TRY(write_window(keeper, waits + written, end - written));
		written = end;
	}
	if (written)
		memmove(waits, waits + written, (count - written) * sizeof(*waits));
	thread->waits.count -= written;
	thread->settled -= written;
	return NULL;
}
