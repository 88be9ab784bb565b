#include "lib/self/later.h"

#include <errno.h>
#include <unistd.h>

#include "count/counters/bank.h"
#include "host/sched.h"
#include "host/tasks.h"

enum {
	REPEATS_MAX = 4,
	WAITS_MAX = 5000,
};

/* None if they cannot be listed. */
static int_vec list_threads(struct arena *arena)
{
	int_vec tids = { 0 };
	tally_error_free(host_list_threads(arena, getpid(), &tids));
	return tids;
}

/* An open on a thread waits for the lock that the thread holds while it copies its events. */
static void await_births(const struct plan *plan, const int_vec *tids)
{
	VEC_EACH(tid, tids) {
		int guards[BANK_GUARDS];
		tally_error_free(bank_keep_originals(plan, *tid, guards));
		group_close(guards, BANK_GUARDS);
	}
}

static bool are_same(const int_vec *a, const int_vec *b)
{
	return a->count == b->count && !memcmp(a->items, b->items, a->count * sizeof(*a->items));
}

void later_threads_switch(const struct plan *plan, void (*flip)(void *context), void *context)
{
	UNCANCELLABLE;
	AUTO(arena_free) struct arena scratch = { 0 };
	int_vec before = list_threads(&scratch);
	flip(context);
	/* A thread that missed one switch may have started another during the next. */
	for (int repeats = 0; before.count > 1 && repeats < REPEATS_MAX; repeats++) {
		await_births(plan, &before);
		flip(context);
		int_vec after = list_threads(&scratch);
		if (are_same(&before, &after))
			return;
		before = after;
	}
}

bool later_threads_read(int leader, size_t count, struct tally *tallies)
{
	for (int waits = 0;; waits++) {
		errno = 0;
		if (group_read(leader, count, tallies))
			return true;
		if (errno != ECHILD || waits == WAITS_MAX)
			return false;
		host_nap();
	}
}
