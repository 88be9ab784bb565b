/* Finds a sample's callers in its copy of the user stack, on x86-64, 32-bit x86 and arm64. */
#pragma once

#include "binary/unwind/request.h"

void unwind_memo_free(struct unwind_memo *memo);

/*
 * A sample without user registers gives no frames, and is whole. Where the copy ends, the sample's
 * own chain takes over, if it has one and for as long as the frames keep frame pointers.
 */
FALLIBLE unwind_sample(const struct unwind_request *request, struct unwound_stack *stack);

/* For a recording's architecture, such as "x86_64"; NULL means this machine's. Or EM_NONE. */
unsigned unwind_machine(const char *architecture);
