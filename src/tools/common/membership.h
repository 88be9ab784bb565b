/* A workflow as one rank of a job: what it says of itself, and what it cannot do. */
#pragma once

#include "host/rank.h"
#include "report/report.h"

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

/* Makes the folder *@path, and replaces it by this rank's name in there, with @ending. */
FALLIBLE membership_enter_folder(const struct membership *member, struct arena *arena,
				 const char *ending, const char **path);

/* @report with the rank's name on it. It borrows all else, and is to be freed. */
struct report membership_sign(const struct membership *member, const struct report *report);

/* The error for @option, which would run the command again. Add the way to do it. */
NEVER_NULL FALLIBLE membership_refuse_rerun(const char *option);

/* For a @command that always repeats what it runs. */
FALLIBLE refuse_if_rank(const char *command);

/* Of what is and is not in the counts of a command that starts ranks. */
void warn_of_launcher(struct report *report, const char *launcher);
