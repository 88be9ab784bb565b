#include "events/catalog/imports.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>

#include "base/text.h"
#include "events/catalog/file.h"
#include "host/machine/cpu.h"
#include "host/storage/place.h"

/* The file of imports, locked. */
struct change {
	struct collection collection; /* that is to replace it */
	struct catalog_file file;
	int lock;
};

static void change_end(struct change *change)
{
	file_close(&change->file);
	collection_free(&change->collection);
	release_descriptor(&change->lock);
}

static struct tally_error *change_lock(struct change *change)
{
	struct arena *arena = &change->collection.arena;
	change->file.imported = true;
	TRY(catalog_imports_path(arena, &change->file.path));
	if (!change->file.path)
		return error_advise(
			error_new(TALLY_ERROR_INVALID, "there is no folder for imports"),
			"set HOME or XDG_DATA_HOME to an absolute path");
	char *folder = arena_copy(arena, change->file.path);
	TRY_ALLOC(folder);
	change->lock = host_lock_folder(dirname(folder));
	if (change->lock < 0)
		return place_explain(error_system(errno, "cannot keep imports in %s", folder));
	return NULL;
}

/* Of a file in the locked folder. */
static const char *name_of(const char *path)
{
	return strrchr(path, '/') + 1;
}

static struct tally_error *fill(struct arena *arena, const struct file_table *stored,
				struct collected *table)
{
	for (size_t i = 0; i < stored->event_count; i++)
		TRY_ALLOC(VEC_PUSH(arena, &table->events, table_event(stored, i)));
	for (size_t i = 0; i < stored->metric_count; i++)
		TRY_ALLOC(VEC_PUSH(arena, &table->metrics, table_metric(stored, i)));
	return NULL;
}

/* Appends the file's tables and rows, but for those from the same source as @replacing. */
static struct tally_error *change_read(struct change *change, const struct collected *replacing)
{
	struct catalog_file *file = &change->file;
	struct collection *collection = &change->collection;
	struct collected **tables;
	TRY(file_open(file));
	if (file->mapping.size)
		TRY(file_check_prose(file));
	TRY_ALLOC(ARENA_NEW(&collection->arena, tables, file->table_count));
	for (size_t i = 0; i < file->row_count; i++) {
		size_t number = file->rows[i].table;
		const struct stored_table *stored = &file->tables[number];
		struct collected names = { file_text(file, stored->name),
					   file_text(file, stored->source),
					   stored->chosen_id ? file_text(file, stored->chosen_id)
							     : NULL };
		if (replacing && text_equal(names.source, replacing->source) &&
		    text_equal(names.chosen_id, replacing->chosen_id))
			continue;
		if (!tables[number]) {
			struct file_table contents;
			TRY(file_table(file, number, &contents));
			TRY(collection_add_table(collection, names, &tables[number]));
			TRY(fill(&collection->arena, &contents, tables[number]));
		}
		TRY(collection_add_row(collection, file_text(file, file->rows[i].pattern),
				       tables[number]));
	}
	return NULL;
}

/* One CPU that @pattern is for, if its vendor and family are spelt out. */
static bool find_example(const char *pattern, struct cpu_id *id)
{
	uint32_t midr;
	if (cpu_id_to_midr(pattern, &midr)) {
		*id = cpu_id_of_midr(midr);
		return true;
	}
	const char *family = strchr(pattern, '-'), *model = family ? strchr(family + 1, '-') : NULL;
	char start[sizeof(id->text) / 2];
	snprintf(start, sizeof(start), "%.*s", model ? (int)(model - pattern) : 0, pattern);
	if (!model || strpbrk(start, "([|.*+?"))
		return false;
	bool by_stepping = strchr(model + 1, '-') && !strchr(model, '(');
	for (unsigned number = 0; number <= 0xfff; number += by_stepping ? 1 : 0x10) {
		snprintf(id->text, sizeof(id->text), "%s-%X-%X", start, number >> 4, number & 0xf);
		if (cpu_id_matches(pattern, id->text))
			return true;
	}
	return false;
}

static bool is_hybrid(const struct catalog_model *model)
{
	for (size_t i = 0; i < model->event_count; i++)
		if (text_after(model_event(model, i).pmu ?: "", "cpu_"))
			return true;
	return false;
}

static bool is_for_any_core(const struct collected *table)
{
	bool any = false;
	VEC_EACH(event, &table->events)
		any |= !event->pmu;
	VEC_EACH(metric, &table->metrics)
		any |= metric->level && !metric->pmu;
	return any;
}

