/*
 * Finds the programs that shed their events. The kernel takes all events off a thread that executes
 * a set-user-ID, set-group-ID or unreadable program, and records that as the thread's end. It does
 * so in the middle of the exec: after the record of the new name, and before that of any mapping.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/reading.h"

extern const struct reason reason_shed;

enum exec_step {
	STEP_EXECUTED,
	STEP_MAPPED,
	STEP_ENDED,
	STEPS
};

/* A zeroed one is empty. */
struct sheds {
	bool found;		/* of use only if mappings are recorded */
	uint64_t shortest_life; /* from an exec to the end of its thread, or 0 */
	struct exec_steps *threads;
};

/* In any order, since each CPU has a ring of its own. */
FALLIBLE sheds_note(struct sheds *sheds, pid_t tid, enum exec_step step, uint64_t time);

/*
 * To be called each time that all rings have been emptied. An end is judged in the call after the
 * one that first finds it, when all earlier records of its thread are sure to have come.
 */
void sheds_judge(struct sheds *sheds);

void sheds_free(struct sheds *sheds);
