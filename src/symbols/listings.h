/* Symbols that come as text: the kernel's, and a JIT's. Tables borrow from the text. */
#pragma once

#include "symbols/search.h"
#include "symbols/table.h"

#define KERNEL_NAME "[kernel.kallsyms]"

/* The errors' causes are problems as module_problem() gives them. Tables are left unfinished. */

FALLIBLE jit_read(const struct wanted *wanted, struct arena *arena, struct symbol_table *table);

/* The kernel's mapping is named after a symbol, its anchor, whose address is its offset. */
const char *kernel_anchor(const char *path);
bool names_the_kernel(const char *path); /* and not one of its modules */

/*
 * @anchor is the recorded address, or 0. *@listed_anchor is the same place in @table, which differs
 * after a restart.
 */
FALLIBLE kernel_read(const struct wanted *wanted, uint64_t anchor, struct arena *arena,
		     struct symbol_table *table, uint64_t *listed_anchor);

/* The same for a loadable module, whose anchor is its start. */
FALLIBLE kernel_module_read(const struct wanted *wanted, uint64_t anchor, struct arena *arena,
			    struct symbol_table *table, uint64_t *listed_anchor);
