#include "sample/unwinding/programs.h"

#include <sys/param.h>

#include "base/text.h"
#include "binary/symbols/build_id.h"
#include "host/tasks.h"
#include "sample/samples/history.h"

enum {
	LARGEST_VDSO = 1 << 20,
};

/* Compared as bytes. A path can stand for several in turn. */
struct binary_key {
	const char *path;
	const char *route; /* without a build id, this tells an inode's versions apart */
	uint64_t inode;
	struct build_id id;
	bool narrow; /* 32-bit programs have a vDSO of their own */
};

struct binary {
	bool tried, has_debug_frame;
	struct image image;
	struct debug_data debug;
	struct lookup rule_numbers;
	VEC(const struct frame_rule *) rules;
};

struct code_map {
	struct mapped mapped; /* first, since spaces give this */
	uint64_t length;
	struct binary *binary; /* NULL for memory that is no file's */
	bool tried;
};

void programs_free(struct programs *programs)
{
	VEC_EACH(value, &programs->binaries.values) {
		struct binary *binary = *value;
		lookup_free(&binary->rule_numbers);
		debug_data_close(&binary->debug);
		image_close(&binary->image);
	}
	dictionary_free(&programs->binaries);
	dictionary_free(&programs->paths);
	lookup_free(&programs->space_numbers);
	lookup_free(&programs->first_paths);
	tally_error_free(programs->missing_library);
	arena_free(&programs->arena);
}

const struct space *programs_space(const struct programs *programs, int32_t pid)
{
	uint32_t number = lookup_find(&programs->space_numbers, (uint32_t)pid, 0);
	return number == NO_INDEX ? NULL : programs->spaces.items[number];
}

/* NULL without memory. */
static struct space **space_of(struct programs *programs, int32_t pid)
{
	uint32_t number = lookup_find(&programs->space_numbers, (uint32_t)pid, 0);
	if (number != NO_INDEX)
		return &programs->spaces.items[number];
	return VEC_PUSH(&programs->arena, &programs->spaces, NULL) &&
			       lookup_set(&programs->space_numbers, (uint32_t)pid, 0,
					  programs->spaces.count - 1)
		       ? VEC_LAST(&programs->spaces)
		       : NULL;
}

static struct tally_error *add_map(struct programs *programs, const struct change *change)
{
	struct binary_key key;
	memset(&key, 0, sizeof(key));
	key.path = change->name;
	key.inode = change->number.inode;
	key.id = change->id;
	key.route = key.id.size ? NULL : programs->routes.find(programs->routes.context, change);
	TRY(dictionary_intern(&programs->paths, &key.path));
	bool is_vdso = text_equal(key.path, VDSO_NAME);
	key.narrow = is_vdso && change->start <= UINT32_MAX;

	struct code_map *map;
	struct space **space = space_of(programs, change->pid);
	TRY_ALLOC(space && ARENA_NEW(&programs->arena, map, 1));
	*map = (struct code_map){ { key.path, change->start, change->offset, change->id,
				    change->pid, .executable = true, .number = change->number,
				    .end = change->start + change->length },
				  change->length };
	uint32_t path = dictionary_find(&programs->paths, key.path), pid = (uint32_t)change->pid;
	TRY_ALLOC(*space || lookup_set(&programs->first_paths, pid, 0, path));
	map->mapped.of_program = lookup_find(&programs->first_paths, pid, 0) == path;
	if (is_vdso || key.id.size || key.inode)
		TRY_ALLOC(map->binary = dictionary_value(&programs->binaries, &key, sizeof(key),
							 sizeof(*map->binary)));
	programs->maker.arena = &programs->arena;
	TRY_ALLOC(mapped_lay(&programs->maker, space, &map->mapped));
	return NULL;
}

struct tally_error *programs_follow(struct programs *programs, const struct change *change)
{
	if (change->kind == CHANGE_MAP && change->executable && !change->kernel)
		return add_map(programs, change);
	bool forks = change->kind == CHANGE_FORK && change->pid != change->parent_pid;
	if (!forks && change->kind != CHANGE_EXEC)
		return NULL;
	struct space **space = space_of(programs, change->pid);
	TRY_ALLOC(space);
	*space = forks ? (struct space *)programs_space(programs, change->parent_pid) : NULL;
	programs->maker.edition += forks;
	return NULL;
}

