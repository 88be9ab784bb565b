/* Counts events in a command, in running processes, or on CPUs. tables.h makes the report. */
#pragma once

#include "tools/stat/result.h"

/*
 * @stat comes zeroed, and is to be freed whatever happens. After an error, it is still worth
 * showing if its outcome has rounds. A failure of the command is no error.
 */
FALLIBLE stat_run(const struct stat_request *request, struct stat_result *stat);

/*
 * In place of that, for a @command that has ended, and that was run for another purpose: its counts
 * are those of the kernel's accounts, and estimates because of @disturbance. The request needs its
 * supervisor, and chooses no events. @interrupted_by is a signal, or 0.
 */
FALLIBLE stat_from_accounts(const struct stat_request *request, const struct child *command,
			    int interrupted_by, struct reason disturbance,
			    struct stat_result *stat);

void stat_result_free(struct stat_result *stat);
