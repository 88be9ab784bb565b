#include "sample/waits/contention.h"

#include <sys/param.h>

#include "sample/waits/roll_calls.h"

enum {
	RETRY_TIME = 50000, /* nanoseconds on the CPU, to find a lock taken again */
};

/* A time in which a thread of a process waited for a lock. */
struct window {
	uint64_t start, end;
	int32_t pid;
	uint32_t holder; /* a life, or NO_INDEX */
	bool summed;
};

typedef VEC(struct window) window_vec;

static void windows_free(window_vec *windows)
{
	free(windows->items);
}

static bool is_for_lock(const struct timetable *timetable, const struct span *span)
{
	return !span->queued && meaning_of(timetable, span)->kind >= WAIT_LOCK;
}

/* A waiter that is woken, gets a CPU late and finds the lock taken has waited all the while. */
static struct tally_error *add_sleeps(const struct timetable *timetable, window_vec *windows)
{
	uint64_t since = 0, ran = UINT64_MAX;
	VEC_EACH(wait, &timetable->waits) {
		if (wait == timetable->waits.items || wait[-1].life != wait->life)
			ran = UINT64_MAX;
		else if (ran < RETRY_TIME)
			ran += wait->start - wait[-1].end;
		if (!is_for_lock(timetable, wait)) {
			ran = wait->queued ? ran : UINT64_MAX;
			continue;
		}
		since = ran < RETRY_TIME && !wait->summed ? since : wait->start;
		ran = 0;
		struct window window = { since, wait->end, timetable->lives.items[wait->life].pid,
					 wait->waker, wait->summed };
		/* Where wakers are recorded, a sleep without one timed out, or never ended. */
		if (wait->waker != NO_INDEX || !timetable->has_wakers)
			TRY_ALLOC(LARGE_PUSH(windows, window));
	}
	return NULL;
}

/* A thread that spins in two samples in a row has done so in between, on a CPU or not. */
static struct tally_error *add_spins(const struct timetable *timetable, window_vec *windows)
{
	VEC_EACH(tick, &timetable->ticks) {
		if (meaning_of(timetable, tick)->kind != WAIT_SPIN_LOCK ||
		    tick == timetable->ticks.items || tick[-1].life != tick->life ||
		    meaning_of(timetable, tick - 1)->kind != WAIT_SPIN_LOCK)
			continue;
		struct window window = { tick[-1].end, tick->end,
					 timetable->lives.items[tick->life].pid, NO_INDEX };
		TRY_ALLOC(LARGE_PUSH(windows, window));
	}
	return NULL;
}

static int by_end(const void *a, const void *b)
{
	const struct window *x = a, *y = b;
	return ORDER_OF(x->pid, y->pid) ?: ORDER_OF(x->end, y->end) ?: ORDER_OF(x->start, y->start);
}

/* A waiter can see several holders come and go. Each had the lock since the waking before its own.
 */
static void part_windows(window_vec *windows)
{
	VEC_SORT(windows, by_end);
	for (size_t i = windows->count; i-- > 1;) {
		struct window *window = &windows->items[i], *before = window - 1;
		if (before->pid != window->pid || before->end <= window->start)
			continue;
		if (before->holder == NO_INDEX && window->holder == NO_INDEX)
			before->start = MIN(before->start, window->start);
		window->start = before->end;
	}
}

