#include "count/engine/stragglers.h"

#include "count/engine/lineage.h"
#include "count/tracking/births.h"
#include "host/crew.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/tasks.h"

/* CPU time, several times what a thread's birth takes. */
#define LONGEST_BIRTH (300 * MICROSECOND)
#define LONGEST_SLEEP (5 * MILLISECOND)
#define PATIENCE (200 * MILLISECOND)

enum {
	MOST_REPEATS = 8,
};

struct suspect {
	pid_t tid;
	int clock; /* an event that times it, or -1 */
};

typedef VEC(struct suspect) suspect_vec;

/* No sleep in a fork can be interrupted. */
static bool is_asleep_or_gone(pid_t tid)
{
	struct process thread;
	struct misread misread = { 0 };
	return host_describe_thread(&misread, tid, &thread) ? !thread.busy : !misread.number;
}

static bool is_cleared(const struct suspect *suspect)
{
	struct tally ran;
	return (suspect->clock >= 0 && group_read(suspect->clock, 1, &ran) &&
		ran.enabled >= LONGEST_BIRTH) ||
	       is_asleep_or_gone(suspect->tid);
}

static int start_clock(pid_t tid)
{
	struct member dummy = plan_witness();
	int fd;
	if (!group_open(&dummy, 1, (struct site){ tid, -1 }, (struct group_mode){ 0 }, &fd))
		host_perf_switch(fd, true);
	return fd;
}

static void suspects_free(suspect_vec *suspects)
{
	VEC_EACH(suspect, suspects)
		host_perf_close(suspect->clock);
}

static void drop_cleared(suspect_vec *suspects)
{
	size_t kept = 0;
	VEC_EACH(suspect, suspects)
		if (is_cleared(suspect))
			host_perf_close(suspect->clock);
		else
			suspects->items[kept++] = *suspect;
	suspects->count = kept;
}

struct tally_error *stragglers_outwait(const task_vec *threads, struct tracker *tracker)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(suspects_free) suspect_vec suspects = { 0 };
	VEC_EACH(thread, threads) {
		if (is_asleep_or_gone(thread->tid))
			continue;
		TRY_ALLOC(VEC_PUSH(&scratch, &suspects, (struct suspect){ thread->tid, -1 }));
		VEC_LAST(&suspects)->clock = start_clock(thread->tid);
	}
	for (uint64_t began = host_now(), now = began; suspects.count && now < began + PATIENCE;
	     now = host_now()) {
		host_sleep(now + MIN(LONGEST_BIRTH + (now - began) / 2, LONGEST_SLEEP));
		TRY(tracker_drain(tracker));
		drop_cleared(&suspects);
	}
	VEC_EACH(suspect, &suspects)
		TRY_ALLOC(VEC_PUSH(&tracker->arena, &tracker->forking, suspect->tid));
	return NULL;
}

static void forget_if_asleep(void *threads, size_t index)
{
	struct task *thread = (struct task *)threads + index;
	if (is_asleep_or_gone(thread->tid))
		thread->tid = 0;
}

struct tally_error *stragglers_outwait_forks(const task_vec *threads, struct tracker *tracker)
{
	if (!threads->count)
		return NULL;
	AUTO(arena_free) struct arena scratch = { 0 };
	task_vec busy = { 0 };
	TRY_ALLOC(ARENA_NEW(&scratch, busy.items, threads->count));
	memcpy(busy.items, threads->items, threads->count * sizeof(*busy.items));
	crew_run(threads->count, 0, forget_if_asleep, busy.items);
	for (size_t i = 0; i < threads->count; i++)
		if (busy.items[i].tid)
			busy.items[busy.count++] = busy.items[i];
	size_t known = tracker->forking.count;
	TRY(stragglers_outwait(&busy, tracker));
	struct misread misread = { 0 };
	VEC_EACH(thread, &busy)
		host_await_memory_map(&misread, thread->tid);
	TRY(misread_check(&misread, NULL));
	return tracker->forking.count > known ? NULL : stragglers_outwait(&busy, tracker);
}

/* Whether it has come, since the first @known births, from one that was @suspected_in. */
static bool is_suspect(const struct followed_thread *thread, uint64_t known, uint64_t suspected_in)
{
	const struct followed_thread *elder = thread;
	for (int steps = 0; elder->birth_number > known && elder->creator && steps < ANCESTORS_MAX;
	     steps++)
		elder = elder->creator;
	return elder != thread && elder->suspected_in == suspected_in;
}

/* Lists the living suspects of the next round: with @known at NEVER, everybody. */
static struct tally_error *find_suspects(struct births *births, uint64_t known, struct arena *arena,
					 task_vec *living)
{
	uint64_t round = births->rounds++;
	living->count = 0;
	for (struct followed_thread *thread = births->threads; thread; thread = thread->hh.next) {
		if (known != NEVER && !is_suspect(thread, known, round))
			continue;
		thread->suspected_in = round + 1;
		if (!thread_has_ended(thread))
			TRY_ALLOC(
				VEC_PUSH(arena, living, (struct task){ thread->pid, thread->tid }));
	}
	return NULL;
}

/* Only a thread that has missed one switch can make its child miss the next. */
struct tally_error *stragglers_switch(struct sites *sites)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct births *births = sites->births;
	uint64_t known = births->count;
	task_vec suspects = { 0 };
	TRY(lineage_keep_up(sites->lineage));
	TRY(find_suspects(births, NEVER, &scratch, &suspects));
	for (int repeats = 0; suspects.count && repeats < MOST_REPEATS; repeats++) {
		TRY(stragglers_outwait(&suspects, &sites->tracker));
		meter_repeat_switch(sites->meter);
		TRY(lineage_keep_up(sites->lineage));
		TRY(find_suspects(births, known, &scratch, &suspects));
		known = births->count;
	}
	sites->meter->flaws |= suspects.count ? FLAW_MAY_STRAY : 0;
	return NULL;
}
