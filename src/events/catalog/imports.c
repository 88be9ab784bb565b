#include "events/catalog/imports.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>

#include "base/text.h"
#include "events/catalog/file.h"
#include "events/catalog/fit.h"
#include "events/catalog/places.h"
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
