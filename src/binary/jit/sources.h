/* What runtimes leave unsaid of a function's place, taken from the source files. */
#pragma once

#include "binary/jit/code.h"

/* Set the first three, and zero the rest. Files are read when first needed. */
struct jit_sources {
	struct jit_code *code;
	const char *root; /* that is put before the paths that runtimes give; or NULL */
	uint64_t ended;	  /* a file that has changed since this date is not read; or 0 */

	struct arena arena;
	struct dictionary texts;
	struct function_notes *notes;		   /* of each function */
	VEC(const struct jit_function *) in_order; /* JavaScript's, by file and start */
	string_vec java_files;			   /* below the current folder */
	bool java_files_sought;
};

/* Where @function is defined. It may be all zero. */
FALLIBLE jit_sources_start(struct jit_sources *sources, uint32_t function,
			   struct jit_position *start);

/* The JavaScript function that has a token at @position, or NO_INDEX. */
FALLIBLE jit_sources_function_at(struct jit_sources *sources, struct jit_position position,
				 uint32_t *function);

/* Adds those of a @function of JavaScript or Python whose source is at hand. */
FALLIBLE jit_sources_calls(struct jit_sources *sources, uint32_t function, struct arena *arena,
			   named_call_vec *calls);

void jit_sources_free(struct jit_sources *sources);
