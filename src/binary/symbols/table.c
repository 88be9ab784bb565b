#include "binary/symbols/table.h"

#include <sys/param.h>

bool table_add(struct symbol_table *table, struct table_entry entry)
{
	return LARGE_PUSH(&table->entries, entry) &&
	       spans_add(&table->spans, entry.symbol.start, entry.symbol.end, table->spans.count);
}

/*
 * As in perf, only the last of sizeless aliases gets a size. But none takes part of a function that
 * has one: it is a label, or a function without code that happens to come just before.
 */
static void give_sizes(struct symbol_table *table)
{
	const struct span *function = NULL;
	for (size_t i = 0; i < table->spans.count; i++) {
		struct span *span = &table->spans.items[i];
		struct table_entry *entry = &table->entries.items[span->item];
		if (!entry->sizeless) {
			if (!function || span->end > function->end)
				function = span;
			continue;
		}
		if (function && span->start < function->end)
			span->end = span->start;
		else if (i + 1 < table->spans.count)
			span->end = MIN(span->end, span[1].start);
		entry->symbol.end = span->end;
	}
}

bool table_finish(struct symbol_table *table)
{
	if (!spans_sort(&table->spans))
		return false;
	give_sizes(table);
	return spans_finish(&table->spans);
}

const char *table_name(struct names *names, const struct symbol *symbol)
{
	struct table_entry *entry = (struct table_entry *)symbol;
	if (!entry->readable_name)
		entry->readable_name = names_readable(names, symbol->linker_name);
	return entry->readable_name;
}

/* The order of these questions is perf's, so that both give a function the same name. */
static struct tally_error *compare_aliases(struct names *names, const struct table_entry *entry,
					   const struct table_entry *best, int *order)
{
	if ((*order = ORDER_OF(entry->binding, best->binding)))
		return NULL;
	const char *name = table_name(names, &entry->symbol);
	const char *rival = table_name(names, &best->symbol);
	TRY_ALLOC(name && rival);
	*order = ORDER_OF(strspn(rival, "_"), strspn(name, "_"))
			 ?: ORDER_OF(strlen(name), strlen(rival));
	return NULL;
}

/* Left until a sample needs it, since it may take demangling. */
static struct tally_error *choose_alias(struct symbol_table *table, struct names *names,
					struct span *found)
{
	struct span *first = found, *end = found, *all = table->spans.items;
	while (first > all && first[-1].start == found->start)
		first--;
	while (end < all + table->spans.count && end->start == found->start)
		end++;
	uint32_t best = UINT32_MAX;
	uint64_t reach = 0;
	for (const struct span *alias = first; alias < end; alias++) {
		int order = alias->end > alias->start;
		if (order && best != UINT32_MAX)
			TRY(compare_aliases(names, &table->entries.items[alias->item],
					    &table->entries.items[best], &order));
		if (order > 0)
			best = alias->item;
		reach = MAX(reach, alias->end);
	}
	for (struct span *alias = first; alias < end; alias++)
		alias->item = best;
	table->entries.items[best].symbol.end = reach;
	table->entries.items[best].chosen = true;
	return NULL;
}

struct tally_error *table_find(struct symbol_table *table, struct names *names, uint64_t address,
			       const struct symbol **symbol)
{
	*symbol = NULL;
	struct span *found = spans_find(&table->spans, address);
	if (!found)
		return NULL;
	if (!table->entries.items[found->item].chosen)
		TRY(choose_alias(table, names, found));
	*symbol = &table->entries.items[found->item].symbol;
	return NULL;
}

enum {
	REMEMBERED_SLOTS = 1 << 14,
	REMEMBERED_BYTES = 128, /* of code, that share a slot */
};

/* It repeats the symbol's range, which saves a cache miss. */
struct remembered {
	uint64_t start, size;
	const struct symbol *symbol;
};

static struct remembered *slot_of(const struct symbol_table *table, uint64_t address)
{
	return &table->remembered[address / REMEMBERED_BYTES % REMEMBERED_SLOTS];
}

const struct symbol *table_recall(const struct symbol_table *table, uint64_t address)
{
	const struct remembered *slot = table->remembered ? slot_of(table, address) : NULL;
	return slot && address - slot->start < slot->size ? slot->symbol : NULL;
}

const struct symbol *table_adopt(struct symbol_table *table, uint64_t address, struct symbol found,
				 size_t name_length)
{
	struct table_entry *own =
		dictionary_value(&table->adopted, &found.start, sizeof(found.start), sizeof(*own));
	if (own && !own->symbol.linker_name) {
		found.linker_name =
			arena_copy_n(&table->adopted.arena, found.linker_name, name_length);
		own->symbol = found;
	}
	if (!table->remembered)
		table->remembered = calloc(REMEMBERED_SLOTS, sizeof(*table->remembered));
	if (!own || !own->symbol.linker_name || !table->remembered)
		return NULL;
	const struct symbol *symbol = &own->symbol;
	*slot_of(table, address) =
		(struct remembered){ symbol->start, symbol->end - symbol->start, symbol };
	return symbol;
}

void table_free(struct symbol_table *table)
{
	free(table->remembered);
	dictionary_free(&table->adopted);
	free(table->entries.items);
	spans_free(&table->spans);
	*table = (struct symbol_table){ 0 };
}
