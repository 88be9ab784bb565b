#include "sample/wall/timekeeper.h"

#include <sys/param.h>

#include "host/processes.h"
#include "sample/unwinding/registers.h"

enum {
	LOOKS_A_TICK = 32,
	MOST_SIGHTINGS = 1 << 18,
};

/* Of the place of a thread that is not to be followed: it has ended, or is the kernel's. */
#define LEFT_OUT (NO_INDEX - 1)

static void thread_free(struct timed_thread *thread)
{
	free(thread->look.stack);
	free(thread->waits.items);
	free(thread->orphans.items);
	free(thread);
}

void timekeeper_free(struct timekeeper *keeper)
{
	VEC_EACH(thread, &keeper->threads)
		thread_free(*thread);
	free(keeper->threads.items);
	lookup_free(&keeper->places);
	sightings_free(&keeper->sightings);
}

static uint32_t place_of(const struct timekeeper *keeper, pid_t tid)
{
	return tid > 0 ? lookup_find(&keeper->places, (uint64_t)tid, 0) : LEFT_OUT;
}

static struct timed_thread *find_thread(const struct timekeeper *keeper, pid_t tid)
{
	uint32_t place = place_of(keeper, tid);
	return place < keeper->threads.count ? keeper->threads.items[place] : NULL;
}

static struct tally_error *set_place(struct timekeeper *keeper, pid_t tid, size_t place)
{
	TRY_ALLOC(lookup_set(&keeper->places, (uint64_t)tid, 0, place));
	return NULL;
}

static struct tally_error *add_thread(struct timekeeper *keeper, struct task task,
				      enum thread_activity activity, uint64_t since)
{
	AUTO_FREE struct timed_thread *thread = malloc(sizeof(*thread));
	TRY_ALLOC(thread && LARGE_PUSH(&keeper->threads, thread));
	*TAKE(thread) = (struct timed_thread){ task, activity, since, .has_stirred = true };
	return set_place(keeper, task.tid, keeper->threads.count - 1);
}

static uint64_t within(const struct timekeeper *keeper, uint64_t time)
{
	return MIN(MAX(time, keeper->start), keeper->end ?: NEVER);
}

/* A waking from before the switch has caught the thread on its way out, so it never slept. */
static struct tally_error *book_wait(struct timekeeper *keeper, struct timed_thread *thread,
				     uint64_t from, uint64_t to, bool is_over)
{
	bool slept = thread->activity == THREAD_ASLEEP,
	     was_woken = is_over ? thread->woken : thread->woken > from;
	uint64_t ready = !slept ? from : was_woken ? MIN(MAX(thread->woken, from), to) : to;
	struct wait wait = { from, ready - from, to - ready, thread->place,
			     .is_timed =
				     keeper->is_told_wakings && (!slept || was_woken || !is_over) };
	if (wait.asleep)
		wait.waker = thread->waker;
	return ledger_add_wait(keeper, thread, wait);
}

/* What the thread has been doing ends at @time. It must have been @running, or else waiting. */
static struct tally_error *book(struct timekeeper *keeper, struct timed_thread *thread,
				uint64_t time, bool running, bool is_over)
{
	uint64_t from = within(keeper, thread->since), to = MAX(from, within(keeper, time));
	if (thread->activity == THREAD_UNTOLD)
		thread->activity = running ? THREAD_RUNNING : THREAD_ASLEEP;
	thread->since = time;
	if (from == to)
		return NULL;
	if (running != (thread->activity == THREAD_RUNNING))
		keeper->unaccounted += to - from;
	else if (running)
		ledger_add_run(keeper, thread, from, to);
	else
		return book_wait(keeper, thread, from, to, is_over);
	return NULL;
}

static void forget_wait(struct timed_thread *thread)
{
	thread->place = thread->waker = (struct sighting){ 0 };
	thread->woken = 0;
	thread->has_registers = false;
}

static struct tally_error *stir(struct timekeeper *keeper, struct timed_thread *thread,
				uint64_t time)
{
	TRY(look_apply(keeper, thread, time));
	thread->has_stirred |= !thread->look.begun;
	return NULL;
}

static struct tally_error *end_thread(struct timekeeper *keeper, struct timed_thread *thread)
{
	TRY(ledger_write(keeper, thread, true));
	uint32_t place = place_of(keeper, thread->task.tid);
	struct timed_thread *last = *VEC_LAST(&keeper->threads);
	TRY(set_place(keeper, last->task.tid, place));
	TRY(set_place(keeper, thread->task.tid, LEFT_OUT));
	keeper->threads.items[place] = last;
	keeper->threads.count--;
	thread_free(thread);
	return NULL;
}

