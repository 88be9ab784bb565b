#include "count/tracking/births.h"

#include <stdio.h>

struct tally_error *births_person(struct births *births, pid_t pid, pid_t tid,
				  struct person **found)
{
	struct person *person;
	HASH_FIND_INT(births->people, &tid, person);
	if (!person) {
		TRY_ALLOC(ARENA_NEW(births->arena, person, 1));
		*person = (struct person){ .tid = tid, .pid = pid };
		HASH_ADD_INT(births->people, tid, person);
		TRY_ALLOC(HASH_ADDED(person));
	}
	TRY_ALLOC(person->in_news || VEC_PUSH(births->arena, &births->news, person));
	person->in_news = true;
	*found = person;
	return NULL;
}

struct tally_error *births_root(struct births *births, pid_t pid, pid_t tid, const char *comm,
				struct person **root)
{
	TRY(births_person(births, pid, tid, root));
	(*root)->creator = NULL;
	snprintf((*root)->comm, sizeof((*root)->comm), "%.15s", comm);
	return NULL;
}

const char *person_name(const struct person *person)
{
	for (int steps = 0; !*person->comm && person->creator && steps < ANCESTORS_MAX; steps++)
		person = person->creator;
	return person->comm;
}

static struct tally_error *take_record(void *state, const struct task_record *record)
{
	struct births *births = state;
	struct person *person;
	TRY(births_person(births, record->pid, record->tid, &person));
	person->deaths += record->type == PERF_RECORD_EXIT;
	/* Each CPU has its own ring, so names can come out of order. */
	if (record->type == PERF_RECORD_COMM && record->time >= person->named_at) {
		snprintf(person->comm, sizeof(person->comm), "%.15s", record->name);
		person->named_at = record->time;
	}
	if (record->type == PERF_RECORD_EXIT &&
	    (person->deaths == 1 || record->time < person->first_ended_at))
		person->first_ended_at = record->time;
	births->has_takeover |=
		person->deaths && person->lives <= 1 && person->named_at > person->first_ended_at;
	if (record->type != PERF_RECORD_FORK)
		return NULL;
	if (person->lives++ || person->settled) {
		person->family = NULL;
		person->settled = false;
	}
	person->birth_number = ++births->count;
	TRY(births_person(births, record->creator_pid, record->creator_tid, &person->creator));
	person->creator->offspring++;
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
	HASH_CLEAR(hh, births->people);
}

void births_end(struct births *births)
{
	births_clear(births);
	births->tracker->listener = NULL;
}
