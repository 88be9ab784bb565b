/* Counts that come from no counter: from Valgrind, or from the kernel's accounts. */
#pragma once

#include "tools/stat/result.h"

/* Each fills @stat->outcome as experiment_run() would. The second is for stat_from_accounts(). */
FALLIBLE stat_simulate(struct stat_result *stat);
FALLIBLE stat_read_accounts(struct stat_result *stat, const struct child *command,
			    int interrupted_by, struct reason disturbance);
