/* What a function is for, judged by its name and its binary. */
#pragma once

#include <stdbool.h>

enum role {
	ROLE_PROGRAM,	/* the user's code, or a library that does the program's own work */
	ROLE_RUNTIME,	/* of the C library or a language, and none of those below */
	ROLE_THREAD,	/* where a thread other than the first begins */
	ROLE_COLLECTOR, /* of garbage */
	ROLE_STARTUP,
	ROLE_ALLOCATOR,
	ROLE_MPI, /* or the transports beneath it */
	ROLE_OPENMP,
	ROLE_LOCK,
	ROLE_LOCK_WAIT, /* only reached when a lock is contended */
	ROLE_SPIN_LOCK,
	ROLE_CALL, /* the wrapper of a system call */

	ROLE_KERNEL, /* and all that follow */
	ROLE_KERNEL_CALL,
	ROLE_KERNEL_FAULT,
	ROLE_KERNEL_INTERRUPT,
	ROLE_KERNEL_STARTUP,
	ROLE_KERNEL_PREEMPTION,
};

/* @module may be NULL. */
enum role role_of(const char *function, const char *module);

/* Whether an engine only interprets code in it, or passes a call on. */
bool function_is_dispatch(const char *function);

/* @patterns have a space after each. A star stands for any text, and ? for any one character. */
bool name_is_among(const char *name, const char *patterns);

/* The same, whichever of the C library's many names for it the @function has. */
bool function_is_among(const char *function, const char *patterns);

/* Whether the C and C++ standards keep the name from programs, or Rust's library has it. */
bool name_is_reserved(const char *function);

/* @module may be NULL. */
bool module_is_interpreter(const char *module);

static inline bool role_takes_locks(enum role role)
{
	return role >= ROLE_LOCK && role <= ROLE_SPIN_LOCK;
}