static struct tally_error *take_exit(struct timekeeper *keeper, struct timed_thread *thread,
				     uint64_t time)
{
	TRY(stir(keeper, thread, time));
	TRY(book(keeper, thread, time, true, true));
	return end_thread(keeper, thread);
}

struct tally_error *timekeeper_adopt(struct timekeeper *keeper, struct task task)
{
	struct misread misread = { 0 };
	struct process process;
	if (place_of(keeper, task.tid) != NO_INDEX)
		return NULL;
	if (!host_describe_thread(&misread, task.tid, &process))
		return misread_check(&misread, NULL);
	if (process.of_kernel || process.zombie)
		return set_place(keeper, task.tid, LEFT_OUT);
	TRY(add_thread(keeper, task, THREAD_UNTOLD, 0));
	return look_take(keeper, *VEC_LAST(&keeper->threads));
}

static struct tally_error *take_fork(struct timekeeper *keeper, const struct change *change)
{
	struct timed_thread *namesake = find_thread(keeper, change->tid);
	if (namesake)
		TRY(end_thread(keeper, namesake));
	if (!keeper->follows_children || change->tid <= 0)
		return NULL;
	if (change->parent_tid > 0 && place_of(keeper, change->parent_tid) == LEFT_OUT)
		return set_place(keeper, change->tid, LEFT_OUT);
	TRY(add_thread(keeper, (struct task){ change->pid, change->tid }, THREAD_QUEUED,
		       change->time));
	(*VEC_LAST(&keeper->threads))->has_delay = true;
	return NULL;
}

/* A thread that is not its process's first takes that one's id, once all the others have ended. */
static struct tally_error *take_exec(struct timekeeper *keeper, const struct change *change)
{
	struct timed_thread *thread = find_thread(keeper, change->tid);
	if (thread) {
		TRY(stir(keeper, thread, change->time));
		TRY(book(keeper, thread, change->time, true, true));
		thread->activity = THREAD_RUNNING;
		return ledger_write(keeper, thread, true);
	}
	for (size_t i = keeper->threads.count; i--;)
		if (keeper->threads.items[i]->task.pid == change->pid)
			TRY(take_exit(keeper, keeper->threads.items[i], change->time));
	return change->tid > 0 ? add_thread(keeper, (struct task){ change->pid, change->tid },
					    THREAD_RUNNING, change->time)
			       : NULL;
}

static void note_time(struct timekeeper *keeper, uint64_t time)
{
	keeper->start = keeper->start ?: time;
	keeper->latest = MAX(keeper->latest, time);
}

struct tally_error *timekeeper_switch(struct timekeeper *keeper, struct task task, uint64_t time,
				      enum thread_activity activity)
{
	note_time(keeper, time);
	if (place_of(keeper, task.tid) == NO_INDEX)
		TRY(add_thread(keeper, task, THREAD_UNTOLD, time));
	struct timed_thread *thread = find_thread(keeper, task.tid);
	if (!thread)
		return NULL;
	bool resumes = activity == THREAD_RUNNING;
	/* One that a look has found awake was waiting for a CPU. */
	if (resumes && thread->activity == THREAD_UNTOLD && thread->look.begun &&
	    thread->look.ended < time && !thread->look.is_asleep && !thread->woken)
		thread->activity = THREAD_QUEUED;
	TRY(stir(keeper, thread, time));
	TRY(book(keeper, thread, time, !resumes, true));
	thread->activity = activity;
	if (resumes)
		forget_wait(thread);
	return NULL;
}

struct tally_error *timekeeper_change(struct timekeeper *keeper, const struct change *change)
{
	note_time(keeper, change->time);
	if (change->kind == CHANGE_FORK)
		return take_fork(keeper, change);
	if (change->kind == CHANGE_EXEC)
		return take_exec(keeper, change);
	if (change->kind != CHANGE_EXIT || change->tid <= 0)
		return NULL;
	struct timed_thread *thread = find_thread(keeper, change->tid);
	return thread ? take_exit(keeper, thread, change->time)
		      : set_place(keeper, change->tid, LEFT_OUT);
}

struct tally_error *timekeeper_leaving(struct timekeeper *keeper, const struct sample *sample,
				       bool is_glimpse)
{
	struct timed_thread *thread = find_thread(keeper, sample->tid);
	if (!thread)
		return NULL;
	if (!is_glimpse)
		return place_complete(keeper, &thread->place, sample, USER_REGISTERS, false);
	if ((thread->has_registers = sample->registers))
		memcpy(thread->registers, sample->registers,
		       (size_t)__builtin_popcountll(USER_REGISTERS) * sizeof(uint64_t));
	thread->narrow_registers = sample->narrow_registers;
	return place_glimpse(keeper, &thread->place, sample);
}

