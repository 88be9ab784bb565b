/* Whose code a frame is: the user's, a library's, or a language's. */
#pragma once

#include "tools/profile/stacks.h"

struct stack_modules {
	struct stack_module *items;
	size_t count;
};

struct stack_frames {
	struct stack_frame *items;
	size_t count;
};

/*
 * Sets .own in all @frames, which are those of @stacks, and corrects the roles that their names
 * gave them. It goes by where their sources and binaries are.
 */
FALLIBLE origins_judge(const struct stacks *stacks, struct stack_modules modules,
		       struct stack_frames frames);
