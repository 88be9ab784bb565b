/* What formulas may ask about this machine. */
#pragma once

#include "metrics/set.h"

/*
 * @whole has the CPUs that every row covers with all that runs on them. It is NULL if a row has
 * less: a task, a cgroup, or a single CPU. @machine must outlive @circumstances.
 */
FALLIBLE circumstances_read(struct circumstances *circumstances, struct machine *machine,
			    const struct cpus *whole);
