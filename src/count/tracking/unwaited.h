/*
 * A child that its parent cannot wait for is in nobody's accounts. It shows in the count of faults
 * only if it has more than go uncounted anyway, and each exec adds some of those. So among many
 * processes, or with no count, this searches procfs from time to time.
 */
#pragma once

#include "host/process/descendants.h"
#include "host/usage.h"

/* A process that has another parent than us, as it was last seen alive. */
struct child_sighting {
	pid_t pid, parent;
	uint64_t faults;
	uint64_t parents_due; /* the least that the parent's children have, once it has waited */
};

typedef VEC(struct child_sighting) child_sighting_vec;

/* A zeroed search has not begun, and can be freed. */
struct unwaited_search {
	const struct supervisor *ancestor;
	bool births_unknown; /* so a parent need only be caught able to hide a child */
	uint64_t since, next_look;
	pid_t latest_pid;
	struct arena arena;
	child_sighting_vec children; /* those that had not gone at the last look */
	bool has_several;
	bool found;
	/* Of the processes that have other parents than us: the largest, and all that have gone. */
	uint64_t most_memory, faults;
};

void unwaited_begin(struct unwaited_search *search, const struct supervisor *ancestor,
		    bool births_unknown);
void unwaited_free(struct unwaited_search *search);

/* Does nothing before .next_look. */
FALLIBLE unwaited_look(struct unwaited_search *search);

/* Whether @accounts, of a command that has ended with all that it started, lack what was seen. */
bool unwaited_exceed(const struct unwaited_search *search, const struct usage *accounts);
