/* The kernel's symbols, which come as text. Tables borrow from the text. */
#pragma once

#include "binary/symbols/search.h"
#include "binary/symbols/table.h"
#include "host/storage/storage.h"

#define KERNEL_NAME "[kernel.kallsyms]"

/* The errors' causes are problems as module_problem() gives them. Tables are left unfinished. */

/* The kernel's mapping is named after a symbol, its anchor, whose address is its offset. */
const char *kernel_anchor(const char *path);
bool names_the_kernel(const char *path); /* and not one of its modules */

/* The kernel's own lines, which are in order, and too many to be worth parsing. */
struct kallsyms {
	const char *text;
	size_t size;
	struct mapping cached; /* for the owner to unmap */
};

/*
 * @anchor is the recorded address, or 0. *@listed_anchor is the same place in @list, which differs
 * after a restart.
 */
FALLIBLE kernel_read(const struct wanted *wanted, uint64_t anchor, struct arena *arena,
		     struct kallsyms *list, uint64_t *listed_anchor);
/* *@symbol is NULL if none holds @address; otherwise @found adopts it. */
FALLIBLE kernel_find(const struct kallsyms *list, uint64_t address, struct symbol_table *found,
		     const struct symbol **symbol);

/* The same for a loadable module, whose anchor is its start. */
FALLIBLE kernel_module_read(const struct wanted *wanted, uint64_t anchor, struct arena *arena,
			    struct symbol_table *table, uint64_t *listed_anchor);
