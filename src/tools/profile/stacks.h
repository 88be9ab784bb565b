/* Folded stacks, each with what its time went to and the program's function that asked for it. */
#pragma once

#include "base/reading.h"
#include "report/report.h"
#include "tools/profile/roles.h"

/* A place in the source. Any part may be NULL or 0. */
struct spot {
	const char *function, *module, *file;
	unsigned line;
};

enum cause {
	CAUSE_WORK,
	CAUSE_FAULTS,
	CAUSE_LOCKS,
	CAUSE_CALLS,
	CAUSE_ALLOCATION,
	CAUSE_MPI,
	CAUSE_STARTUP,
	CAUSE_KERNEL, /* in code without names, and not for a system call */
	CAUSE_INTERRUPTS,
	CAUSE_COUNT,
};

/* A function, or one line of it. Equal ones are the same object. */
struct stop {
	struct spot spot;
	const struct stop *function; /* the one without a line */
	enum role role;
	size_t number; /* from 0 */
};

struct trace {
	const struct stop **stops; /* from the outermost in, without the thread's name */
	size_t depth;
	double weight;
	enum cause cause;
	const struct stop *owner;  /* the innermost of the program's own; or NULL */
	const struct stop *callee; /* what the owner called; or NULL */
	bool in_kernel, in_thread;
	bool contended, spinning; /* for a lock */
	bool preempted;		  /* as a sample of context switches: it did not ask to sleep */
};

/* A zeroed one is empty, and can be freed. */
struct stacks {
	VEC(struct trace) all;
	double weight;
	size_t stop_count;
	struct known_stop *known;
};

/* Only the index; the rest is in the arena. */
void stacks_free(struct stacks *stacks);

/* Before parsing, since folded stacks do not name binaries. The first word on a name holds. */
FALLIBLE stacks_introduce(struct stacks *stacks, struct arena *arena, const char *function,
			  const char *module);

/* A frame is "function" or "function file:line". @text is cut up. */
FALLIBLE stacks_parse(struct stacks *stacks, struct arena *arena, char *text);

/* A stack of one frame, for samples that have no other. */
FALLIBLE stacks_add_leaf(struct stacks *stacks, struct arena *arena, const struct spot *spot,
			 double weight);

/* What stacks call a function: one without a name goes by its binary. NULL without memory. */
const char *stacks_name(struct arena *arena, const char *function, const char *module);

FALLIBLE stacks_draw(const struct stacks *stacks, struct report *report, const char *title,
		     const char *worth);
