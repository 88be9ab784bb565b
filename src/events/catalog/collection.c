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

struct place {
	const char *name, *pmu, *compatible;
	size_t index;
};

static int by_key(const struct place *a, const struct place *b)
{
	return entry_order(a->name, a->pmu, b->name, b->pmu)
		       ?: strcmp(a->compatible ?: "", b->compatible ?: "");
}

static int by_key_then_index(const void *first, const void *second)
{
	const struct place *a = first, *b = second;
	return by_key(a, b) ?: ORDER_OF(a->index, b->index);
}

static bool arrange(void *items, size_t *count, size_t size, struct place *places)
{
	AUTO_FREE char *before = malloc(*count * size + 1);
	if (!before || !*count)
		return before != NULL;
	memcpy(before, items, *count * size);
	qsort(places, *count, sizeof(*places), by_key_then_index);
	size_t kept = 0;
	for (size_t i = 0; i < *count; i++)
		if (i + 1 == *count || by_key(&places[i], &places[i + 1]))
			memcpy((char *)items + kept++ * size, before + places[i].index * size,
			       size);
	*count = kept;
	return true;
}

struct tally_error *collected_settle(struct collected *table)
{
	AUTO_FREE struct place *places =
		calloc(table->events.count + table->metrics.count + 1, sizeof(*places));
	TRY_ALLOC(places);
	for (size_t i = 0; i < table->events.count; i++) {
		const struct vendor_event *event = &table->events.items[i];
		places[i] = (struct place){ event->name, event->pmu, event->compatible, i };
	}
	TRY_ALLOC(arrange(table->events.items, &table->events.count, sizeof(struct vendor_event),
			  places));
	for (size_t i = 0; i < table->metrics.count; i++) {
		const struct metric *metric = &table->metrics.items[i];
		places[i] = (struct place){ metric->name, metric->pmu, NULL, i };
	}
	TRY_ALLOC(arrange(table->metrics.items, &table->metrics.count, sizeof(struct metric),
			  places));
	return NULL;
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
