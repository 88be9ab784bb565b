#include "sample/keeping/binaries.h"

#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "binary/symbols/binary.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "binary/symbols/image.h"
#include "host/sched.h"

/* A path can stand for several in turn, and so can an inode. */
struct binary_key {
	uint64_t inode;
	struct build_id id;
	char path[PATH_MAX];
};

void binaries_free(struct binaries *binaries)
{
	dictionary_free(&binaries->all);
	arena_free(&binaries->arena);
}

static struct tally_error *find(struct binaries *binaries, const struct change *map,
				struct build_id id, struct seen_binary **found)
{
	struct binary_key key;
	memset(&key, 0, offsetof(struct binary_key, path));
	key.inode = map->number.inode;
	key.id = id;
	size_t length = strnlen(map->name, sizeof(key.path) - 1),
	       size = offsetof(struct binary_key, path) + length;
	memcpy(key.path, map->name, length);

	struct seen_binary *binary = dictionary_value(&binaries->all, &key, size, sizeof(*binary));
	TRY_ALLOC(binary);
	if (!binary->file.path)
		*binary = (struct seen_binary){ { arena_copy_n(&binaries->arena, key.path, length),
						  map->id, map->kernel },
						id,
						.unlabelled = !map->id.size };
	TRY_ALLOC(binary->file.path);
	*found = binary;
	return NULL;
}

/* Without descriptors to spare, the way by which it was found must do. */
static struct tally_error *hold(struct binaries *binaries, struct route *route, bool may_copy,
				const char **path)
{
	struct holds *holds = binaries->holds;
	if (!binaries->takes_hold || !holds_can_spare(holds, route->fd, !route->by_name)) {
		TRY_ALLOC(*path = arena_copy(&binaries->arena, route->path));
		return NULL;
	}
	if (may_copy && holds_should_copy(holds, route->fd, &route->file))
		holds_copy(holds, route->fd, &route->file);
	fstat(route->fd, &route->file);
	int fd = route->fd;
	TRY_ALLOC(holds_adopt(holds, &route->fd) &&
		  (*path = arena_printf(&binaries->arena, "/proc/self/fd/%d", fd)));
	return NULL;
}

/* Those of this root a report finds by itself. */
static struct tally_error *hold_debug_file(struct binaries *binaries, struct seen_binary *binary,
					   const struct route *found, bool may_copy)
{
	AUTO(route_close) struct route route = { -1 };
	if (binaries->takes_hold && binary->file.id.size &&
	    routes_open_debug_file(found, binary->file.id, &route))
		return hold(binaries, &route, may_copy, &binary->debug_route);
	return NULL;
}

/* What was there before the recording is not copied: with -a, that is the whole machine's. */
static struct tally_error *take(struct binaries *binaries, struct seen_binary *binary,
				const struct change *map, struct route *route)
{
	TRY(hold_debug_file(binaries, binary, route, map->time));
	TRY(hold(binaries, route, map->time, &binary->route));
	binary->written = nanoseconds_of(route->file.st_mtim);
	binary->size = (uint64_t)route->file.st_size;
	return NULL;
}

static bool seek(const struct binaries *binaries, struct seen_binary *binary,
		 const struct change *map, struct route *route)
{
	if (binary->not_elf || binary->hopeless_pid == map->pid)
		return false;
	bool found = routes_open(binaries->routes, map, route);
	binary->hopeless_pid = found ? 0 : map->pid;
	return found;
}

/* Every change of a file changes the date of its inode. */
static struct build_id version_of(const struct stat *file)
{
	uint64_t changed = nanoseconds_of(file->st_ctim);
	uint32_t parts[] = { (uint32_t)(changed >> 32), (uint32_t)changed, (uint32_t)file->st_ino,
			     (uint32_t)file->st_size, (uint32_t)nanoseconds_of(file->st_mtim) };
	return build_id_from(parts, sizeof(parts));
}

/* A file that is newer than @since may have been written after its process had ended. */
static struct tally_error *add_unlabelled(struct binaries *binaries, const struct change *map,
					  uint64_t since, struct seen_binary **binary)
{
	struct seen_binary *inode = *binary;
	AUTO(route_close) struct route route = { -1 };
	struct build_id id;
	if (!map->time && inode->latest) {
		*binary = inode->latest;
		return NULL;
	}
	if (!seek(binaries, inode, map, &route))
		return NULL;
	inode->not_elf = !binary_identify(route.fd, &id);
	if (inode->not_elf ||
	    (map->time && nanoseconds_of(route.file.st_ctim) + host_tick() >= since &&
	     !routes_is_still_mapped(binaries->routes, map)))
		return NULL;
	TRY(find(binaries, map, id.size ? id : version_of(&route.file), binary));
	inode->latest = *binary;
	(*binary)->file.id = id;
	return (*binary)->route ? NULL : take(binaries, *binary, map, &route);
}

static void add_fileless(const struct change *map, struct seen_binary *binary)
{
	char name[NAME_MAX];
	if (map->kernel && binary->unlabelled) {
		snprintf(name, sizeof(name), "%.*s", (int)strlen(map->name) - 2, map->name + 1);
		binary->file.id = binary_kernel_module_build_id(name);
	} else if (text_equal(map->name, VDSO_NAME) && map->start > UINT32_MAX && !binary->route) {
		binary->key = binary->file.id = binary_vdso_build_id();
		binary->route = VDSO_NAME;
	}
}

struct tally_error *binaries_add_map(struct binaries *binaries, const struct change *map,
				     uint64_t since, struct seen_binary **found)
{
	struct change own = *map;
	/* A 32-bit program has another vDSO under the same name. */
	own.number.inode += text_equal(map->name, VDSO_NAME) && map->start <= UINT32_MAX;
	TRY(find(binaries, &own, map->id, found));
	struct seen_binary *binary = *found;
	if (map->kernel || *map->name != '/') {
		add_fileless(map, binary);
		return NULL;
	}
	if (!map->id.size)
		return add_unlabelled(binaries, map, since, found);
	AUTO(route_close) struct route route = { -1 };
	return !binary->route && seek(binaries, binary, map, &route)
		       ? take(binaries, binary, map, &route)
		       : NULL;
}

static bool is_at(const struct seen_binary *binary, int fd)
{
	struct build_id id;
	struct stat file;
	if (fd < 0 || !binary_identify(fd, &id) || fstat(fd, &file))
		return false;
	return binary->file.id.size ? build_id_equal(id, binary->file.id)
				    : nanoseconds_of(file.st_mtim) == binary->written;
}

bool binaries_keep(struct binaries *binaries, const struct seen_binary *binary)
{
	struct holds *holds = binaries->holds;
	if (text_equal(binary->route, VDSO_NAME))
		return holds_store_bytes(holds, host_vdso(), binary->key, "");
	AUTO_CLOSE int debug = binary->debug_route ? host_open_regular(binary->debug_route) : -1;
	if (is_at(binary, debug))
		holds_store(holds, debug, binary->key, CACHE_DEBUG_FILE);
	AUTO_CLOSE int fd = host_open_regular(binary->route ?: binary->file.path);
	bool is_hollow = fd < 0 && errno == EFBIG;
	if (is_at(binary, fd))
		return holds_store(holds, fd, binary->key, "");
	if (cache_has(binary->key, ""))
		return true;
	holds_fail(holds,
		   error_new(TALLY_ERROR_SYSTEM, "%.200s %s", binary->file.path,
			     is_hollow ? "is too large" : "has changed or gone since it ran"));
	return false;
}