/* That of its process in which @span ends, or NULL. */
static const struct window *window_at(const struct timetable *timetable, const window_vec *windows,
				      const struct span *span)
{
	struct window wanted = { 0, span->end, timetable->lives.items[span->life].pid };
	size_t low = 0;
	for (size_t high = windows->count; low < high;) {
		size_t middle = (low + high) / 2;
		if (by_end(&windows->items[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct window *window = low < windows->count ? &windows->items[low] : NULL;
	return window && window->pid == wanted.pid && window->start < span->end ? window : NULL;
}

struct credits {
	uint64_t *weights;
	struct contention *contention;
};

static void credit(struct credits credits, const struct window *window, const struct span *span,
		   uint64_t time)
{
	credits.weights[span->bucket] += time;
	credits.contention->held += (double)time;
	credits.contention->blurred += window->summed || span->summed ? (double)time : 0;
	credits.contention->known += window->holder == NO_INDEX ? 0 : (double)time;
}

static bool may_hold_lock(const struct timetable *timetable, const struct span *span, bool is_tick)
{
	return is_tick ? !is_for_lock(timetable, span)
		       : !span->queued && wait_is_outside(meaning_of(timetable, span)->kind);
}

/*
 * A sum of waits is shared among all that its holder did at about that time. @given has what each
 * tick and then each wait has got so far, since several threads may have waited at once.
 */
static void credit_sum(const struct timetable *timetable, const struct window *window,
		       uint64_t *given, struct credits credits)
{
	uint64_t from = window->start - MIN(window->start, WALL_WINDOW / 2), all = 0;
	const struct {
		const span_vec *spans;
		struct span *first;
		uint64_t *given;
	} lists[] = {
		{ &timetable->ticks, timetable_next_tick(timetable, window->holder, from), given },
		{ &timetable->waits, timetable_next_wait(timetable, window->holder, from),
		  given + timetable->ticks.count },
	};
	for (int is_counted = 0; is_counted < 2; is_counted++)
		for (size_t i = 0; i < COUNT_OF(lists); i++)
			for (struct span *span = lists[i].first;
			     span && span->start < from + WALL_WINDOW;
			     span = span_after(lists[i].spans, span)) {
				uint64_t length = MIN(span_length(span), WALL_WINDOW),
					 *had = &lists[i].given[span - lists[i].spans->items];
				if (!length || !may_hold_lock(timetable, span, !i))
					continue;
				if (!is_counted) {
					all += length;
					continue;
				}
				double part =
					MIN((double)(window->end - window->start) / (double)all, 1);
				uint64_t time =
					MIN((uint64_t)(part * (double)length), length - *had);
				credit(credits, window, span, time);
				*had += time;
			}
}

/* Those windows are then dropped. */
static struct tally_error *credit_sums(const struct timetable *timetable, window_vec *windows,
				       struct credits credits)
{
	AUTO_FREE uint64_t *given =
		calloc(timetable->ticks.count + timetable->waits.count + 1, sizeof(*given));
	size_t kept = 0;
	TRY_ALLOC(given);
	VEC_EACH(window, windows) {
		if (window->summed && window->holder != NO_INDEX)
			credit_sum(timetable, window, given, credits);
		else
			windows->items[kept++] = *window;
	}
	windows->count = kept;
	return NULL;
}

static void credit_ticks(const struct timetable *timetable, const window_vec *windows,
			 struct credits credits)
{
	VEC_EACH(tick, &timetable->ticks) {
		const struct window *window = window_at(timetable, windows, tick);
		if (window && !is_for_lock(timetable, tick) &&
		    (window->holder == NO_INDEX || window->holder == tick->life))
			credit(credits, window, tick, span_length(tick));
	}
}

static void credit_sleeps(const struct timetable *timetable, const struct window *window,
			  struct credits credits)
{
	for (struct span *wait = timetable_next_wait(timetable, window->holder, window->start);
	     wait && wait->start < window->end; wait = span_after(&timetable->waits, wait))
		if (!wait->queued && !is_for_lock(timetable, wait))
			credit(credits, window, wait,
			       MIN(wait->end, window->end) - MAX(wait->start, window->start));
}

/* Idle threads sleep on through many holders' turns. A holder wakes, and soon unlocks. */
static void credit_likely_sleeps(const struct timetable *timetable, const window_vec *windows,
				 struct credits credits)
{
	VEC_EACH(sleep, &timetable->waits) {
		enum wait_kind kind = meaning_of(timetable, sleep)->kind;
		if (sleep->queued || !wait_is_outside(kind) ||
		    timetable->lives.items[sleep->life].go_process != NO_INDEX)
			continue;
		const struct window *window = window_at(timetable, windows, sleep);
		if (window && window->holder == NO_INDEX &&
		    window->end - sleep->end < span_length(sleep))
			credit(credits, window, sleep,
			       sleep->end - MAX(sleep->start, window->start));
	}
}

/* Any goroutine that is not waiting for another may be the holder. */
static struct tally_error *add_roll_calls(const struct timetable *timetable, uint32_t process,
					  window_vec *windows, struct credits credits)
{
	AUTO(roll_call_free) struct roll_call call = { timetable, process };
	for (;;) {
		bool is_contended = false;
		TRY(roll_call_next(&call));
		if (!call.interval)
			return NULL;
		VEC_EACH(sleeper, &call.sleepers)
			is_contended |= timetable->meanings[sleeper->bucket].kind >= WAIT_LOCK;
		if (!is_contended)
			continue;
		struct window window = { call.time - MIN(call.interval, call.time), call.time,
					 timetable->lives.items[process].pid, NO_INDEX };
		TRY_ALLOC(LARGE_PUSH(windows, window));
		VEC_EACH(sleeper, &call.sleepers)
			if (wait_is_outside(timetable->meanings[sleeper->bucket].kind))
				credit(credits, &window,
				       &(struct span){ .bucket = sleeper->bucket }, call.interval);
	}
}

struct tally_error *contention_find(const struct timetable *timetable, uint64_t *weights,
				    struct contention *contention)
{
	AUTO(windows_free) window_vec windows = { 0 };
	struct credits credits = { weights, contention };
	*contention = (struct contention){ 0 };
	TRY(add_sleeps(timetable, &windows));
	TRY(add_spins(timetable, &windows));
	for (uint32_t i = 0; i < timetable->lives.count; i++)
		if (timetable->lives.items[i].go_process == i)
			TRY(add_roll_calls(timetable, i, &windows, credits));
	TRY(credit_sums(timetable, &windows, credits));
	part_windows(&windows);
	VEC_EACH(window, &windows)
		contention->waited += (double)(window->end - window->start);
	credit_ticks(timetable, &windows, credits);
	VEC_EACH(window, &windows)
		if (window->holder != NO_INDEX)
			credit_sleeps(timetable, window, credits);
	credit_likely_sleeps(timetable, &windows, credits);
	return NULL;
}
