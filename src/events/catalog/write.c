/* From a collection to the bytes of layout.h. */
#include "base/dictionary.h"
#include "events/catalog/collection.h"
#include "events/catalog/layout.h"
#include "host/storage/output.h"

enum {
	LARGEST_FILE = 1 << 30,
};

/* A section that is being made. A failure is remembered. */
struct sheet {
	char *bytes;
	size_t size, capacity;
	struct dictionary offsets; /* of its texts */
	bool failed;
};

static void sheet_free(struct sheet *sheet)
{
	dictionary_free(&sheet->offsets);
	free(sheet->bytes);
}

/* Appends @bytes, or zeros for NULL, and gives their offset. */
static uint32_t append(struct sheet *sheet, const void *bytes, size_t size)
{
	size_t offset = sheet->size;
	if (sheet->failed || offset + size > sheet->capacity) {
		char *grown = sheet->failed || offset + size > LARGEST_FILE
				      ? NULL
				      : realloc(sheet->bytes, 2 * (offset + size));
		sheet->failed = !grown;
		if (!grown)
			return 0;
		sheet->bytes = grown;
		sheet->capacity = 2 * (offset + size);
	}
	if (bytes)
		memcpy(sheet->bytes + offset, bytes, size);
	else if (size)
		memset(sheet->bytes + offset, 0, size);
	sheet->size += size;
	return (uint32_t)offset;
}

/* Fills room that append() has made, and gives what follows. */
static size_t fill(struct sheet *sheet, size_t offset, const void *bytes, size_t size)
{
	if (!sheet->failed)
		memcpy(sheet->bytes + offset, bytes, size);
	return offset + size;
}

static uint32_t add_text(struct sheet *sheet, const char *text)
{
	if (!text)
		return 0;
	size_t length = strlen(text);
	uint32_t *offset = dictionary_value(&sheet->offsets, text, length, sizeof(*offset));
	sheet->failed |= !offset;
	if (offset && !*offset)
		*offset = append(sheet, text, length + 1);
	return offset ? *offset : 0;
}

static void end_section(struct sheet *sheet)
{
	append(sheet, NULL, SECTION_ALIGNMENT - sheet->size % SECTION_ALIGNMENT);
}

/* Appends an ended section to @file. */
static struct section place(struct sheet *file, const struct sheet *sheet)
{
	file->failed |= sheet->failed;
	if (file->failed)
		return (struct section){ 0 };
	return (struct section){ append(file, sheet->bytes, sheet->size), (uint32_t)sheet->size,
				 section_checksum(sheet->bytes, sheet->size) };
}

static struct stored_event store_event(struct sheet *own, struct sheet *prose,
				       const struct vendor_event *event)
{
	struct stored_event stored = {
		.flags = event->taken_alone * STORED_TAKEN_ALONE |
			 event->deprecated * STORED_DEPRECATED |
			 event->per_package * STORED_PER_PACKAGE | event->precise * STORED_PRECISE,
		.scale = event->scale,
		.counters = event->counters,
	};
	uint32_t latency = (uint32_t)(event->retire_latency * 2 * STORED_LATENCY_PER_CYCLE + 1) / 2;
	stored.flags |= latency << STORED_LATENCY_SHIFT;
	stored.name = add_text(own, event->name);
	stored.pmu = add_text(own, event->pmu);
	stored.terms = add_text(own, event->terms);
	stored.topic = add_text(own, event->topic);
	stored.errata = add_text(own, event->errata);
	stored.compatible = add_text(own, event->compatible);
	stored.unit = add_text(own, event->unit);
	stored.brief = add_text(prose, event->brief);
	stored.description = add_text(prose, event->description);
	return stored;
}

