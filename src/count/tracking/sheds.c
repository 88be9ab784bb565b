#include "count/tracking/sheds.h"

#include <sys/param.h>

#include "base/hash.h"

const struct reason reason_shed = {
	"some of the work went unseen: the kernel detaches counters from a set-user-ID or "
	"unreadable program",
	"run perftally as the program's owner, as in 'sudo perftally stat -- COMMAND'",
};

struct exec_steps {
	pid_t tid;
	uint64_t times[STEPS]; /* of the latest of each, or 0 */
	bool is_due;
	UT_hash_handle hh;
};

struct tally_error *sheds_note(struct sheds *sheds, pid_t tid, enum exec_step step, uint64_t time)
{
	struct exec_steps *thread;
	HASH_FIND_INT(sheds->threads, &tid, thread);
	if (!thread) {
		TRY_ALLOC(thread = calloc(1, sizeof(*thread)));
		thread->tid = tid;
		HASH_ADD_INT(sheds->threads, tid, thread);
		if (!HASH_ADDED(thread)) {
			free(thread);
			return error_no_memory();
		}
	}
	if (step == STEP_ENDED)
		thread->is_due = false;
	thread->times[step] = MAX(thread->times[step], time);
	return NULL;
}

static void judge_end(struct sheds *sheds, const uint64_t *times)
{
	if (!times[STEP_EXECUTED])
		return;
	uint64_t life = MAX(times[STEP_ENDED] - times[STEP_EXECUTED], 1);
	sheds->shortest_life = MIN(sheds->shortest_life ?: life, life);
	sheds->found |= times[STEP_MAPPED] < times[STEP_EXECUTED];
}

void sheds_judge(struct sheds *sheds)
{
	struct exec_steps *thread, *next;
	HASH_ITER(hh, sheds->threads, thread, next)
	{
		/* A thread that executes takes over the id of its process's first, which ends. */
		if (thread->times[STEP_ENDED] < MAX(thread->times[STEP_EXECUTED], 1))
			continue;
		if (!thread->is_due) {
			thread->is_due = true;
			continue;
		}
		judge_end(sheds, thread->times);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash's list. */
		HASH_DEL(sheds->threads, thread);
		free(thread);
	}
}

void sheds_free(struct sheds *sheds)
{
	struct exec_steps *thread = sheds->threads;
	HASH_CLEAR(hh, sheds->threads);
	for (struct exec_steps *next; thread; thread = next) {
		next = thread->hh.next;
		free(thread);
	}
}
