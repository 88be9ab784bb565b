#include "events/catalog/catalog.h"

#include <errno.h>

#include "base/text.h"
#include "events/catalog/file.h"
#include "events/catalog/overlay.h"
#include "host/machine/cpu.h"
#include "host/storage/claims.h"
#include "installation.h"

#define FILE_NAME "perftally.catalog"

struct tally_error *catalog_imports_path(struct arena *arena, const char **path)
{
	errno = 0;
	*path = host_user_path(arena, "XDG_DATA_HOME", ".local/share", "imported.catalog");
	TRY_ALLOC(*path || errno != ENOMEM);
	return NULL;
}

struct tally_error *catalog_built_paths(struct arena *arena, string_vec *paths)
{
	const char *named = secure_getenv(CATALOG_VARIABLE), *path;
	if (named) {
		TRY_ALLOC(!*named || VEC_PUSH(arena, paths, named));
		return NULL;
	}
	const char *folder = host_program_folder(arena);
	if (folder) {
		TRY_ALLOC((path = arena_printf(arena, "%s/" FILE_NAME, folder)) &&
			  VEC_PUSH(arena, paths, path));
		TRY_ALLOC((path = arena_printf(arena, "%s/" DATA_FROM_PROGRAMS "/" FILE_NAME,
					       folder)) &&
			  VEC_PUSH(arena, paths, path));
	}
	TRY_ALLOC(VEC_PUSH(arena, paths, DATA_FOLDER "/" FILE_NAME));
	return NULL;
}

static struct tally_error *add_file(struct catalog *catalog, const char *path, bool imported)
{
	AUTO(file_close) struct catalog_file file = { path, imported };
	TRY(file_open(&file));
	if (!file.mapping.size)
		return NULL;
	claim_input(path);
	struct catalog_file *kept;
	TRY_ALLOC(ARENA_NEW(&catalog->arena, kept, 1) &&
		  VEC_PUSH(&catalog->arena, &catalog->files, kept));
	*kept = file;
	file.mapping.size = 0;
	return NULL;
}

struct tally_error *catalog_open_with(struct catalog *catalog, const char *imports)
{
	string_vec built = { 0 };
	if (imports)
		TRY(add_file(catalog, imports, true));
	TRY(catalog_built_paths(&catalog->arena, &built));
	size_t before = catalog->files.count;
	for (size_t i = 0; i < built.count && catalog->files.count == before; i++)
		TRY(add_file(catalog, built.items[i], false));
	return NULL;
}

struct tally_error *catalog_open(struct catalog *catalog)
{
	const char *imports;
	TRY(catalog_imports_path(&catalog->arena, &imports));
	return catalog_open_with(catalog, imports);
}

void catalog_close(struct catalog *catalog)
{
	VEC_EACH(file, &catalog->files)
		file_close(*file);
	arena_free(&catalog->arena);
	*catalog = (struct catalog){ 0 };
}

bool catalog_is_built(const struct catalog *catalog)
{
	return catalog->files.count && !(*VEC_LAST(&catalog->files))->imported;
}

/* Such a row stands for what was not imported, and keeps its CPUs from a wider pattern below. */
static bool is_empty(const struct catalog_file *file, const struct stored_row *row)
{
	return !file->tables[row->table].event_count && !file->tables[row->table].metric_count;
}

static struct tally_error *model_of_row(struct arena *arena, const struct catalog_file *file,
					const struct stored_row *row, struct catalog_model *model)
{
	const struct stored_table *stored = &file->tables[row->table];
	struct contents *contents;
	TRY_ALLOC(ARENA_NEW(arena, contents, 1));
	TRY(file_table(file, row->table, &contents->table));
	*model = (struct catalog_model){
		file_text(file, stored->name),
		file_text(file, row->pattern),
		file->path,
		stored->event_count,
		stored->metric_count,
		contents,
		file_text(file, stored->source),
		file->imported,
	};
	return NULL;
}

typedef VEC(struct catalog_model) layer_vec;

/*
 * The Linux tree gives the rest of each of AMD's families to the newest Zen that it knows of. Those
 * models may as well be of an older generation or a newer one, whose codes mean other things.
 */
static bool row_matches(const struct catalog_file *file, const struct stored_row *row,
			const char *id)
{
	const struct stored_table *table = &file->tables[row->table];
	const char *pattern = file_text(file, row->pattern),
		   *number = text_after(file_text(file, table->name), "amdzen");
	uint64_t of_table;
	if (table->chosen_id || !number || !text_to_u64(number, 10, &of_table))
		return cpu_id_matches(pattern, id);
	struct cpu_model cpu = cpu_id_to_model(id);
	unsigned generation = cpu_zen_generation(&cpu);
	if (generation)
		return generation == of_table;
	return cpu_id_matches(pattern, id) && !strstr(pattern, "-[[:xdigit:]]+");
}

