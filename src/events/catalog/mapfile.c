/* A mapfile.csv of the Linux tree or intel/perfmon says what a folder has for which CPU. */
#include <errno.h>

#include "events/catalog/folders.h"
#include "events/catalog/reader.h"
#include "host/machine/cpu.h"

enum {
	PATTERN,
	PATH = 2,
	TYPE,
	ROLE = 6,
	FIELDS,
};

struct part {
	const char *path; /* a folder in the Linux tree, a file in intel/perfmon */
	const char *core;
};

/* All the lines that have one pattern. */
struct kind {
	const char *pattern;
	VEC(struct part) parts;
	struct collected *table;
};

struct mapfile {
	struct vendor_reader *reader;
	const char *folder, *path, *scope;
	VEC(struct kind) kinds;
	struct collected devices; /* the Arm systems' own PMUs, which any CPU may be beside */
	bool devices_read;
};

static struct tally_error *add_part(struct mapfile *map, char *const *fields, size_t line)
{
	struct arena *arena = map->reader->arena;
	const char *role = fields[ROLE] ?: "";
	struct part part = {
		arena_printf(arena, "%s/%s", map->folder, fields[PATH] + strspn(fields[PATH], "/")),
		text_equal_any_case(role, "Core")	     ? "cpu_core"
		: text_equal_any_case(role, "Atom")	     ? "cpu_atom"
		: text_equal_any_case(role, "LowPower_Atom") ? "cpu_lowpower"
							     : NULL,
	};
	if (*role && !part.core)
		return error_new(TALLY_ERROR_INVALID, "%s:%zu: unknown kind of core '%.40s'",
				 map->path, line, role);
	struct kind *kind = NULL;
	VEC_EACH(other, &map->kinds)
		kind = text_equal(other->pattern, fields[PATTERN]) ? other : kind;
	if (!kind) {
		TRY_ALLOC(VEC_PUSH(arena, &map->kinds, (struct kind){ 0 }));
		kind = VEC_LAST(&map->kinds);
		TRY_ALLOC(kind->pattern = arena_copy(arena, fields[PATTERN]));
	}
	TRY_ALLOC(part.path && VEC_PUSH(arena, &kind->parts, part));
	return NULL;
}

static struct tally_error *read_line(struct mapfile *map, char *text, size_t line)
{
	char *fields[FIELDS];
	uint32_t midr;
	for (size_t i = 0; i < FIELDS; i++)
		fields[i] = strsep(&text, ",");
	if (!fields[TYPE] || !*fields[PATH] || strstr(fields[PATH], ".."))
		return error_new(
			TALLY_ERROR_INVALID,
			"%s:%zu: expected a pattern, a version, a path below it and a type",
			map->path, line);
	if (text_after(fields[PATTERN], "0x") ? !cpu_id_to_midr(fields[PATTERN], &midr)
					      : !cpu_pattern_is_valid(fields[PATTERN]))
		return error_new(TALLY_ERROR_INVALID,
				 "%s:%zu: '%.80s' is neither a MIDR nor a pattern for x86 CPUs",
				 map->path, line, fields[PATTERN]);
	/* These have the bits that events are made of, and no events. */
	if (text_equal(fields[TYPE], "fp_arith_inst") || text_equal(fields[TYPE], "offcore"))
		return NULL;
	return add_part(map, fields, line);
}

static struct tally_error *read_lines(struct mapfile *map)
{
	AUTO_FREE char *text = NULL;
	size_t length, number = 0, rows = 0;
	TRY(vendor_reader_load(map->reader, map->path, &text, &length));
	if (strlen(text) != length)
		return error_new(TALLY_ERROR_INVALID, "%s is not text", map->path);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		number++;
		line[strcspn(line, "\r")] = '\0';
		if (!line[strspn(line, " \t,")] || *line == '#' || text_after(line, "Family-model"))
			continue;
		if (++rows > MOST_ROWS)
			return error_new(TALLY_ERROR_LIMIT, "%s has more than %d rows", map->path,
					 MOST_ROWS);
		TRY(read_line(map, line, number));
	}
	return NULL;
}

static struct tally_error *read_file(struct mapfile *map, const char *path, const char *core,
				     struct collected *table)
{
	AUTO(vendor_json_free) struct vendor_json document = { 0 };
	bool known;
	if (!path_is_within(path, map->scope))
		return NULL;
	TRY(vendor_json_load(&document, map->reader, path));
	TRY(read_document(&document, core, table, &known));
	if (!known && !strstr(basename(path), "metricgroups.json"))
		return error_new(TALLY_ERROR_INVALID, "%s has neither events nor metrics", path);
	return NULL;
}

