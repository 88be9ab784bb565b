/*
 * The code that one process has made, as a module has it. A function that was compiled once, in a
 * place of its own, has the process's addresses. The others get addresses that no process has, so
 * that each is one symbol, and each address means one piece of code whatever the time.
 */
#pragma once

#include "binary/jit/inlining.h"
#include "binary/symbols/table.h"
#include "binary/symbols/wanted.h"

/* A zeroed one can be used and freed. It must not move once it is read. */
struct jitted {
	struct jit_code code;
	struct jit_sources sources;
	struct jit_inlining inlining;
	struct spans in_process, own; /* of the pieces */
	uint64_t *own_starts;	      /* of each piece */
};

/* The error's cause is a problem as module_problem() gives it. @table is left unfinished. */
FALLIBLE jitted_read(struct jitted *jitted, const struct wanted *wanted,
		     struct symbol_table *table);

/* The own address of what was at @address at @time. *@lasting: it is the same at any time. */
uint64_t jitted_locate(const struct jitted *jitted, uint64_t address, uint64_t time, bool *lasting);

/* Adds the frames at the own @address, the innermost first; or none. */
FALLIBLE jitted_source(struct jitted *jitted, uint64_t address, struct arena *arena,
		       source_frame_vec *frames);

FALLIBLE jitted_calls(struct jitted *jitted, uint64_t address, struct arena *arena,
		      named_call_vec *calls);

void jitted_free(struct jitted *jitted);
