/* Readings from the kernel's own accounts of a command, which need no permission. */
#pragma once

#include "engine/experiment.h"

/*
 * Adds them to @results, and checks the counters against them. @whole_life says that counting went
 * on to the command's end, and @privileged that its program may have shed the counters.
 */
void usage_fill(struct results *results, const struct experiment *experiment,
		const struct child *child, bool whole_life, bool privileged);
