/* What a runtime says of the code that it has made: its functions, and the pieces of each. */
#pragma once

#include "base/dictionary.h"
#include "binary/jit/dump_format.h"
#include "binary/jit/naming.h"

/* It lasts until the next. */
struct jit_line {
	uint32_t offset; /* in its piece */
	struct jit_position position;
	/* Or else these, from the innermost inlined function to the piece's own. */
	uint32_t depth;
	const struct dump_frame *frames;
};

/* One compilation of a function, at one address. */
struct jit_piece {
	uint64_t start, size;
	uint64_t time; /* from when on it is there. Of two with the same, the later piece counts. */
	uint32_t function;
	uint32_t line_count;
	const struct jit_line *lines; /* by offset */
	/* Of V8's baseline code: its lines are all its own, but their offsets are in its bytecode.
	 */
	bool is_baseline;
};

/* A zeroed one is empty. */
struct jit_code {
	struct arena arena;
	VEC(struct jit_function) functions;
	VEC(struct jit_piece) pieces;
	struct dictionary identities; /* which number the functions */
	struct dictionary files;      /* so equal paths are the same pointer */
};

/* The function that its runtime calls @name, which need not be terminated. */
FALLIBLE jit_code_function(struct jit_code *code, const char *name, size_t length,
			   uint32_t *function);

/* Leaves out one that is empty, has 2 GiB, or reaches beyond a process's half of the addresses. */
FALLIBLE jit_code_add(struct jit_code *code, struct jit_piece piece);

void jit_code_free(struct jit_code *code);
