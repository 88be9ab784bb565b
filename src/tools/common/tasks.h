/* Processes and threads as users type them for -p and -t. */
#pragma once

#include "count/engine/experiment.h"

/* Adds those of @list to @target. Processes may also be given by a pattern of their names. */
FALLIBLE target_add_tasks(struct arena *arena, struct target *target, const char *list,
			  bool processes);
