/* Opens banks on the threads that are there at the start, the roots, and has them followed. */
#pragma once

#include "count/engine/site_rows.h"

enum {
	ATTACH_ATTEMPTS = 4,
};

/* In order of tid, each once. A target that names none has all that there are. */
FALLIBLE attach_list_threads(const struct target *target, struct arena *arena, task_vec *threads);

/*
 * A thread that is born as we attach inherits counters only if its creator had them already, and
 * nothing tells which. To attach to it too could count it twice. So before counting starts there
 * must be a moment without any such thread, or we must start over. @tracker, which need
 * not follow anything, learns of the threads that may be in the middle of a fork all the same.
 */
FALLIBLE attach_outwait_newcomers(const struct target *target, const task_vec *attached,
				  struct tracker *tracker, bool *gone);

FALLIBLE attach(struct sites *sites);
FALLIBLE attach_to_command(struct sites *sites);
void attach_undo(struct sites *sites);

/* For banks that are not inherited: opens some on the threads that have none, and closes the
 * dead's. */
FALLIBLE attach_new_threads(struct sites *sites);
