/* One kernel group: opening it and reading it. */
#pragma once

#include "host/perf.h"
#include "plan/plan.h"

enum {
	GROUP_MEMBERS_MAX = 128,
};

/* A count with its group's two clocks, in nanoseconds. */
struct tally {
	uint64_t count, enabled, running;
};

struct group_mode {
	bool inherit;
	bool on_exec; /* start at the task's next exec; otherwise when switched on */
	bool pinned, exclusive;
};

/* Opens @count members, stopped, into @fds. Gives 0, or an errno with all of @fds at -1. */
int group_open(const struct member *members, size_t count, struct site site, struct group_mode mode,
	       int *fds);

/* False, with @tallies unchanged, if a pinned group has lost its counters. */
bool group_read(int leader, size_t count, struct tally *tallies);

/*
 * Has the software event @leader scheduled with the PMU of @hardware from now on: it moves there
 * when a hardware event joins its group, and stays when that is closed.
 */
void group_move_beside(int leader, const struct member *hardware, struct site site, bool inherit);

void group_close(int *fds, size_t count);
