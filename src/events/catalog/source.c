#include "events/catalog/source.h"

#include <errno.h>

#include "events/catalog/folders.h"
#include "events/catalog/reader.h"
#include "host/machine/cpu.h"

enum {
	DEEPEST_FOLDER = 6,
	FARTHEST_MAPFILE = 4, /* folders up, as from ICX/metrics/perf/FILE */
};

struct revision {
	uint32_t midr;
	struct collected *table;
};

struct search {
	struct vendor_reader *reader;
	const struct source *source;
	struct collected *loose; /* what is in files that name no CPU */
	VEC(struct revision) revisions;
};

static struct tally_error *read_alone(struct search *search, const char *path)
{
	struct vendor_reader *reader = search->reader;
	AUTO(vendor_json_free) struct vendor_json document = { 0 };
	TRY(vendor_json_load(&document, reader, path));
	if (is_telemetry(&document)) {
		struct revision revision;
		TRY(collection_add_table(reader->collection, reader->names, &revision.table));
		TRY(read_telemetry(&document, revision.table, &revision.midr));
		TRY_ALLOC(VEC_PUSH(reader->arena, &search->revisions, revision));
		return NULL;
	}
	if (!search->loose) {
		const char *name = basename(reader->names.source);
		TRY(collection_add_table(reader->collection, reader->names, &search->loose));
		TRY_ALLOC(search->loose->name = arena_copy_n(reader->arena, name,
							     strcspn(name, ".") ?: strlen(name)));
	}
	bool known;
	return read_document(&document, search->source->core, search->loose, &known);
}

/* The Linux tree's, for what perftally does not run on. */
static bool is_foreign(const char *folder)
{
	return word_is_listed("common nds32 powerpc riscv s390 test", basename(folder));
}

static struct tally_error *search_folder(struct search *search, const char *folder, int depth)
{
	struct vendor_reader *reader = search->reader;
	struct folder_entries listing = { 0 };
	const char *in_linux = arena_printf(reader->arena, "%s/tools/perf/pmu-events/arch", folder);
	TRY_ALLOC(in_linux);
	folder = path_is_folder(in_linux) ? in_linux : folder;
	TRY(vendor_reader_spend(reader, 0));
	TRY(folder_list(reader->arena, folder, &listing));
	if (listing.has_mapfile)
		return read_mapfile(reader, folder, folder);
	VEC_EACH(path, &listing.documents)
		TRY(read_alone(search, *path));
	VEC_EACH(inner, &listing.folders)
		if (depth < DEEPEST_FOLDER && !is_foreign(*inner))
			TRY(search_folder(search, *inner, depth + 1));
	return NULL;
}

/* A part of a checkout is for the CPUs that the checkout's mapfile says. */
static struct tally_error *ask_mapfile_above(struct vendor_reader *reader, const char *path)
{
	char *folder = arena_copy(reader->arena, path), *slash;
	TRY_ALLOC(folder);
	for (int up = 0; up < FARTHEST_MAPFILE && (slash = strrchr(folder, '/')); up++) {
		*slash = '\0';
		const char *mapfile = arena_printf(reader->arena, "%s/" MAPFILE, folder);
		TRY_ALLOC(mapfile);
		if (access(mapfile, F_OK) == 0)
			return read_mapfile(reader, folder,
					    text_equal(mapfile, path) ? folder : path);
	}
	return NULL;
}

static bool has_any(const struct collection *collection)
{
	VEC_EACH(row, &collection->rows)
		if (!collected_is_empty(row->table))
			return true;
	return false;
}

static int by_latest(const void *a, const void *b)
{
	return ORDER_OF(((const struct revision *)b)->midr, ((const struct revision *)a)->midr);
}

/* Each file serves its revision of a core and later ones; the oldest, earlier ones too. */
static struct tally_error *add_revisions(struct search *search)
{
	struct vendor_reader *reader = search->reader;
	const char *chosen = reader->names.chosen_id;
	VEC_SORT(&search->revisions, by_latest);
	VEC_EACH(revision, &search->revisions) {
		uint32_t midr = revision->midr, core = midr & ~MIDR_REVISION;
		bool oldest = true;
		VEC_EACH(other, &search->revisions)
			oldest &= other->midr >= midr || (other->midr & ~MIDR_REVISION) != core;
		const char *pattern =
			arena_copy(reader->arena, cpu_id_of_midr(oldest ? core : midr).text);
		TRY_ALLOC(pattern);
		if (!chosen)
			TRY(collection_add_row(reader->collection, pattern, revision->table));
		else if (search->revisions.count == 1 || cpu_id_matches(pattern, chosen))
			return collection_add_row(reader->collection, chosen, revision->table);
	}
	return NULL;
}

