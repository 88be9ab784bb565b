#include "sample/record/hits.h"

#include <inttypes.h>
#include <limits.h>

#include "binary/symbols/binary.h"
#include "binary/symbols/build_id.h"
#include "host/maps.h"

enum {
	PAGE_BITS = 12,
	ROUTE_MAX = PATH_MAX + 64,
};

/* A path can stand for several in turn. */
struct binary_key {
	uint64_t inode;
	struct build_id id;
	char path[PATH_MAX];
};

struct seen_binary {
	struct recorded_file file;
	uint64_t inode;
	struct hit_map first_map;
	bool looked_up, hit;
};

void hits_free(struct hits *hits)
{
	dictionary_free(&hits->binaries);
	lookup_free(&hits->pages);
	lookup_free(&hits->processes);
	arena_free(&hits->arena);
}

void hits_add_address(struct hits *hits, uint64_t address)
{
	hits->out_of_memory |=
		!lookup_number(&hits->pages, address >> PAGE_BITS, 0, &(uint32_t){ 0 });
}

void hits_add_process(struct hits *hits, int32_t pid)
{
	hits->out_of_memory |= !lookup_number(&hits->processes, (uint64_t)pid, 0, &(uint32_t){ 0 });
}

/* The ways to a file: by its name, in its process's container, and to a deleted one. */
static bool find_route(const struct seen_binary *binary, int number, char route[ROUTE_MAX])
{
	const struct hit_map *map = &binary->first_map;
	if (number == 0)
		snprintf(route, ROUTE_MAX, "%s", binary->file.path);
	else if (number == 1)
		snprintf(route, ROUTE_MAX, "/proc/%d/root%s", map->pid, binary->file.path);
	else
		snprintf(route, ROUTE_MAX, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid,
			 map->start, map->start + map->length);
	return number <= 2;
}

static void look_up(struct seen_binary *binary)
{
	struct recorded_file *file = &binary->file;
	if (file->id.size || binary->looked_up)
		return;
	binary->looked_up = true;
	char route[ROUTE_MAX];
	if (file->kernel) {
		snprintf(route, sizeof(route), "%.*s", (int)strlen(file->path) - 2, file->path + 1);
		file->id = binary_kernel_module_build_id(route);
	} else if (text_equal(file->path, "[vdso]") && binary->first_map.start > UINT32_MAX) {
		file->id = binary_build_id(file->path);
	}
	for (int i = 0; binary->inode && !file->id.size && find_route(binary, i, route); i++)
		if (host_is_file(route, binary->inode))
			file->id = binary_build_id(route);
}

static struct seen_binary *find_binary(struct hits *hits, const struct change *map)
{
	struct binary_key key;
	memset(&key, 0, offsetof(struct binary_key, path));
	key.inode = map->number.inode;
	key.id = map->id;
	size_t length = strnlen(map->name, sizeof(key.path) - 1),
	       size = offsetof(struct binary_key, path) + length;
	memcpy(key.path, map->name, length);

	struct seen_binary *binary = dictionary_value(&hits->binaries, &key, size, sizeof(*binary));
	if (!binary || binary->file.path)
		return binary;
	*binary = (struct seen_binary){ { arena_copy_n(&hits->arena, key.path, length), map->id,
					  map->kernel },
					key.inode,
					{ map->start, map->length, map->pid } };
	return binary->file.path ? binary : NULL;
}

struct build_id hits_add_map(struct hits *hits, const struct change *map, bool urgent)
{
	struct seen_binary *binary = find_binary(hits, map);
	if (!binary || !VEC_PUSH(&hits->arena, &hits->maps,
				 (struct hit_map){ map->start, map->length, map->pid, binary })) {
		hits->out_of_memory = true;
		return map->id;
	}
	if (urgent)
		look_up(binary);
	return binary->file.id;
}

const char *hits_route(struct hits *hits, const struct change *map)
{
	const struct seen_binary *binary = find_binary(hits, map);
	char route[ROUTE_MAX];
	if (binary && text_equal(binary->file.path, "[vdso]"))
		return map->start > UINT32_MAX ? binary->file.path : NULL;
	for (int i = 0; binary && find_route(binary, i, route); i++)
		if (map->id.size ? build_id_equal(binary_build_id(route), map->id)
				 : host_is_file(route, binary->inode))
			return arena_copy(&hits->arena, route);
	return NULL;
}

typedef VEC(uint64_t) page_vec;

static int by_value(const void *a, const void *b)
{
	return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool holds_any(const struct hit_map *map, const page_vec *pages)
{
	size_t low = 0, high = pages->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (pages->items[middle] < map->start >> PAGE_BITS)
			low = middle + 1;
		else
			high = middle;
	}
	return low < pages->count &&
	       pages->items[low] <= (map->start + map->length - 1) >> PAGE_BITS;
}

static struct tally_error *keep_binary(const struct seen_binary *binary)
{
	char route[ROUTE_MAX];
	for (int i = 0; find_route(binary, i, route); i++)
		if (build_id_equal(binary_build_id(route), binary->file.id))
			return binary_keep(route, binary->file.id);
	return error_new(TALLY_ERROR_SYSTEM, "%.200s has changed or gone since it ran",
			 binary->file.path);
}

struct tally_error *hits_keep(const struct hits *hits, struct record_outcome *outcome)
{
	struct tally_error *first = NULL;
	size_t failures = 0;
	VEC_EACH(value, &hits->binaries.values) {
		const struct seen_binary *binary = *value;
		if (!binary->hit || !binary->file.id.size || binary->file.kernel)
			continue;
		struct tally_error *error = keep_binary(binary);
		failures += !!error;
		outcome->binaries_kept += !error;
		first = error_first(first, error);
	}
	if (!first)
		return NULL;
	struct tally_error *unsaid =
		note_choice(outcome, first->remedy,
			    "%zu of the binaries could not be kept for later reports: %s", failures,
			    first->cause);
	tally_error_free(first);
	return unsaid;
}

/* Readers give a path's id to every mapping of that path that has none of its own. */
static bool would_mislead(const struct hits *hits, const struct seen_binary *binary)
{
	VEC_EACH(value, &hits->binaries.values) {
		const struct seen_binary *other = *value;
		if (other->hit && other->looked_up && other != binary &&
		    text_equal(other->file.path, binary->file.path) &&
		    !build_id_equal(other->file.id, binary->file.id))
			return true;
	}
	return false;
}

struct tally_error *hits_conclude(struct hits *hits, struct preface *preface)
{
	TRY_ALLOC(!hits->out_of_memory);
	page_vec pages = { 0 };
	for (size_t i = 0; hits->pages.slots && i <= hits->pages.mask; i++)
		if (hits->pages.slots[i].index_after)
			TRY_ALLOC(VEC_PUSH(&hits->arena, &pages, hits->pages.slots[i].key));
	VEC_SORT(&pages, by_value);
	VEC_EACH(map, &hits->maps) {
		struct seen_binary *binary = map->binary;
		bool all_of_process =
			lookup_find(&hits->processes, (uint64_t)map->pid, 0) != NO_INDEX;
		if (binary->hit || !(all_of_process || holds_any(map, &pages)))
			continue;
		binary->hit = true;
		look_up(binary);
	}
	VEC_EACH(value, &hits->binaries.values) {
		const struct seen_binary *binary = *value;
		if (binary->hit && binary->file.id.size && !would_mislead(hits, binary))
			TRY_ALLOC(VEC_PUSH(&hits->arena, &preface->files, binary->file));
	}
	return NULL;
}
