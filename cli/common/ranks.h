/* Where the results of one rank of a job go. */
#pragma once

#include "cli/common/delivery.h"

/*
 * Replaces *@path, which all ranks may have been given, by one of this rank's own. In a folder,
 * which is made, its name ends with @ending. @in_folder may be NULL.
 */
FALLIBLE membership_own_path(const struct membership *member, struct arena *arena,
			     const char *ending, const char **path, bool *in_folder);

/*
 * Has @delivery say whose its reports are, and write to a file of this rank's own. In a folder,
 * that is JSON unless a format was chosen; @ending, unless it is NULL, replaces the format's.
 */
FALLIBLE membership_deliver(const struct membership *member, struct arena *arena,
			    struct delivery *delivery, const char *ending);

/* Before ending by a signal: mpirun then kills the others, who are writing their own results. */
void await_other_ranks(void);
