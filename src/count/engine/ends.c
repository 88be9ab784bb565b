#include "count/engine/ends.h"

#include "host/sched.h"
#include "host/tasks.h"

#define BETWEEN_LOOKS (10 * MILLISECOND)

void ends_start(struct ends *ends, const struct target *target)
{
	bool any = target && (target->pids.count || target->tids.count);
	*ends = (struct ends){ .target = target, .fd = -1, .next_look = any ? 0 : NEVER };
}

/* All must end, so it is enough to wait for one at a time. */
bool ends_check(struct ends *ends)
{
	const int_vec *pids = &ends->target->pids, *tids = &ends->target->tids;
	for (; ends->ended < pids->count + tids->count; ends->ended++) {
		bool process = ends->ended < pids->count;
		pid_t id =
			process ? pids->items[ends->ended] : tids->items[ends->ended - pids->count];
		release_descriptor(&ends->fd);
		ends->fd = process ? host_watch_process(id) : -1;
		ends->next_look = ends->fd < 0 ? host_now() + BETWEEN_LOOKS : NEVER;
		if (!host_has_ended(&ends->misread, id, process))
			return false;
	}
	return true;
}

void ends_look_again(struct ends *ends)
{
	release_descriptor(&ends->fd);
	ends->next_look = host_now() + BETWEEN_LOOKS;
}

void ends_free(struct ends *ends)
{
	if (ends->target)
		release_descriptor(&ends->fd);
}
