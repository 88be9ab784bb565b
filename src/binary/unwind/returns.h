/*
 * Rules for code that has no unwind table, as in musl, Go and assembly. They are found by following
 * the instructions to a return, and adding up what those do to the stack.
 */
#pragma once

#include "binary/code/decoder.h"
#include "binary/symbols/frames.h"

struct return_search {
	struct decoder *decoder;
	struct arena *arena; /* of the rule */
	const struct image *image;
	uint64_t address; /* of the next instruction to run */
	bool after_call;
};

/*
 * *@rule is NULL if no way to a return was found, or if the code returns by its frame pointer. A
 * call that never returns can mislead the search, so check the return address that the rule gives.
 */
FALLIBLE returns_find_rule(const struct return_search *search, const struct frame_rule **rule);

/*
 * For a function of x86-64 that has set its frame pointer: how far that is above the stack pointer,
 * by the instructions since. -1 if they do not tell. Check the return address that it leads to.
 */
FALLIBLE returns_find_frame_size(const struct return_search *search, int32_t *bytes);
