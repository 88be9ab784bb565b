#include "count/engine/attach.h"

#include <sys/param.h>

#include "count/engine/latecomers.h"
#include "count/engine/lineage.h"
#include "count/engine/stragglers.h"
#include "count/tracking/births.h"
#include "host/crew.h"
#include "host/process/supervisor.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/tasks.h"

enum {
	OTHER_DESCRIPTORS = 24,
	MOST_TRACKED_ROOTS = 512,
	MOST_TRACKING_EVENTS = 32 * 1024,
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

void attach_undo(struct sites *sites)
{
	VEC_EACH(metered, &sites->meter->banks)
		meter_close_bank(metered);
	sites->meter->banks.count = sites->meter->rows.count = 0;
	sites_forget_rows(sites);
	lineage_clear(sites->lineage);
	if (sites->births)
		births_clear(sites->births);
	tracker_free(&sites->tracker);
}

/* That are left when so many threads have their banks. */
static size_t spare_descriptors(const struct sites *sites, size_t threads)
{
	struct rlimit files = { RLIM_INFINITY };
	getrlimit(RLIMIT_NOFILE, &files);
	size_t taken = OTHER_DESCRIPTORS + threads * sites->meter->plan->members.count *
						   (sites->cpus ? sites->places.count : 1);
	return files.rlim_cur - MIN(taken, files.rlim_cur);
}

/* Closes every bank for a new attempt, and has the tracker follow just @roots. */
static struct tally_error *start_over(struct sites *sites, const task_vec *roots)
{
	const struct experiment *experiment = sites->experiment;
	const struct target *target = &experiment->target;
	attach_undo(sites);
	if (sites_look_for_threads(sites))
		return NULL;
	struct cpus allowed;
	struct tracker_mode mode = {
		.inherit = !target->no_inherit,
		.on_exec = sites->child,
		.urgent = sites->meets_latecomers,
		.awaits_end = !experiment->argv[0] && !target->no_inherit,
		.parent = sites->supervisor,
		.cpus = *machine_online(experiment->machine),
		.plan = sites->meter->plan,
	};
	size_t each_cpu = roots->count * (size_t)cpus_count(&mode.cpus),
	       spare = sites->child ? SIZE_MAX : spare_descriptors(sites, roots->count);
	mode.execs_only = !sites->births && (roots->count > MOST_TRACKED_ROOTS ||
					     each_cpu > MIN(spare, MOST_TRACKING_EVENTS));
	sites->meter->flaws = mode.execs_only && roots->count * (1 + mode.awaits_end) > spare
				      ? FLAW_LOST_TRACK
				      : 0;
	if (sites->meter->flaws)
		return NULL;
	bool stays = sites->child && !sites->births && !command_chooses_cpus(experiment->argv) &&
		     host_allowed_cpus(&allowed);
	tracker_start(&sites->tracker, mode, stays ? &allowed : NULL);
	VEC_EACH(root, roots)
		TRY(sites_excuse(tracker_follow(&sites->tracker, root->tid), root->pid));
	return NULL;
}

static struct tally_error *add_root(struct sites *sites, const struct task *root)
{
	return sites_excuse(sites->lineage ? lineage_add_root(sites->lineage, root->pid, root->tid)
			    : sites->meets_latecomers
				    ? latecomers_add_root(sites, root->pid, root->tid)
				    : sites_add_thread(sites, root->pid, root->tid),
			    root->pid);
}

static struct tally_error *check_banks(const struct sites *sites)
{
	if (!sites->meter->banks.count)
		return error_new(TALLY_ERROR_INVALID, "what was to be counted has ended");
	return NULL;
}

struct tally_error *attach_to_command(struct sites *sites)
{
	struct task root = { sites->child, sites->child };
	const struct timing *timing = &sites->experiment->timing;
	TRY(start_over(sites, &(task_vec){ &root, 1, 1 }));
	TRY(add_root(sites, &root));
	TRY(check_banks(sites));
	return timing->delay || timing->control ? meter_stand_by(sites->meter) : NULL;
}

/* Nearly all the time goes to the kernel's opening of events, which several CPUs can share. */
static struct tally_error *add_threads(struct sites *sites, const task_vec *threads)
{
	bool together = !sites->births && threads->count >= CREW_LEAST_ITEMS;
	for (;; together = false) {
		TRY(start_over(sites, threads));
		sites->meter->deferring = together;
		VEC_EACH(thread, threads)
			TRY(add_root(sites, thread));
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
	TRY(check_banks(sites));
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
			TRY(add_root(sites, thread));
	for (size_t i = first_new; i < sites->meter->banks.count; i++)
		metered_flag(&sites->meter->banks.items[i], FLAW_STARTED_LATE);
	return NULL;
}
