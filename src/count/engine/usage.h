/* Readings from the kernel's own accounts of a command, which need no permission. */
#pragma once

#include "count/engine/request.h"
#include "count/tracking/tracker.h"

enum command_end {
	END_OF_ALL,
	END_LEFT_PROCESSES, /* which the caller tells of */
	END_STOPPED,	    /* by us, when counting had ended */
};

/*
 * Adds them to @results, and checks them and the counters against each other. @tracker has followed
 * the command, if anything could.
 */
void usage_fill(struct results *results, const struct experiment *experiment,
		const struct child *child, struct tracker *tracker, enum command_end end);