static struct tally_error *add_loose(struct search *search)
{
	struct vendor_reader *reader = search->reader;
	if (!search->loose || collected_is_empty(search->loose))
		return NULL;
	if (has_any(reader->collection)) {
		const char *line = "the files that no mapfile.csv names (import them alone)";
		TRY_ALLOC(VEC_PUSH(reader->arena, &reader->collection->left_out, line));
		return NULL;
	}
	if (reader->names.chosen_id)
		return collection_add_row(reader->collection, reader->names.chosen_id,
					  search->loose);
	return error_advise(error_new(TALLY_ERROR_INVALID, "%s does not say which CPU it is for",
				      search->source->path),
			    "add --cpu-model ID; 'perftally catalog show' gives this machine's");
}

/* Intel's advice still has the suffix that precise events once had. */
static struct tally_error *mend_sample_events(struct arena *arena, const struct collected *table,
					      struct metric *metric)
{
	static const char suffix[] = "_PS";
	AUTO_FREE char *list = strdup(metric->sample_events);
	char *mended = arena_copy(arena, metric->sample_events), *end = mended;
	TRY_ALLOC(list && mended);
	for (char *rest = list, *name; (name = strsep(&rest, "; "));) {
		char *last = strrchr(name, '_');
		if (text_equal(last, suffix) && !collected_event(table, name))
			*last = '\0';
		if (*name)
			end += sprintf(end, "%s%s", end > mended ? ";" : "", name);
	}
	metric->sample_events = end > mended ? mended : NULL;
	return NULL;
}

static struct tally_error *finish(struct collection *collection, struct collected *table)
{
	struct arena *arena = &collection->arena;
	TRY(collected_settle(table));
	TRY(sift_metrics(collection, table));
	TRY(place_in_tree(arena, table));
	VEC_EACH(metric, &table->metrics)
		if (metric->sample_events)
			TRY(mend_sample_events(arena, table, metric));
	struct tally_error *error = metrics_check(table->metrics.items, table->metrics.count);
	return error ? error_reword(error, "%s, %s: %s", table->source, table->name, error->cause)
		     : NULL;
}

static struct tally_error *name_source(struct vendor_reader *reader, const struct source *source)
{
	AUTO_FREE char *path = realpath(source->path, NULL);
	if (!path)
		return error_system(errno, "cannot read %s", source->path);
	TRY_ALLOC(reader->names.source = arena_copy(reader->arena, path));
	struct cpu_id id;
	if (source->cpu_id) {
		TRY(cpu_id_parse(source->cpu_id, &id));
		TRY_ALLOC(reader->names.chosen_id = arena_copy(reader->arena, id.text));
	}
	return NULL;
}

static struct tally_error *found_nothing(const struct source *source,
					 const struct collection *collection)
{
	if (collection->left_out.count)
		return error_new(TALLY_ERROR_INVALID, "all that %s has is left out, as is %s",
				 source->path, collection->left_out.items[0]);
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has no events or metrics%s%s", source->path,
			  source->cpu_id ? " for " : "", source->cpu_id ?: ""),
		"name the Linux tree's tools/perf/pmu-events, intel/perfmon, Arm's telemetry JSON, "
		"or a part of one of them");
}

struct tally_error *source_read(const struct source *source, struct collection *collection)
{
	AUTO(vendor_reader_end) struct vendor_reader own = { 0 };
	struct vendor_reader *reader = &own;
	struct search search = { reader, source };
	TRY(vendor_reader_start(reader, collection));
	TRY(name_source(reader, source));
	const char *path = reader->names.source;
	TRY(ask_mapfile_above(reader, path));
	if (!has_any(collection) && !text_equal(basename(path), MAPFILE)) {
		collection->rows.count = collection->tables.count = collection->missing.count = 0;
		TRY(path_is_folder(path) ? search_folder(&search, path, 0)
					 : read_alone(&search, path));
		TRY(add_revisions(&search));
		TRY(add_loose(&search));
	}
	collection_drop_unused(collection);
	VEC_EACH(table, &collection->tables)
		TRY(finish(collection, *table));
	return has_any(collection) ? NULL : found_nothing(source, collection);
}