static struct tally_error *read_folder(struct mapfile *map, const char *folder,
				       struct collected *table)
{
	struct folder_entries listing = { 0 };
	TRY(folder_list(map->reader->arena, folder, &listing));
	VEC_EACH(path, &listing.documents)
		TRY(read_file(map, *path, NULL, table));
	return NULL;
}

/* Beside x_metrics.json, intel/perfmon may have perf/x_metrics_perf.json, in perf's language. */
static struct tally_error *read_perf_form(struct mapfile *map, const struct part *part,
					  struct collected *table)
{
	const char *name = basename(part->path);
	const char *path = arena_printf(map->reader->arena, "%.*sperf/%.*s_perf.json",
					(int)(name - part->path), part->path,
					(int)(strrchr(name, '.') - name), name);
	TRY_ALLOC(path);
	return access(path, F_OK) ? NULL : read_file(map, path, part->core, table);
}

static struct tally_error *read_part(struct mapfile *map, const struct part *part,
				     struct collected *table)
{
	struct vendor_reader *reader = map->reader;
	bool document = path_is_document(part->path);
	if (access(part->path, F_OK) && errno == ENOENT)
		TRY_ALLOC(!path_is_within(part->path, map->scope) ||
			  VEC_PUSH(reader->arena, &reader->collection->missing, part->path));
	else if (document)
		TRY(read_file(map, part->path, part->core, table));
	else
		TRY(read_folder(map, part->path, table));
	return document ? read_perf_form(map, part, table) : NULL;
}

/* They are in VENDOR/SYSTEM/sys. */
static struct tally_error *read_devices(struct mapfile *map, const char *folder, int depth)
{
	struct folder_entries listing = { 0 };
	if (depth == 3)
		return text_equal(basename(folder), "sys") ? read_folder(map, folder, &map->devices)
							   : NULL;
	TRY(folder_list(map->reader->arena, folder, &listing));
	VEC_EACH(inner, &listing.folders)
		TRY(read_devices(map, *inner, depth + 1));
	return NULL;
}

static struct tally_error *add_devices(struct mapfile *map, struct collected *table)
{
	struct arena *arena = map->reader->arena;
	if (!map->devices_read)
		TRY(read_devices(map, map->folder, 0));
	map->devices_read = true;
	TRY(vendor_reader_spend(map->reader,
				(map->devices.events.count + map->devices.metrics.count) *
					sizeof(struct vendor_event)));
	TRY_ALLOC(VEC_APPEND(arena, &table->events, &map->devices.events) &&
		  VEC_APPEND(arena, &table->metrics, &map->devices.metrics));
	return NULL;
}

static bool have_same_parts(const struct kind *a, const struct kind *b)
{
	bool same = a->parts.count == b->parts.count;
	for (size_t i = 0; same && i < a->parts.count; i++)
		same = text_equal(a->parts.items[i].path, b->parts.items[i].path) &&
		       a->parts.items[i].core == b->parts.items[i].core;
	return same;
}

static struct tally_error *read_kind(struct mapfile *map, struct kind *kind)
{
	struct vendor_reader *reader = map->reader;
	for (const struct kind *other = map->kinds.items; other < kind; other++)
		if (other->table && have_same_parts(other, kind)) {
			kind->table = other->table;
			return NULL;
		}
	const char *name = basename(kind->parts.items[0].path);
	uint32_t midr;
	TRY(collection_add_table(reader->collection, reader->names, &kind->table));
	TRY_ALLOC(kind->table->name = arena_copy_n(
			  reader->arena, name, strcspn(name, path_is_document(name) ? "_." : "")));
	VEC_EACH(part, &kind->parts)
		TRY(read_part(map, part, kind->table));
	if (cpu_id_to_midr(kind->pattern, &midr) && !collected_is_empty(kind->table))
		TRY(add_devices(map, kind->table));
	return NULL;
}

struct tally_error *read_mapfile(struct vendor_reader *reader, const char *folder,
				 const char *scope)
{
	struct mapfile map = { reader, folder, arena_printf(reader->arena, "%s/" MAPFILE, folder),
			       scope };
	const char *chosen = reader->names.chosen_id;
	TRY_ALLOC(map.path);
	TRY(read_lines(&map));
	vendor_reader_end(reader);
	reader->standards_folder = folder;
	VEC_EACH(kind, &map.kinds) {
		if (chosen && !cpu_id_matches(kind->pattern, chosen))
			continue;
		TRY(read_kind(&map, kind));
		bool empty = collected_is_empty(kind->table);
		if (chosen)
			return empty ? NULL
				     : collection_add_row(reader->collection, chosen, kind->table);
		/* Only the Linux tree has patterns that overlap. */
		if (!empty || !path_is_document(kind->parts.items[0].path))
			TRY(collection_add_row(reader->collection, kind->pattern, kind->table));
	}
	return NULL;
}