static struct tally_error *open_narrow_vdso(struct programs *programs, const struct code_map *map,
					    int32_t tid)
{
	size_t size = MIN(map->length, LARGEST_VDSO);
	char *copy = arena_array(&programs->arena, size, 1);
	TRY_ALLOC(copy);
	return host_read_memory(tid, map->mapped.start, copy, size) == size
		       ? image_open_bytes(&map->binary->image, VDSO_NAME, copy, size)
		       : NULL;
}

/* Where one process's file is not to be had, another's may be. */
static struct tally_error *open_binary(struct programs *programs, const struct code_map *map,
				       int32_t tid)
{
	const struct mapped *mapped = &map->mapped;
	struct binary *binary = map->binary;
	struct change change = { CHANGE_MAP,
				 .pid = mapped->pid,
				 .tid = mapped->pid,
				 .name = mapped->path,
				 .start = mapped->start,
				 .length = map->length,
				 .offset = mapped->offset,
				 .id = mapped->id,
				 .number = mapped->number,
				 .executable = true };
	TRY(debug_data_bind(&binary->debug));
	const char *route = programs->routes.find(programs->routes.context, &change);
	binary->tried = route;
	if (route)
		TRY(image_open(&binary->image, route));
	else if (text_equal(mapped->path, VDSO_NAME))
		TRY(open_narrow_vdso(programs, map, tid));
	/* A file that is held without a copy can be written over. */
	if (route && mapped->id.size && !build_id_equal(binary->image.id, mapped->id))
		image_close(&binary->image);
	binary->tried |= !!binary->image.elf;
	/* Go's is packed with all the rest of its DWARF, and its frame pointers do as well. */
	binary->has_debug_frame = image_has(&binary->image, ".debug_frame") &&
				  !image_has(&binary->image, ".go.buildinfo");
	return NULL;
}

static struct tally_error *read_rule(struct binary *binary, uint64_t address,
				     const struct frame_rule **rule)
{
	const struct image *image = &binary->image;
	struct debug_data *debug = &binary->debug;
	TRY(frames_from_image(debug, image, address, rule));
	if (*rule || !binary->has_debug_frame)
		return NULL;
	TRY(debug_data_open(debug, &(struct wanted){ .path = image->path }, image));
	return frames_from_table(debug, debug->call.dwarf_getcfi(debug->dwarf),
				 image->header.e_machine, address, rule);
}

/* A binary that cannot be read is code without tables. */
static struct tally_error *bear(struct programs *programs, struct tally_error *error)
{
	if (!error || error->code != TALLY_ERROR_UNSUPPORTED || !error->remedy)
		return error_ignore_unless_memory(error);
	programs->missing_library = error_first(programs->missing_library, error);
	return NULL;
}

struct tally_error *programs_locate(struct programs *programs, const struct space *space,
				    int32_t tid, uint64_t address, struct code_site *site)
{
	struct code_map *map = (struct code_map *)space_find(space, address);
	site->is_code = map;
	if (!map || !map->binary)
		return NULL;
	struct binary *binary = map->binary;
	if (!binary->tried && !map->tried && !programs->missing_library) {
		map->tried = true;
		TRY(bear(programs, open_binary(programs, map, tid)));
	}
	if (!binary->image.elf)
		return NULL;
	site->image = &binary->image;
	site->address =
		image_address(site->image, address - map->mapped.start + map->mapped.offset);
	uint32_t known = lookup_find(&binary->rule_numbers, site->address, 0);
	if (known != NO_INDEX) {
		site->rule = binary->rules.items[known];
		return NULL;
	}
	TRY(error_ignore_unless_memory(read_rule(binary, site->address, &site->rule)));
	TRY_ALLOC(VEC_PUSH(&programs->arena, &binary->rules, site->rule) &&
		  lookup_set(&binary->rule_numbers, site->address, 0, binary->rules.count - 1));
	return NULL;
}
