/* What formulas may ask about this machine. */
#pragma once

#include "count/metrics/set.h"
#include "events/event.h"

/*
 * @whole has the CPUs that every row covers with all that runs on them. It is NULL if a row has
 * less: a task, a cgroup, or a single CPU. @machine must outlive @circumstances, and so must
 * @events, which gains none.
 */
FALLIBLE circumstances_read(struct circumstances *circumstances, struct machine *machine,
			    struct event_list *events, const struct cpus *whole);
