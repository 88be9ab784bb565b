#include "count/engine/latecomers.h"

#include <errno.h>

#include "count/tracking/births.h"
#include "host/tasks.h"

static void give_banks(const struct meter *meter, struct followed_thread *thread, size_t first)
{
	thread->own = first;
	thread->own_count = meter->banks.count - first;
	thread->settled = true;
}

struct tally_error *latecomers_add_root(struct sites *sites, pid_t pid, pid_t tid)
{
	struct followed_thread *root;
	size_t first = sites->meter->banks.count;
	TRY(sites_add_thread(sites, pid, tid));
	TRY(births_root(sites->births, pid, tid, meter_subject(sites->meter, first)->comm, &root));
	give_banks(sites->meter, root, first);
	return NULL;
}

/* At once, since a storm of threads would use up the descriptors. */
static void close_banks(struct meter *meter, const struct followed_thread *thread)
{
	for (size_t i = thread->own; i < thread->own + thread->own_count; i++) {
		struct metered_bank *metered = &meter->banks.items[i];
		if (!metered->closed)
			bank_read(&metered->bank);
		meter_close_bank(metered);
	}
}

/* One that has gone already, or finds no descriptors, gets a row that says so. */
static struct tally_error *catch_up_with(struct sites *sites, struct followed_thread *thread)
{
	struct meter *meter = sites->meter;
	size_t first = meter->banks.count, row;
	close_banks(meter, thread);
	struct tally_error *error = thread_has_ended(thread)
					    ? NULL
					    : sites_open_thread(sites, thread->pid, thread->tid);
	if (error && error->code != TALLY_ERROR_LIMIT && error->system_error != ESRCH &&
	    error->system_error != EACCES)
		return error;
	bool in_time = !error && meter->banks.count > first && host_has_yet_to_run(thread->tid);
	tally_error_free(error);
	/* It keeps the name that it was born with, also if its creator takes another. */
	memmove(thread->comm, thread_name(thread), sizeof(thread->comm));
	if (meter->banks.count == first) {
		TRY(sites_row(sites, thread->pid, thread->tid, NULL,
			      meter->banks.items[0].bank.site.cpu, &row));
		TRY(meter_add_copy(meter, row, 0));
	}
	give_banks(meter, thread, first);
	for (size_t i = first; i < meter->banks.count && thread_shares_id(thread); i++)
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
		struct followed_thread *thread = *entry;
		thread->in_news = false;
		if (!thread->settled)
			TRY(catch_up_with(sites, thread));
		size_t row;
		for (size_t i = thread->own; i < thread->own + thread->own_count; i++)
			TRY(sites_row(sites, thread->pid, thread->tid, thread_name(thread),
				      meter->banks.items[i].bank.site.cpu, &row));
		if (thread_has_ended(thread))
			close_banks(meter, thread);
	}
	sites->births->news.count = 0;
	return NULL;
}