/* Several events tell of one waking, in any order. */
struct tally_error *timekeeper_waking(struct timekeeper *keeper, pid_t tid,
				      const struct sample *sample, bool is_glimpse,
				      bool by_interrupt)
{
	struct timed_thread *thread = find_thread(keeper, tid);
	if (!thread)
		return NULL;
	struct sighting *waker = &thread->waker;
	bool is_followed = !by_interrupt && find_thread(keeper, sample->tid);
	if (thread->woken <= thread->since || thread->activity == THREAD_RUNNING) {
		thread->woken = sample->time;
		*waker = (struct sighting){ 0 };
	}
	if (!is_followed || !sample->registers || thread->activity == THREAD_RUNNING)
		return NULL;
	if (!is_glimpse)
		return place_complete(keeper, waker, sample, USER_REGISTERS, true);
	if (waker->glimpse)
		return NULL;
	struct sighting earlier = *waker;
	TRY(place_glimpse(keeper, waker, sample));
	if (earlier.origin == CHAIN_OWN) {
		waker->chain = earlier.chain;
		waker->origin = CHAIN_OWN;
	}
	return NULL;
}

/* Books what the thread was doing until @time, where its records end. */
static struct tally_error *cut_off(struct timekeeper *keeper, struct timed_thread *thread,
				   uint64_t time)
{
	return book(keeper, thread, time,
		    thread->activity == THREAD_RUNNING || thread->activity == THREAD_UNTOLD, false);
}

struct tally_error *timekeeper_lose(struct timekeeper *keeper, uint64_t from, uint64_t to)
{
	VEC_EACH(each, &keeper->threads) {
		struct timed_thread *thread = *each;
		TRY(look_apply(keeper, thread, from));
		if (thread->activity != THREAD_UNTOLD)
			TRY(cut_off(keeper, thread, MAX(from, thread->since)));
		keeper->unaccounted += within(keeper, to) - within(keeper, MIN(thread->since, to));
		forget_wait(thread);
		free(thread->look.stack);
		thread->look = (struct look){ 0 };
		thread->activity = THREAD_UNTOLD;
		thread->since = MAX(thread->since, to);
		thread->has_delay = false;
		thread->has_stirred = true;
	}
	return NULL;
}

static bool wants_look(const struct timekeeper *keeper, const struct timed_thread *thread)
{
	bool lacks_chain = thread->activity == THREAD_UNTOLD ||
			   (thread->activity == THREAD_ASLEEP &&
			    (thread->place.origin != CHAIN_OWN || thread->place.may_grow));
	return thread->has_stirred && !thread->look.begun &&
	       (!keeper->is_told_wakings || lacks_chain || thread->lacks_chains);
}

static struct tally_error *renumber(struct timekeeper *keeper, const struct sightings *old,
				    struct sighting *sighting)
{
	sightings_chain(old, sighting->glimpse, &keeper->chain);
	TRY(sightings_number(&keeper->sightings, &keeper->chain, &sighting->glimpse));
	sightings_chain(old, sighting->chain, &keeper->chain);
	return sightings_number(&keeper->sightings, &keeper->chain, &sighting->chain);
}

/* So that a long recording takes no more memory than a short one. */
static struct tally_error *forget_sightings(struct timekeeper *keeper)
{
	VEC_EACH(thread, &keeper->threads)
		TRY(ledger_write(keeper, *thread, true));
	AUTO(sightings_free) struct sightings old = keeper->sightings;
	keeper->sightings = (struct sightings){ 0 };
	VEC_EACH(thread, &keeper->threads) {
		TRY(renumber(keeper, &old, &(*thread)->place));
		TRY(renumber(keeper, &old, &(*thread)->waker));
	}
	return NULL;
}

struct tally_error *timekeeper_tick(struct timekeeper *keeper)
{
	size_t count = keeper->threads.count, first = keeper->next_look, looks = 0;
	for (size_t i = 0; i < count; i++) {
		struct timed_thread *thread = keeper->threads.items[(first + i) % count];
		if (looks < LOOKS_A_TICK && wants_look(keeper, thread)) {
			TRY(look_take(keeper, thread));
			keeper->next_look = (first + i + 1) % count;
			looks++;
		}
		TRY(ledger_write(keeper, thread, false));
	}
	const struct sightings *sightings = &keeper->sightings;
	return sightings->chains.texts.count + sightings->lenders.texts.count > MOST_SIGHTINGS
		       ? forget_sightings(keeper)
		       : NULL;
}

struct tally_error *timekeeper_finish(struct timekeeper *keeper)
{
	VEC_EACH(each, &keeper->threads) {
		struct timed_thread *thread = *each;
		bool is_gone = thread->look.is_gone;
		TRY(look_apply(keeper, thread, NEVER));
		if (!is_gone)
			TRY(cut_off(keeper, thread, keeper->end));
		TRY(ledger_write(keeper, thread, true));
	}
	return NULL;
}