static struct tally_error *check_model(const struct collected *table,
				       const struct catalog_model *model, const char *id)
{
	/* One code is two different events on the two kinds. */
	if (table->chosen_id && is_for_any_core(table) && is_hybrid(model))
		return error_advise(
			error_new(
				TALLY_ERROR_INVALID,
				"%s has several kinds of core, and %s does not say which it is for",
				table->chosen_id, table->source),
			"add --pmu cpu_core or --pmu cpu_atom");
	if (!table->metrics.count || !model->layer_count)
		return NULL;
	AUTO_FREE struct metric *metrics = calloc(model->metric_count, sizeof(*metrics));
	TRY_ALLOC(metrics);
	for (size_t i = 0; i < model->metric_count; i++)
		metrics[i] = model_metric(model, i);
	struct tally_error *error = metrics_check(metrics, model->metric_count);
	return error ? error_reword(error, "%s, with what the catalog has for %s: %s",
				    table->source, id, error->cause)
		     : NULL;
}

/* Whether @added, which is first in the file @imports, is sound with what it lies over. */
static struct tally_error *check_fit(const struct collection *added, const char *imports)
{
	VEC_EACH(table, &added->tables) {
		const struct collected_row *row = added->rows.items;
		while (row->table != *table)
			row++;
		struct cpu_id id;
		const struct catalog_model *model;
		if (collected_is_empty(*table) || !find_example(row->pattern, &id))
			continue;
		AUTO(catalog_close) struct catalog catalog = { 0 };
		TRY(catalog_open_with(&catalog, imports));
		TRY(catalog_match(&catalog, id.text, &model));
		if (model)
			TRY(check_model(*table, model, id.text));
	}
	return NULL;
}

struct tally_error *imports_add(struct collection *added, const char **path)
{
	AUTO(change_end) struct change change = { .lock = -1 };
	struct collection *all = &change.collection;
	struct collected *copy;
	TRY(change_lock(&change));
	VEC_EACH(table, &added->tables)
		TRY(collection_add_table(all, **table, &copy));
	VEC_EACH(row, &added->rows)
		TRY(collection_add_row(all, row->pattern, all->tables.items[row->table->number]));
	TRY(change_read(&change, added->tables.items[0]));
	const char *draft = arena_printf(&all->arena, "%s.new", change.file.path);
	TRY_ALLOC(draft && (*path = arena_copy(&added->arena, change.file.path)));
	TRY(collection_write(all, draft));
	struct tally_error *error = check_fit(added, draft);
	if (!error && renameat(change.lock, name_of(draft), change.lock, name_of(*path)))
		error = error_system(errno, "cannot replace %s", *path);
	if (error)
		unlinkat(change.lock, name_of(draft), 0);
	return error;
}

/* Empty tables stay only while their source has others. */
static void drop_empty_sources(struct collection *collection)
{
	size_t kept = 0;
	VEC_EACH(row, &collection->rows) {
		bool wanted = false;
		VEC_EACH(table, &collection->tables)
			wanted |= !collected_is_empty(*table) &&
				  (*table)->source == row->table->source &&
				  (*table)->chosen_id == row->table->chosen_id;
		if (wanted)
			collection->rows.items[kept++] = *row;
	}
	collection->rows.count = kept;
	collection_drop_unused(collection);
}

static struct tally_error *delete_file(const struct change *change, bool *was_there)
{
	const char *path = change->file.path;
	*was_there = unlinkat(change->lock, name_of(path), 0) == 0;
	return *was_there || errno == ENOENT ? NULL : error_system(errno, "cannot remove %s", path);
}

struct tally_error *imports_remove(struct arena *arena, const char *what, string_vec *removed)
{
	AUTO(change_end) struct change change = { .lock = -1 };
	AUTO_FREE char *path = realpath(what, NULL);
	TRY(change_lock(&change));
	TRY(change_read(&change, NULL));
	VEC_EACH(each, &change.collection.tables) {
		struct collected *table = *each;
		if (collected_is_empty(table) || (!text_equal_any_case(table->name, what) &&
						  !text_equal(table->source, path ?: what)))
			continue;
		const char *name = arena_copy(arena, table->name);
		TRY_ALLOC(name && VEC_PUSH(arena, removed, name));
		table->events.count = table->metrics.count = 0;
	}
	if (!removed->count)
		return error_advise(error_new(TALLY_ERROR_INVALID,
					      "no imported model or source is called '%.200s'",
					      what),
				    "'perftally catalog list' shows them");
	drop_empty_sources(&change.collection);
	bool was_there;
	return change.collection.rows.count ? collection_write(&change.collection, change.file.path)
					    : delete_file(&change, &was_there);
}

struct tally_error *imports_remove_all(bool *had_any)
{
	AUTO(change_end) struct change change = { .lock = -1 };
	TRY(change_lock(&change));
	return delete_file(&change, had_any);
}
