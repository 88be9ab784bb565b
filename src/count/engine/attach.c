#include "count/engine/attach.h"

#include "count/engine/lineage.h"
#include "count/engine/stragglers.h"
#include "host/crew.h"
#include "host/process/supervisor.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/tasks.h"

enum {
	NEWCOMER_LOOKS = 20, /* a millisecond apart */
};

static int by_tid(const void *a, const void *b)
{
	return ORDER_OF(((const struct task *)a)->tid, ((const struct task *)b)->tid);
}

static struct tally_error *add_process(struct arena *arena, pid_t pid, task_vec *threads)
{
	int_vec tids = { 0 };
	TRY(host_list_threads(arena, pid, &tids));
	VEC_EACH(tid, &tids)
		TRY_ALLOC(VEC_PUSH(arena, threads, (struct task){ pid, *tid }));
	return NULL;
}

struct tally_error *attach_list_threads(const struct target *target, struct arena *arena,
					task_vec *threads)
{
	struct misread misread = { 0 };
	process_vec everyone = { 0 };
	if (!target->pids.count && !target->tids.count)
		TRY(host_list_processes(arena, &everyone));
	VEC_EACH(process, &everyone)
		TRY(add_process(arena, process->pid, threads));
	VEC_EACH(pid, &target->pids)
		TRY(add_process(arena, *pid, threads));
	VEC_EACH(tid, &target->tids) {
		pid_t pid = host_process_of(&misread, *tid);
		TRY_ALLOC(!pid || VEC_PUSH(arena, threads, (struct task){ pid, *tid }));
	}
	VEC_SORT(threads, by_tid);
	size_t kept = 0;
	VEC_EACH(thread, threads)
		if (!kept || threads->items[kept - 1].tid != thread->tid)
			threads->items[kept++] = *thread;
	threads->count = kept;
	return misread_check(&misread, NULL);
}

static bool is_among(const task_vec *threads, pid_t tid)
{
	return threads->count && bsearch(&(struct task){ .tid = tid }, threads->items,
					 threads->count, sizeof(struct task), by_tid);
}

static size_t count_threads(struct misread *misread, const struct target *target)
{
	size_t count = 0;
	struct process process;
	VEC_EACH(pid, &target->pids)
		count += host_describe_thread(misread, *pid, &process) ? process.threads : 0;
	return count;
}

/*
 * A listing is no snapshot, and can miss a thread that is born as its creator ends. The number of
 * threads is one, and those that are still listed afterwards were among them.
 */
static struct tally_error *look_for_newcomers(const struct target *target, const task_vec *attached,
					      bool *none)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct misread misread = { 0 };
	size_t count = count_threads(&misread, target), known = 0;
	VEC_EACH(pid, &target->pids) {
		task_vec now = { 0 };
		TRY(add_process(&scratch, *pid, &now));
		VEC_EACH(thread, &now)
			known += is_among(attached, thread->tid);
	}
	*none = known >= count;
	return misread_check(&misread, NULL);
}

struct tally_error *attach_outwait_newcomers(const struct target *target, const task_vec *attached,
					     struct tracker *tracker, bool *gone)
{
	*gone = !target->pids.count && !target->tids.count;
	if (!*gone)
		TRY(stragglers_outwait_forks(attached, tracker));
	for (int looks = 0; looks < NEWCOMER_LOOKS && !*gone; looks++) {
		if (looks)
			host_sleep(host_now() + MILLISECOND);
		TRY(tracker_drain(tracker));
		TRY(look_for_newcomers(target, attached, gone));
	}
	return NULL;
}

/* Nearly all the time goes to the kernel's opening of events, which several CPUs can share. */
static struct tally_error *add_threads(struct sites *sites, const task_vec *threads)
{
	bool together = !sites->births && threads->count >= CREW_LEAST_ITEMS;
	for (;; together = false) {
		TRY(sites_start_over(sites, threads));
		sites->meter->deferring = together;
		VEC_EACH(thread, threads)
			TRY(sites_add_thread(sites, thread->pid, thread->tid));
		if (!together || meter_open_deferred(sites->meter))
			return NULL;
	}
}

struct tally_error *attach(struct sites *sites)
{
	const struct target *target = &sites->experiment->target;
	bool certain = false;
	for (int attempt = 0; attempt < ATTACH_ATTEMPTS && !certain; attempt++) {
		AUTO(arena_free) struct arena scratch = { 0 };
		task_vec threads = { 0 };
		TRY(attach_list_threads(target, &scratch, &threads));
		if (sites->lineage)
			TRY(lineage_check_room(sites->lineage, threads.count));
		TRY(add_threads(sites, &threads));
		TRY(meter_stand_by(sites->meter));
		certain = !sites->mode.inherit && !sites->births;
		if (!certain)
			TRY(attach_outwait_newcomers(target, &threads, &sites->tracker, &certain));
	}
	if (!sites->meter->banks.count)
		return error_new(TALLY_ERROR_INVALID, "what was to be counted has ended");
	/* Without records, nothing would show the birth. */
	certain &= !sites->tracker.mode.execs_only || !sites->tracker.forking.count;
	VEC_EACH(metered, &sites->meter->banks)
		metered_flag(metered, certain ? 0 : FLAW_MAY_MISS);
	return NULL;
}

struct tally_error *attach_new_threads(struct sites *sites)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	task_vec threads = { 0 };
	TRY(attach_list_threads(&sites->experiment->target, &scratch, &threads));
	METERED_EACH(metered, sites->meter)
		metered->ending = metered->bank.site.pid > 0 && !metered->closed &&
				  !is_among(&threads, metered->bank.site.pid);

	size_t first_new = sites->meter->banks.count;
	VEC_EACH(thread, &threads)
		if (!sites_has_thread(sites, thread->tid))
			TRY(sites_add_thread(sites, thread->pid, thread->tid));
	for (size_t i = first_new; i < sites->meter->banks.count; i++)
		metered_flag(&sites->meter->banks.items[i], FLAW_STARTED_LATE);
	return NULL;
}
