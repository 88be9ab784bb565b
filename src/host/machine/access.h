/* What this user may count, found by trying, and what stands in the way of more. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/reading.h"

enum access_level {
	ACCESS_NONE,
	ACCESS_USER,   /* own processes, in user mode */
	ACCESS_KERNEL, /* and in the kernel */
};

struct access {
	enum access_level level;
	int refusal; /* the errno that the next level gave */
	/*
	 * An open event. The first on a system makes the kernel wait several milliseconds for RCU;
	 * while this one lives, no later one does.
	 */
	int keeper;
};

FALLIBLE access_probe(struct access *access);
void access_free(struct access *access); /* accepts a zeroed struct */

/* 0 if this user may count all that runs on @cpu; otherwise the errno. */
int access_try_whole_cpu(int cpu);

/* The status of what needs more than @access->level. */
enum tally_status access_status(const struct access *access);

/* Why @activity, which needs perf_event_paranoid at most @paranoid, was refused with @refusal. */
FALLIBLE access_explain(struct arena *arena, int refusal, int paranoid, const char *activity,
			struct reason *reason);

/* Why what needs more than @access->level is refused. */
FALLIBLE access_explain_level(const struct access *access, struct arena *arena,
			      struct reason *reason);

/* Why there are no hardware counters. */
struct reason access_explain_no_pmu(void);
