/* Symbols by address. */
#pragma once

#include "base/dictionary.h"
#include "binary/symbols/names.h"
#include "binary/symbols/spans.h"
#include "binary/symbols/symbol.h"

enum symbol_binding {
	BINDING_WEAK,
	BINDING_LOCAL,
	BINDING_GLOBAL,
};

struct table_entry {
	struct symbol symbol;
	const char *readable_name; /* once it was asked for */
	uint8_t binding;
	bool sizeless; /* it ends at the next symbol, or at symbol.end if that comes first */
	bool chosen;   /* from those that start where it does */
};

/* A zeroed one is empty. Names are borrowed. */
struct symbol_table {
	VEC(struct table_entry) entries;
	struct spans spans;
	struct dictionary adopted;     /* entries, by their starts */
	struct remembered *remembered; /* or NULL */
};

/* These give false when memory runs out. Nothing is added once it is finished. */
bool table_add(struct symbol_table *table, struct table_entry entry);
bool table_finish(struct symbol_table *table);

/* *@symbol is NULL if none holds @address. */
FALLIBLE table_find(struct symbol_table *table, struct names *names, uint64_t address,
		    const struct symbol **symbol);

/*
 * For lists that are sorted already, too long to be worth adding, and without overlaps: the table's
 * own copy of a symbol that was @found there for @address, the same for the same start. Its name
 * need not be terminated. NULL when memory runs out.
 */
const struct symbol *table_adopt(struct symbol_table *table, uint64_t address, struct symbol found,
				 size_t name_length);

/* Spares most searches of such a list. NULL if it does not know. */
const struct symbol *table_recall(const struct symbol_table *table, uint64_t address);

/* @symbol is any table's. NULL without memory. */
const char *table_name(struct names *names, const struct symbol *symbol);

void table_free(struct symbol_table *table);
