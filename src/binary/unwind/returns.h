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

/* Zeroed if no way to a return was found. */
struct way_back {
	const struct frame_rule *rule;
	bool by_record; /* the code returns by its frame pointer, and there is no rule */
};

/* A call that never returns can mislead the search, so check the address that the rule gives. */
FALLIBLE returns_find_way(const struct return_search *search, struct way_back *way);

/*
 * For a function of x86-64 that has set its frame pointer: how far that is above the stack pointer,
 * by the instructions since. -1 if they do not tell. Check the return address that it leads to.
 */
FALLIBLE returns_find_frame_size(const struct return_search *search, int32_t *bytes);
