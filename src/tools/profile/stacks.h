/* A profile's stacks, each with what its time went to and the user's line that asked for it. */
#pragma once

#include "base/reading.h"
#include "binary/jit/naming.h"
#include "report/report.h"
#include "tools/profile/roles.h"

/* A place in the source. Any part may be NULL or 0. */
struct spot {
	const char *function, *module, *file;
	unsigned line;
	bool at_head; /* its runtime tells no lines, so that is where the function is defined */
};

/* A function, a line or a loop, with its samples. */
struct hot_spot {
	struct spot spot;
	struct reading self, total;
	const char *limit, *address; /* of a loop */
	const char *inlined;	     /* the function that a loop's line is in, if not its own */
	double instructions;	     /* of a loop */
	double latency; /* of loads, in cycles; their self is the share of all waiting */
};

typedef VEC(struct hot_spot) hot_spot_vec;

enum cause {
	CAUSE_WORK,
	CAUSE_FAULTS,
	CAUSE_LOCKS,
	CAUSE_CALLS,
	CAUSE_ALLOCATION,
	CAUSE_MPI,
	CAUSE_BARRIERS, /* and the rest of OpenMP's runtime */
	CAUSE_STARTUP,
	CAUSE_KERNEL, /* in code without names, and not for a system call */
	CAUSE_INTERRUPTS,
	CAUSE_COUNT,
};

/* What a stack shows: its cause, and any of the others. */
#define CAUSED_BY(cause) (1U << (cause))
enum trait {
	IN_KERNEL = 1 << CAUSE_COUNT,
	IN_THREAD = IN_KERNEL << 1,  /* other than the first */
	CONTENDED = IN_KERNEL << 2,  /* on a lock's slow path */
	FIGHTING = IN_KERNEL << 3,   /* that, or spinning for a lock in such a thread */
	ASLEEP = IN_KERNEL << 4,     /* as a sample of context switches: it was not preempted */
	FOR_USER = IN_KERNEL << 5,   /* its owner is the user's */
	COLLECTING = IN_KERNEL << 6, /* garbage, and not at a line of the user's */
};

struct stack_module {
	const char *path;
	struct reason problem; /* why it lacks names, if it does */
	bool jit;
};

/* A function, or one line of it. Equal ones are the same object. */
struct stack_frame {
	struct spot spot;
	const struct stack_frame *function; /* stands for all of its lines; go by its .spot alone */
	const struct stack_module *module;  /* NULL if the folder has only folded stacks */
	enum role role;
	bool own; /* the user's */
	bool inlined, nameless;
	double start;	      /* the address of its function, if that is positive */
	size_t number;	      /* from 0 */
	named_call_vec calls; /* that one line each of its function has, if its spot is .at_head */
};

static inline bool frame_is_jitted(const struct stack_frame *frame)
{
	return frame && frame->module && frame->module->jit;
}

/* An address outside all mappings, as a wait has whose stack is not known or may not be seen. */
bool frame_is_nowhere(const struct stack_frame *frame);

/* It is of node, the JVM or Python itself. */
bool frame_is_engine(const struct stack_frame *frame);

struct call_stack {
	const struct stack_frame **frames; /* from the outermost in, with the inlined ones */
	size_t depth;
	double weight; /* the sum of the periods: nanoseconds, for a clock or for waits */
	bool broken;   /* it stops short of its thread's start */

	/* These are 0 or NULL if the folder has only folded stacks. */
	double samples;
	int32_t pid, tid;
	const char *thread;  /* its name */
	const char *command; /* of the process. Equal ones are the same pointer */

	unsigned traits;
	/*
	 * The innermost frame in the user's source. Without one, the innermost of a library or of
	 * someone else's program. Code without a name yields to its nearest named caller. Or NULL.
	 */
	const struct stack_frame *owner;
	const struct stack_frame *culprit; /* that, or else the last before the kernel; or NULL */
	const struct stack_frame *host;	   /* the culprit, or the frame that it is inlined in */
	const struct stack_frame *callee;  /* what the owner called; or NULL */
	size_t called;			   /* the index after the owner's; or 0 */
};

/* A zeroed one is empty. */
struct stacks {
	VEC(struct call_stack) all;
	double weight;
	size_t frame_count; /* of different ones */
};

/* Sorts stacks that have just been read, and finds their traits, owners and callees. */
void stacks_explain(struct stacks *stacks);

enum {
	CULPRITS_MAX = 5,
};

/* A zeroed one passes all stacks. */
struct stack_filter {
	unsigned with, without;		/* all of these traits, and none of those */
	const char *owner;		/* the name of its function, or of its host */
	const struct call_stack *start; /* has the functions with which it begins */
	const struct stack_frame *known[CULPRITS_MAX]; /* functions that are not its culprit's */
	const struct spot *line;		       /* of its culprit */
};

#define STACKS_WITH(traits) (&(struct stack_filter){ traits })
#define STACKS_OF(cause) STACKS_WITH(CAUSED_BY(cause))

bool stack_passes(const struct call_stack *stack, const struct stack_filter *filter);

/* The share, from 0 to 1, of those that pass. */
double stacks_share(const struct stacks *stacks, const struct stack_filter *filter);

FALLIBLE stacks_draw(const struct stacks *stacks, struct report *report, const char *title,
		     const char *worth);