static struct stored_metric store_metric(struct sheet *own, struct sheet *prose,
					 const struct metric *metric)
{
	struct stored_metric stored = { .level = metric->level,
					.ungrouping = metric->ungrouping,
					.scale = metric->scale };
	stored.name = add_text(own, metric->name);
	stored.pmu = add_text(own, metric->pmu);
	stored.formula = add_text(own, metric->formula);
	stored.threshold = add_text(own, metric->threshold);
	stored.groups = add_text(own, metric->groups);
	stored.sample_events = add_text(own, metric->sample_events);
	stored.unit = add_text(own, metric->unit);
	stored.parent = add_text(own, metric->parent);
	stored.brief = add_text(prose, metric->brief);
	stored.description = add_text(prose, metric->description);
	return stored;
}

static struct section store_table(struct sheet *tables, struct sheet *prose,
				  const struct collected *table)
{
	AUTO(sheet_free) struct sheet own = { 0 };
	size_t at = append(&own, NULL,
			   table->events.count * sizeof(struct stored_event) +
				   table->metrics.count * sizeof(struct stored_metric));
	VEC_EACH(event, &table->events) {
		struct stored_event stored = store_event(&own, prose, event);
		at = fill(&own, at, &stored, sizeof(stored));
	}
	VEC_EACH(metric, &table->metrics) {
		struct stored_metric stored = store_metric(&own, prose, metric);
		at = fill(&own, at, &stored, sizeof(stored));
	}
	end_section(&own);
	return place(tables, &own);
}

/* The sections of its tables are as yet counted from the first of them. */
static void store_index(struct sheet *index, struct sheet *tables, struct sheet *prose,
			const struct collection *collection)
{
	append(index, NULL, sizeof(struct stored_index));
	size_t at = append(index, NULL,
			   collection->tables.count * sizeof(struct stored_table) +
				   collection->rows.count * sizeof(struct stored_row));
	VEC_EACH(table, &collection->tables) {
		struct stored_table stored = { store_table(tables, prose, *table),
					       (uint32_t)(*table)->events.count,
					       (uint32_t)(*table)->metrics.count };
		stored.name = add_text(index, (*table)->name);
		stored.source = add_text(index, (*table)->source);
		stored.chosen_id = add_text(index, (*table)->chosen_id);
		at = fill(index, at, &stored, sizeof(stored));
	}
	VEC_EACH(row, &collection->rows) {
		struct stored_row stored = { add_text(index, row->pattern),
					     (uint32_t)row->table->number };
		at = fill(index, at, &stored, sizeof(stored));
	}
	end_section(index);
}

static void store(struct sheet *file, const struct collection *collection)
{
	AUTO(sheet_free) struct sheet index = { 0 };
	AUTO(sheet_free) struct sheet tables = { 0 };
	AUTO(sheet_free) struct sheet prose = { 0 };
	append(&prose, NULL, 1);
	store_index(&index, &tables, &prose, collection);
	end_section(&prose);

	struct stored_header header = { .version = CATALOG_VERSION };
	memcpy(header.magic, CATALOG_MAGIC, sizeof(header.magic));
	append(file, NULL, sizeof(header) + index.size);
	struct stored_index head = { place(file, &prose), (uint32_t)collection->tables.count,
				     (uint32_t)collection->rows.count };
	uint32_t first_table = append(file, tables.bytes, tables.size);
	file->failed |= index.failed || tables.failed;
	if (file->failed)
		return;
	struct stored_table *stored = (void *)(index.bytes + fill(&index, 0, &head, sizeof(head)));
	for (size_t i = 0; i < head.table_count; i++)
		stored[i].section.offset += first_table;
	header.index = (struct section){ sizeof(header), (uint32_t)index.size,
					 section_checksum(index.bytes, index.size) };
	fill(file, fill(file, 0, &header, sizeof(header)), index.bytes, index.size);
}

struct tally_error *collection_write(const struct collection *collection, const char *path)
{
	AUTO(sheet_free) struct sheet file = { 0 };
	AUTO(output_free) struct output output = { 0 };
	TRY(output_to_file(&output, path, OUTPUT_REPLACE));
	store(&file, collection);
	TRY_ALLOC(!file.failed);
	return output_write(&output, file.bytes, file.size);
}
