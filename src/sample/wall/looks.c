/* What records do not tell: where a thread sleeps, and how long it has waited for a CPU. */
#include <sys/param.h>

#include "host/processes.h"
#include "host/tasks.h"
#include "sample/unwinding/registers.h"
#include "sample/wall/books.h"

enum {
	LONGEST_STACK = 64 << 10,
};

static struct tally_error *copy_stack(pid_t tid, struct look *look)
{
	AUTO_FREE uint8_t *bytes = malloc(LONGEST_STACK);
	TRY_ALLOC(bytes);
	look->stack_size = host_read_memory(tid, look->stack_pointer, bytes, LONGEST_STACK);
	if (!look->stack_size)
		return NULL;
	TRY_ALLOC(look->stack = malloc(look->stack_size));
	memcpy(look->stack, bytes, look->stack_size);
	return NULL;
}

struct tally_error *look_take(const struct timekeeper *keeper, struct timed_thread *thread)
{
	struct look *look = &thread->look;
	struct misread misread = { 0 };
	struct process process;
	pid_t tid = thread->task.tid;
	*look = (struct look){ timekeeper_now(keeper) };
	if (!keeper->is_told_wakings)
		look->has_delay = host_run_delay(&misread, tid, &look->delay);
	look->is_asleep = host_sleeps_at(&misread, tid, &look->stack_pointer, &look->address);
	if (look->is_asleep && look->stack_pointer) {
		TRY(copy_stack(tid, look));
	} else if (thread->activity == THREAD_UNTOLD) {
		look->is_gone = !host_describe_thread(&misread, tid, &process) || process.zombie;
		look->is_asleep |= !look->is_gone && !process.busy;
	}
	look->ended = timekeeper_now(keeper);
	thread->has_stirred = thread->lacks_chains = false;
	return misread_check(&misread, NULL);
}

/*
 * The scheduler's sum has the waits after preemptions, which records time too, and those after
 * wakings. None of these is longer than its sleep seemed, or than all of them together.
 */
static void share_delay(struct timed_thread *thread, uint64_t delay)
{
	int64_t fresh = (int64_t)(delay - thread->delay);
	struct wait *waits = thread->waits.items;
	for (size_t i = thread->settled; i < thread->waits.count; i++)
		fresh -= (int64_t)waits[i].queued;
	/* A move to another CPU adds to the sum before the wait is over. */
	int64_t left = fresh + thread->delay_left;
	uint64_t due = (uint64_t)MAX(left, 0), weights = 0;
	for (size_t i = thread->settled; i < thread->waits.count; i++)
		weights += MIN(waits[i].asleep, due);
	for (size_t i = thread->settled; weights && i < thread->waits.count; i++) {
		uint64_t weight = MIN(waits[i].asleep, due),
			 part = MIN(weight,
				    (uint64_t)((double)due * (double)weight / (double)weights));
		waits[i].asleep -= part;
		waits[i].queued += part;
		left -= (int64_t)part;
	}
	thread->delay_left = fresh < 0 ? MAX(MIN(left, 0), fresh) : MIN(MAX(left, 0), fresh);
}

static struct tally_error *place_sleep(struct timekeeper *keeper, struct timed_thread *thread)
{
	const struct look *look = &thread->look;
	uint64_t few[] = { look->stack_pointer, look->address };
	struct sample sample = { .pid = thread->task.pid,
				 .tid = thread->task.tid,
				 .ip = look->address,
				 .time = look->begun,
				 .misc = PERF_RECORD_MISC_USER,
				 .registers = thread->has_registers ? thread->registers : few,
				 .stack = look->stack,
				 .stack_size = look->stack_size,
				 .narrow_registers = thread->has_registers
							     ? thread->narrow_registers
							     : look->stack_pointer <= UINT32_MAX };
	return place_complete(keeper, &thread->place, &sample,
			      thread->has_registers ? USER_REGISTERS
						    : STACK_POINTER_BIT | INSTRUCTION_POINTER_BIT,
			      true);
}

struct tally_error *look_apply(struct timekeeper *keeper, struct timed_thread *thread,
			       uint64_t time)
{
	struct look *look = &thread->look;
	if (!look->begun || time < look->begun)
		return NULL;
	if (look->has_delay && thread->has_delay)
		share_delay(thread, look->delay);
	thread->has_delay = look->has_delay;
	thread->delay = look->delay;
	thread->settled = thread->waits.count;

	bool holds = time > look->ended && thread->since <= look->begun && look->is_asleep;
	if (holds && thread->activity == THREAD_UNTOLD)
		thread->activity = THREAD_ASLEEP;
	if (holds && thread->activity == THREAD_ASLEEP && look->stack)
		TRY(place_sleep(keeper, thread));
	free(look->stack);
	*look = (struct look){ 0 };
	return NULL;
}
