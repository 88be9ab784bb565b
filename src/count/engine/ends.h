/* Waits for the processes and threads of a target to end. A zombie has ended. */
#pragma once

#include "count/engine/request.h"

/* A zeroed one waits for nothing, and can be freed. */
struct ends {
	const struct target *target;
	size_t ended;		/* how many of the pids, and then the tids, are known to have */
	int fd;			/* readable when the next has; -1 if we have to look */
	uint64_t next_look;	/* or NEVER */
	struct misread misread; /* after one, a living process may have been taken for ended */
};

void ends_start(struct ends *ends, const struct target *target);

/* To be called when .fd is readable or .next_look has come. True when all have ended. */
bool ends_check(struct ends *ends);

/* For a caller that has more to wait for, when all have. */
void ends_look_again(struct ends *ends);

void ends_free(struct ends *ends);
