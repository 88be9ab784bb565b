#include "count/engine/latecomers.h"

#include <errno.h>
#include <stdio.h>

#include "count/tracking/births.h"
#include "host/sched.h"
#include "host/tasks.h"

struct latecomers {
	struct arena arena;
	struct sites *sites;
	struct births births;
	struct haste haste;
};

struct tally_error *latecomers_new(struct sites *sites, struct latecomers **result)
{
	struct latecomers *latecomers = *result = calloc(1, sizeof(*latecomers));
	TRY_ALLOC(latecomers);
	*latecomers = (struct latecomers){ .sites = sites, .haste = host_begin_haste() };
	births_start(&latecomers->births, &latecomers->arena, &sites->tracker);
	sites->births = &latecomers->births;
	return NULL;
}

void latecomers_clear(struct latecomers *latecomers)
{
	if (latecomers)
		births_clear(&latecomers->births);
}

void latecomers_free(struct latecomers *latecomers)
{
	if (!latecomers)
		return;
	births_free(&latecomers->births);
	latecomers->sites->births = NULL;
	host_end_haste(&latecomers->haste);
	arena_free(&latecomers->arena);
	free(latecomers);
}

static void give_banks(const struct meter *meter, struct person *person, size_t first)
{
	person->own = first;
	person->own_count = meter->banks.count - first;
	person->settled = true;
}

struct tally_error *latecomers_add_root(struct latecomers *latecomers, pid_t pid, pid_t tid,
					const char *comm, size_t first_bank)
{
	struct person *root;
	TRY(births_person(&latecomers->births, pid, tid, &root));
	snprintf(root->comm, sizeof(root->comm), "%.15s", comm);
	give_banks(latecomers->sites->meter, root, first_bank);
	return NULL;
}

/* At once, since a storm of threads would use up the descriptors. */
static void close_banks(struct meter *meter, const struct person *person)
{
	for (size_t i = person->own; i < person->own + person->own_count; i++) {
		struct metered_bank *metered = &meter->banks.items[i];
		if (!metered->closed)
			bank_read(&metered->bank);
		meter_close_bank(metered);
	}
}

/* One that has gone already, or finds no descriptors, gets a row that says so. */
static struct tally_error *catch_up_with(struct latecomers *latecomers, struct person *person)
{
	struct sites *sites = latecomers->sites;
	struct meter *meter = sites->meter;
	size_t first = meter->banks.count, row;
	close_banks(meter, person);
	struct tally_error *error = person_has_ended(person)
					    ? NULL
					    : sites_open_thread(sites, person->pid, person->tid);
	if (error && error->code != TALLY_ERROR_LIMIT && error->system_error != ESRCH &&
	    error->system_error != EACCES)
		return error;
	bool in_time = !error && meter->banks.count > first && host_has_yet_to_run(person->tid);
	tally_error_free(error);
	/* It keeps the name that it was born with, also if its creator takes another. */
	memmove(person->comm, person_name(person), sizeof(person->comm));
	if (meter->banks.count == first) {
		TRY(sites_row(sites, person->pid, person->tid, NULL,
			      meter->banks.items[0].bank.site.cpu, &row));
		TRY(meter_add_copy(meter, row, 0));
	}
	give_banks(meter, person, first);
	for (size_t i = first; i < meter->banks.count && person_shares_id(person); i++)
		metered_flag(&meter->banks.items[i], FLAW_SHARED_ID);
	for (size_t i = first; i < meter->banks.count && !in_time && meter->on_since; i++)
		metered_flag(&meter->banks.items[i], FLAW_STARTED_LATE);
	return NULL;
}

struct tally_error *latecomers_keep_up(struct latecomers *latecomers)
{
	struct meter *meter = latecomers->sites->meter;
	TRY(tracker_keep_up(latecomers->births.tracker));
	VEC_EACH(entry, &latecomers->births.news) {
		struct person *person = *entry;
		person->in_news = false;
		if (!person->settled)
			TRY(catch_up_with(latecomers, person));
		size_t row;
		for (size_t i = person->own; i < person->own + person->own_count; i++)
			TRY(sites_row(latecomers->sites, person->pid, person->tid,
				      person_name(person), meter->banks.items[i].bank.site.cpu,
				      &row));
		if (person_has_ended(person))
			close_banks(meter, person);
	}
	latecomers->births.news.count = 0;
	return NULL;
}
