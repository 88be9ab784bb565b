#include "events/catalog/collection.h"

#include "events/catalog/layout.h"

void collection_free(struct collection *collection)
{
	arena_free(&collection->arena);
}

struct tally_error *collection_add_table(struct collection *collection, struct collected like,
					 struct collected **table)
{
	TRY_ALLOC(ARENA_NEW(&collection->arena, *table, 1));
	**table = like;
	(*table)->number = collection->tables.count;
	TRY_ALLOC(VEC_PUSH(&collection->arena, &collection->tables, *table));
	return NULL;
}

struct tally_error *collection_add_row(struct collection *collection, const char *pattern,
				       struct collected *table)
{
	if (collection->rows.count == MOST_ROWS)
		return error_new(TALLY_ERROR_LIMIT, "a catalog has at most %d kinds of CPU",
				 MOST_ROWS);
	TRY_ALLOC(VEC_PUSH(&collection->arena, &collection->rows,
			   (struct collected_row){ pattern, table }));
	return NULL;
}

void collection_drop_unused(struct collection *collection)
{
	VEC_EACH(table, &collection->tables)
		(*table)->number = SIZE_MAX;
	collection->tables.count = 0;
	VEC_EACH(row, &collection->rows) {
		if (row->table->number != SIZE_MAX)
			continue;
		row->table->number = collection->tables.count;
		collection->tables.items[collection->tables.count++] = row->table;
	}
}

static int event_order(const void *first, const void *second)
{
	const struct vendor_event *a = first, *b = second;
	return entry_order(a->name, a->pmu, b->name, b->pmu)
		       ?: strcmp(a->compatible ?: "", b->compatible ?: "");
}

static int metric_order(const void *first, const void *second)
{
	const struct metric *a = first, *b = second;
	return entry_order(a->name, a->pmu, b->name, b->pmu);
}

static int by_order_then_place(const void *first, const void *second, void *order)
{
	const char *a = *(char *const *)first, *b = *(char *const *)second;
	return (*(comparison_fn_t *)order)(a, b) ?: ORDER_OF(a, b);
}

/* Sorts, and keeps the last of those that are equal. */
static struct tally_error *settle(void *items, size_t *count, size_t size, comparison_fn_t order)
{
	if (!*count)
		return NULL;
	AUTO_FREE char *before = malloc(*count * size);
	AUTO_FREE char **sorted = calloc(*count, sizeof(*sorted));
	TRY_ALLOC(before && sorted);
	memcpy(before, items, *count * size);
	for (size_t i = 0; i < *count; i++)
		sorted[i] = before + i * size;
	qsort_r(sorted, *count, sizeof(*sorted), by_order_then_place, &order);
	size_t kept = 0;
	for (size_t i = 0; i < *count; i++)
		if (i + 1 == *count || order(sorted[i], sorted[i + 1]))
			memcpy((char *)items + kept++ * size, sorted[i], size);
	*count = kept;
	return NULL;
}

struct tally_error *collected_settle(struct collected *table)
{
	TRY(settle(table->events.items, &table->events.count, sizeof(struct vendor_event),
		   event_order));
	return settle(table->metrics.items, &table->metrics.count, sizeof(struct metric),
		      metric_order);
}

/* Events and metrics both start with their names. */
static int by_name(const void *name, const void *entry)
{
	return strcasecmp(name, *(const char *const *)entry);
}

#define FIND(vec, name)                                                                            \
	((vec)->count ? bsearch(name, (vec)->items, (vec)->count, sizeof(*(vec)->items), by_name)  \
		      : NULL)

struct vendor_event *collected_event(const struct collected *table, const char *name)
{
	return FIND(&table->events, name);
}

struct metric *collected_metric(const struct collected *table, const char *name)
{
	return FIND(&table->metrics, name);
}
