/* What changes for a command when it is one rank of a job: its files, and what it says of itself.
 */
#pragma once

#include "cli/common/delivery.h"
#include "host/rank.h"

/* A zeroed one belongs to no job. Its texts are in the arena that made it. */
struct membership {
	struct rank rank;
	const char *host, *launch; /* the second may be NULL */
	const char *label;	   /* as "rank 2 of 4 on node7"; NULL without peers */
	double started;		   /* in seconds since 1970 */
	unsigned pass;		   /* of a saved plan, from 1; or 0 */
};

/* Makes no system call unless this is a rank, or has a @pass. */
FALLIBLE membership_find(struct membership *member, struct arena *arena, unsigned pass);

static inline bool is_member(const struct membership *member)
{
	return member->host;
}

/*
 * Replaces *@path, which all ranks may have been given, by one of this rank's own. In a folder,
 * which is made, its name ends with @ending. @in_folder may be NULL.
 */
FALLIBLE membership_own_path(const struct membership *member, struct arena *arena,
			     const char *ending, const char **path, bool *in_folder);

/* The same for a folder of its own, inside *@path. */
FALLIBLE membership_own_folder(const struct membership *member, struct arena *arena,
			       const char **path);

/*
 * Has @delivery say whose its reports are, and write to a file of this rank's own. In a folder,
 * that is JSON unless a format was chosen; @ending, unless it is NULL, replaces the format's.
 */
FALLIBLE membership_deliver(const struct membership *member, struct arena *arena,
			    struct delivery *delivery, const char *ending);

/* The error for @option, which would run the command again. Add the way to do it. */
NEVER_NULL FALLIBLE membership_refuse_rerun(const char *option);

/* For a @command that always repeats what it runs. */
FALLIBLE refuse_if_rank(const char *command);

/* Of what is and is not in the counts of a command that starts ranks. */
void warn_of_launcher(struct report *report, const char *launcher);

/* Before ending by a signal: mpirun then kills the others, who are writing their own results. */
void await_other_ranks(void);
