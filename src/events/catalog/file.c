#include "events/catalog/file.h"

#include <errno.h>

static struct tally_error *advise(const struct catalog_file *file, struct tally_error *error)
{
	return error_advise(error, file->imported
					   ? "perftally catalog remove --all, and import again"
					   : "build or install perftally again");
}

static struct tally_error *damaged(const struct catalog_file *file)
{
	return advise(file,
		      error_new(TALLY_ERROR_INVALID, "the catalog %s is damaged", file->path));
}

static bool locate(const struct catalog_file *file, const struct section *section,
		   struct mapping *bytes)
{
	if (!section->size || (section->offset | section->size) % SECTION_ALIGNMENT ||
	    (uint64_t)section->offset + section->size > file->mapping.size)
		return false;
	*bytes = (struct mapping){ file->mapping.bytes + section->offset, section->size };
	return true;
}

static bool verify(const struct catalog_file *file, const struct section *section,
		   struct mapping *bytes)
{
	return locate(file, section, bytes) && !bytes->bytes[bytes->size - 1] &&
	       section_checksum(bytes->bytes, bytes->size) == section->checksum;
}

static bool read_index(struct catalog_file *file, const struct section *section)
{
	if (!verify(file, section, &file->index) || file->index.size < sizeof(struct stored_index))
		return false;
	const struct stored_index *index = (const void *)file->index.bytes;
	if (sizeof(*index) + (uint64_t)index->table_count * sizeof(*file->tables) +
		    (uint64_t)index->row_count * sizeof(*file->rows) >
	    file->index.size)
		return false;
	file->table_count = index->table_count;
	file->row_count = index->row_count;
	file->tables = (const void *)(index + 1);
	file->rows = (const void *)(file->tables + file->table_count);
	for (size_t i = 0; i < file->row_count; i++)
		if (file->rows[i].table >= file->table_count)
			return false;
	/* A file that was cut short is refused whichever CPU is asked for. */
	struct mapping last;
	return locate(file, &index->prose, &file->prose) &&
	       (!file->table_count ||
		locate(file, &file->tables[file->table_count - 1].section, &last));
}

struct tally_error *file_open(struct catalog_file *file)
{
	if (!host_map(file->path, &file->mapping)) {
		/* After su or sudo, HOME may be a folder that this user cannot enter. */
		bool absent = errno == ENOENT || errno == ENOTDIR ||
			      (errno == EACCES && file->imported && access(file->path, F_OK));
		if (absent)
			return NULL;
		return errno == EINVAL
			       ? error_new(TALLY_ERROR_INVALID, "the catalog %s is not a file",
					   file->path)
			       : error_system(errno, "cannot read the catalog %s", file->path);
	}
	const struct stored_header *header = (const void *)file->mapping.bytes;
	if (file->mapping.size < sizeof(*header) ||
	    memcmp(header->magic, CATALOG_MAGIC, sizeof(header->magic)) != 0)
		return advise(file,
			      error_new(TALLY_ERROR_INVALID,
					"the catalog %s is damaged, or is no catalog", file->path));
	if (header->version != CATALOG_VERSION)
		return advise(file,
			      error_new(TALLY_ERROR_INVALID,
					"the catalog %s is damaged or from a newer perftally: "
					"its format is %u, not %d",
					file->path, header->version, CATALOG_VERSION));
	return read_index(file, &header->index) ? NULL : damaged(file);
}

void file_close(struct catalog_file *file)
{
	host_unmap(&file->mapping);
}

static const char *text_in(const struct mapping *section, uint32_t text)
{
	return text && text < section->size ? section->bytes + text : NULL;
}

const char *file_text(const struct catalog_file *file, uint32_t text)
{
	return text_in(&file->index, text) ?: "";
}

struct tally_error *file_table(const struct catalog_file *file, size_t index,
			       struct file_table *table)
{
	const struct stored_table *stored = &file->tables[index];
	*table = (struct file_table){ file, { 0 }, stored->event_count, stored->metric_count };
	uint64_t records = (uint64_t)stored->event_count * sizeof(struct stored_event) +
			   (uint64_t)stored->metric_count * sizeof(struct stored_metric);
	/* The prose is not verified; a text in it ends, at the latest, where this table does. */
	if (!verify(file, &stored->section, &table->section) || records > table->section.size ||
	    table->section.bytes < file->prose.bytes + file->prose.size)
		return damaged(file);
	return NULL;
}

struct tally_error *file_check_prose(const struct catalog_file *file)
{
	struct mapping prose;
	const struct stored_index *index = (const void *)file->index.bytes;
	return verify(file, &index->prose, &prose) ? NULL : damaged(file);
}

static const struct stored_event *events_of(const struct file_table *table)
{
	return (const void *)table->section.bytes;
}

const char *table_event_name(const struct file_table *table, size_t index)
{
	return text_in(&table->section, events_of(table)[index].name) ?: "";
}

struct vendor_event table_event(const struct file_table *table, size_t index)
{
	const struct stored_event *event = &events_of(table)[index];
	const struct mapping *own = &table->section, *prose = &table->file->prose;
	return (struct vendor_event){
		.name = table_event_name(table, index),
		.pmu = text_in(own, event->pmu),
		/* Not empty, which would be the event with code 0. */
		.terms = text_in(own, event->terms) ?: "damaged_catalog",
		.brief = text_in(prose, event->brief),
		.description = text_in(prose, event->description),
		.topic = text_in(own, event->topic),
		.errata = text_in(own, event->errata),
		.compatible = text_in(own, event->compatible),
		.unit = text_in(own, event->unit),
		.scale = event->scale,
		.counters = event->counters,
		.taken_alone = event->flags & STORED_TAKEN_ALONE,
		.deprecated = event->flags & STORED_DEPRECATED,
		.per_package = event->flags & STORED_PER_PACKAGE,
		.precise = event->flags & STORED_PRECISE,
		.retire_latency =
			(double)(event->flags >> STORED_LATENCY_SHIFT) / STORED_LATENCY_PER_CYCLE,
	};
}

struct metric table_metric(const struct file_table *table, size_t index)
{
	const struct stored_metric *metrics = (const void *)(events_of(table) + table->event_count),
				   *metric = &metrics[index];
	const struct mapping *own = &table->section, *prose = &table->file->prose;
	return (struct metric){
		.name = text_in(own, metric->name) ?: "",
		.pmu = text_in(own, metric->pmu),
		.formula = text_in(own, metric->formula) ?: "",
		.threshold = text_in(own, metric->threshold),
		.groups = text_in(own, metric->groups),
		.brief = text_in(prose, metric->brief),
		.description = text_in(prose, metric->description),
		.sample_events = text_in(own, metric->sample_events),
		.unit = text_in(own, metric->unit) ?: "",
		.scale = metric->scale,
		.level = metric->level,
		.parent = text_in(own, metric->parent),
		.ungrouping = metric->ungrouping <= UNGROUP_WITH_SMT
				      ? (enum ungrouping)metric->ungrouping
				      : UNGROUP_ALWAYS,
	};
}
