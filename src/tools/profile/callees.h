/* What a line calls in libraries: a name that people know, and what helps against its cost. */
#pragma once

#include "tools/profile/stacks.h"

enum {
	CALLEE_NAME_SIZE = 96,
};

/* As the caller wrote it: "std::vector::erase" without its types, "strlen" for __strlen_avx2. */
void callee_name(const char *function, char name[static CALLEE_NAME_SIZE]);

/*
 * Turns such a @name of an engine's function into what scripts call it, as "Array.sort". False if
 * it is of the engine's inner workings.
 */
bool callee_in_script(char name[static CALLEE_NAME_SIZE]);

/* For a finding about @cause: against the calls that a third of the stacks that pass are in; or
 * NULL. */
FALLIBLE callee_advice(const struct stacks *stacks, const struct stack_filter *filter,
		       enum cause cause, const char **advice);
