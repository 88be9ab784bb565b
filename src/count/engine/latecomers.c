#include "count/engine/latecomers.h"

#include <errno.h>

#include "count/tracking/births.h"
#include "host/tasks.h"

static void give_banks(const struct meter *meter, struct person *person, size_t first)
{
	person->own = first;
	person->own_count = meter->banks.count - first;
	person->settled = true;
}

struct tally_error *latecomers_add_root(struct sites *sites, pid_t pid, pid_t tid)
{
	struct person *root;
	size_t first = sites->meter->banks.count;
	TRY(sites_add_thread(sites, pid, tid));
	TRY(births_root(sites->births, pid, tid, meter_subject(sites->meter, first)->comm, &root));
	give_banks(sites->meter, root, first);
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
static struct tally_error *catch_up_with(struct sites *sites, struct person *person)
{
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

struct tally_error *latecomers_keep_up(struct sites *sites)
{
	struct meter *meter = sites->meter;
	TRY(tracker_keep_up(&sites->tracker));
	VEC_EACH(entry, &sites->births->news) {
		struct person *person = *entry;
		person->in_news = false;
		if (!person->settled)
			TRY(catch_up_with(sites, person));
		size_t row;
		for (size_t i = person->own; i < person->own + person->own_count; i++)
			TRY(sites_row(sites, person->pid, person->tid, person_name(person),
				      meter->banks.items[i].bank.site.cpu, &row));
		if (person_has_ended(person))
			close_banks(meter, person);
	}
	sites->births->news.count = 0;
	return NULL;
}
