/* The instruction language: repeats, names, chains and rotation. Private to this folder. */
#pragma once

#include "tools/microbench/dialect.h"

struct statement {
	struct line line; /* without a text, it is the prefetch of a later block */
	uint64_t repeats;
};

/* A list of words, with its names and rotation written out. */
struct passage {
	VEC(struct statement) statements;
	uint64_t lines, bytes; /* the latter at most */
	uint64_t instructions, branches, prefetches;
	bool touches_flags; /* perhaps */
	const char *doubt;
	enum jump jump; /* with which it ends */
	const char *jump_word;
};

struct translator {
	struct arena *arena;
	const struct recipe *recipe;
	const struct dialect *dialect;
	struct frame *frame; /* gets the registers that are used */

	/* Of the word in hand. */
	const char *word;
	struct passage *passage;
	bool in_chain; /* of jumps */
};

FALLIBLE translate(struct translator *translator, const string_vec *words, bool is_body,
		   struct passage *passage);

NEVER_NULL FALLIBLE error_too_large(void);
