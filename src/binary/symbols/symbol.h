/* What a binary tells of an address. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* Addresses are the binary's own, as its symbols have them, wherever it was loaded. */
struct symbol {
	uint64_t start, end;
	const char *linker_name;
};

struct source_frame {
	const char *function; /* for people */
	const char *file;     /* or NULL */
	const char *folder;   /* of the compilation, or NULL */
	unsigned line;	      /* or 0 */
	unsigned first_line;  /* where the function is defined, or 0 */
	bool at_head;	      /* only the function is known, so .line is its first or 0 */
};

typedef VEC(struct source_frame) source_frame_vec;
