/* Symbols by address. */
#pragma once

#include "base/error.h"
#include "base/lookup.h"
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
	VEC(const struct symbol *) adopted;
	struct lookup adopted_starts;
	struct remembered *remembered; /* or NULL */
	bool latest_wins;	       /* where entries overlap; otherwise the innermost does */
};

/* These give false when memory runs out. Nothing is added once it is finished. */
bool table_add(struct symbol_table *table, struct table_entry entry);
bool table_finish(struct symbol_table *table);

/* *@symbol is NULL if none holds @address. */
FALLIBLE table_find(struct symbol_table *table, struct names *names, uint64_t address,
		    const struct symbol **symbol);

/*
 * For lists that are sorted already, and too long to be worth adding: the table's own copy of a
 * symbol that was found there, the same for the same start. NULL when memory runs out.
 */
const struct symbol *table_adopt(struct symbol_table *table, struct arena *arena, uint64_t start,
				 uint64_t end, const char *name, size_t name_length);

/*
 * Spare most searches of such a list, whose symbols must not overlap. The first gives NULL if it
 * does not know.
 */
const struct symbol *table_recall(const struct symbol_table *table, uint64_t address);
void table_remember(struct symbol_table *table, uint64_t address, const struct symbol *symbol);

/* @symbol is any table's. NULL without memory. */
const char *table_name(struct names *names, const struct symbol *symbol);

void table_free(struct symbol_table *table);
