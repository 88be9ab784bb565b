#include "count/tracking/births.h"

#include <stdio.h>

struct tally_error *births_thread(struct births *births, pid_t pid, pid_t tid,
				  struct followed_thread **found)
{
	struct followed_thread *thread;
	HASH_FIND_INT(births->threads, &tid, thread);
	if (!thread) {
		TRY_ALLOC(ARENA_NEW(births->arena, thread, 1));
		*thread = (struct followed_thread){ .tid = tid, .pid = pid };
		HASH_ADD_INT(births->threads, tid, thread);
		TRY_ALLOC(HASH_ADDED(thread));
	}
	TRY_ALLOC(thread->in_news || VEC_PUSH(births->arena, &births->news, thread));
	thread->in_news = true;
	*found = thread;
	return NULL;
}

struct tally_error *births_root(struct births *births, pid_t pid, pid_t tid, const char *comm,
				struct followed_thread **root)
{
	TRY(births_thread(births, pid, tid, root));
	(*root)->creator = NULL;
	snprintf((*root)->comm, sizeof((*root)->comm), "%.15s", comm);
	return NULL;
}

const char *thread_name(const struct followed_thread *thread)
{
	for (int steps = 0; !*thread->comm && thread->creator && steps < ANCESTORS_MAX; steps++)
		thread = thread->creator;
	return thread->comm;
}

static struct tally_error *take_record(void *state, const struct task_record *record)
{
	struct births *births = state;
	struct followed_thread *thread;
	TRY(births_thread(births, record->pid, record->tid, &thread));
	thread->deaths += record->type == PERF_RECORD_EXIT;
	/* Each CPU has its own ring, so names can come out of order. */
	if (record->type == PERF_RECORD_COMM && record->time >= thread->named_at) {
		snprintf(thread->comm, sizeof(thread->comm), "%.15s", record->name);
		thread->named_at = record->time;
	}
	if (record->type == PERF_RECORD_EXIT &&
	    (thread->deaths == 1 || record->time < thread->first_ended_at))
		thread->first_ended_at = record->time;
	births->has_takeover |=
		thread->deaths && thread->lives <= 1 && thread->named_at > thread->first_ended_at;
	if (record->type != PERF_RECORD_FORK)
		return NULL;
	if (thread->lives++ || thread->settled) {
		thread->family = NULL;
		thread->settled = false;
	}
	thread->birth_number = ++births->count;
	TRY(births_thread(births, record->creator_pid, record->creator_tid, &thread->creator));
	thread->creator->offspring++;
	return NULL;
}

struct tally_error *births_start(struct arena *arena, struct tracker *tracker,
				 struct births **births)
{
	TRY_ALLOC(ARENA_NEW(arena, *births, 1));
	**births = (struct births){ arena, tracker };
	tracker->listener = take_record;
	tracker->state = *births;
	return NULL;
}

void births_clear(struct births *births)
{
	births->news.count = 0;
	HASH_CLEAR(hh, births->threads);
}

void births_end(struct births *births)
{
	births_clear(births);
	births->tracker->listener = NULL;
}