static struct tally_error *match_in(struct arena *arena, const struct catalog_file *file,
				    const char *id, layer_vec *layers)
{
	const struct stored_table *decided = NULL;
	for (size_t i = 0; i < file->row_count; i++) {
		const struct stored_row *row = &file->rows[i];
		const struct stored_table *table = &file->tables[row->table];
		if ((decided && decided->source == table->source &&
		     decided->chosen_id == table->chosen_id) ||
		    !row_matches(file, row, id))
			continue;
		decided = table;
		if (is_empty(file, row))
			continue;
		TRY_ALLOC(VEC_PUSH(arena, layers, (struct catalog_model){ 0 }));
		TRY(model_of_row(arena, file, row, VEC_LAST(layers)));
	}
	return NULL;
}

/* Skylake and Cascade Lake servers, for one, differ only in their steppings. */
static struct tally_error *check_stepping(const struct catalog *catalog, const struct cpu_id *id)
{
	size_t length = strlen(id->text);
	VEC_EACH(file, &catalog->files) {
		for (size_t i = 0; i < (*file)->row_count && !cpu_id_has_stepping(id->text); i++) {
			const struct stored_row *row = &(*file)->rows[i];
			const char *pattern = file_text(*file, row->pattern);
			if (text_after(pattern, id->text) && pattern[length] == '-' &&
			    !is_empty(*file, row))
				return error_advise(
					error_new(TALLY_ERROR_INVALID,
						  "what %s is depends on its stepping", id->text),
					"add the stepping that /proc/cpuinfo shows, in "
					"hexadecimal: "
					"%s is %s",
					pattern,
					file_text(*file, (*file)->tables[row->table].name));
		}
	}
	return NULL;
}

struct tally_error *catalog_match(struct catalog *catalog, const char *id,
				  const struct catalog_model **model)
{
	struct cpu_id plain;
	layer_vec layers = { 0 };
	*model = text_equal(id, catalog->last_id) ? catalog->last_model : NULL;
	if (*model || !*id)
		return NULL;
	TRY(cpu_id_parse(id, &plain));
	VEC_EACH(file, &catalog->files)
		TRY(match_in(&catalog->arena, *file, plain.text, &layers));
	if (!layers.count)
		return check_stepping(catalog, &plain);
	*model = layers.items;
	if (layers.count > 1)
		TRY(overlay_models(&catalog->arena, layers.items, layers.count, model));
	catalog->last_model = *model;
	TRY_ALLOC(catalog->last_id = arena_copy(&catalog->arena, id));
	return NULL;
}

struct tally_error *catalog_models(struct catalog *catalog, model_vec *models)
{
	VEC_EACH(file, &catalog->files) {
		for (size_t i = 0; i < (*file)->row_count; i++) {
			struct catalog_model *model;
			if (is_empty(*file, &(*file)->rows[i]))
				continue;
			TRY_ALLOC(ARENA_NEW(&catalog->arena, model, 1));
			TRY(model_of_row(&catalog->arena, *file, &(*file)->rows[i], model));
			TRY_ALLOC(VEC_PUSH(&catalog->arena, models, model));
		}
	}
	return NULL;
}

struct tally_error *catalog_check_descriptions(const struct catalog *catalog)
{
	VEC_EACH(file, &catalog->files)
		TRY(file_check_prose(*file));
	return NULL;
}

struct vendor_event model_event(const struct catalog_model *model, size_t index)
{
	struct entry entry = model_entry(model, ENTRY_EVENT, index);
	return table_event(entry.table, entry.index);
}

struct metric model_metric(const struct catalog_model *model, size_t index)
{
	struct entry entry = model_entry(model, ENTRY_METRIC, index);
	return table_metric(entry.table, entry.index);
}

static int compare_event(const struct catalog_model *model, size_t index, const char *name)
{
	struct entry entry = model_entry(model, ENTRY_EVENT, index);
	return strcasecmp(table_event_name(entry.table, entry.index), name);
}

size_t model_find_event(const struct catalog_model *model, const char *name, size_t *first)
{
	size_t low = 0, high = model->event_count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (compare_event(model, middle, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	*first = low;
	while (high < model->event_count && compare_event(model, high, name) == 0)
		high++;
	return high - low;
}
