#include "sample/keeping/routes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "binary/symbols/binary.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/search.h"
#include "host/files.h"
#include "host/maps.h"
#include "host/storage/storage.h"
#include "host/tasks.h"

enum {
	MOST_ANCESTORS = 8,
	MOST_DESCRIPTORS = 1024, /* of a process, that are looked at */
};

void routes_start(struct routes *routes)
{
	*routes = (struct routes){ .blind = !host_procfs_is_ours() };
}

void routes_free(struct routes *routes)
{
	lookup_free(&routes->parents);
}

bool routes_note_fork(struct routes *routes, const struct change *fork)
{
	return lookup_set(&routes->parents, (uint32_t)fork->pid, 0, (uint32_t)fork->parent_pid);
}

/* An inode's number can be had on any device. Overlays and Btrfs show devices of their own. */
static bool has_number(const struct route *route, struct file_number number)
{
	dev_t device = route->file.st_dev, mapped = makedev(number.major, number.minor);
	return !binary_is_another_file(route->path, &route->file, number) &&
	       (!major(device) || !mapped || device == mapped);
}

/* Takes over @fd. */
static bool is_its_file(const struct change *map, struct route *route, int fd)
{
	struct build_id id;
	route->fd = fd;
	if (fd >= 0 && !fstat(fd, &route->file) &&
	    (map->id.size ? binary_identify(fd, &id) && build_id_equal(id, map->id)
			  : has_number(route, map->number)))
		return true;
	route_close(route);
	return false;
}

PRINTF_LIKE(3, 4)
static bool leads_there(const struct change *map, struct route *route, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(route->path, sizeof(route->path), format, arguments);
	va_end(arguments);
	return is_its_file(map, route, host_open_regular(route->path));
}

static int open_without_links(const char *root, const char *path)
{
	char names[PATH_MAX], *rest = names, *name;
	snprintf(names, sizeof(names), "%s", path + 1);
	AUTO_CLOSE int folder = open(*root ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	while (name = strsep(&rest, "/"), rest && folder >= 0) {
		AUTO_CLOSE int above = folder;
		folder = openat(above, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return folder < 0 ? -1 : host_open_regular_at(folder, name, O_NOFOLLOW);
}

/* The kernel's path has no links, so one that is there now was put there since. */
static bool is_under(const char *root, const struct change *map, struct route *route)
{
	snprintf(route->path, sizeof(route->path), "%s%s", root, map->name);
	return is_its_file(map, route,
			   map->id.size ? host_open_regular(route->path)
					: open_without_links(root, map->name));
}

static bool open_in_root(const struct routes *routes, const struct change *map, struct route *route)
{
	uint32_t pid = (uint32_t)map->tid;
	for (int i = 0; i <= MOST_ANCESTORS && pid != NO_INDEX; i++) {
		char root[32];
		snprintf(root, sizeof(root), "/proc/%u/root", pid);
		if (is_under(root, map, route)) {
			route->root_length = strlen(root);
			return true;
		}
		pid = lookup_find(&routes->parents, i ? pid : (uint32_t)map->pid, 0);
	}
	return false;
}

/* As it is now: a loader maps all of a library first, and then its parts over that. */
static struct host_map find_mapping(const struct change *map)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	host_map_vec maps = { 0 };
	tally_error_free(host_list_maps(&scratch, map->tid, &maps));
	VEC_EACH(listed, &maps)
		if (map->start - listed->start < listed->length)
			return (struct host_map){ listed->start, listed->length,
						  .inode = listed->inode };
	return (struct host_map){ 0 };
}

bool routes_is_still_mapped(const struct routes *routes, const struct change *map)
{
	return !routes->blind && (uint32_t)find_mapping(map).inode == (uint32_t)map->number.inode;
}

/* Only root may open these. */
static bool open_mapping(const struct change *map, struct route *route)
{
	struct host_map now = find_mapping(map);
	return now.inode && leads_there(map, route, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
					map->tid, now.start, now.start + now.length);
}

/* Only those without a name: opening what else a process has open could break its leases. */
static bool open_descriptor(const struct change *map, struct route *route)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	string_vec numbers = { 0 };
	host_list(NULL, &scratch, &numbers, "/proc/%d/fd", map->tid);
	for (size_t i = 0; i < numbers.count && i < MOST_DESCRIPTORS; i++) {
		const char *path =
			arena_printf(&scratch, "/proc/%d/fd/%s", map->tid, numbers.items[i]);
		struct stat file;
		if (path && !stat(path, &file) && !file.st_nlink &&
		    leads_there(map, route, "%s", path))
			return true;
	}
	return false;
}

bool routes_open(const struct routes *routes, const struct change *map, struct route *route)
{
	route->fd = -1;
	route->root_length = 0;
	route->by_name = false;
	if (*map->name != '/' || (!map->id.size && !map->number.inode))
		return false;
	route->by_name = is_under("", map, route);
	return route->by_name ||
	       (!routes->blind && (open_in_root(routes, map, route) ||
				   leads_there(map, route, "/proc/%d/exe", map->tid) ||
				   open_mapping(map, route) || open_descriptor(map, route)));
}

bool routes_open_debug_file(const struct route *found, struct build_id id, struct route *route)
{
	const struct change wanted = { .id = id };
	struct build_id_text text = build_id_text(id);
	const char *path = found->path, *name = basename(path);
	int root = (int)found->root_length;
	return root && (leads_there(&wanted, route, "%.*s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
				    root, path, text.digits, text.digits + 2) ||
			leads_there(&wanted, route, "%s.debug", path) ||
			leads_there(&wanted, route, "%.*s.debug/%s.debug", (int)(name - path), path,
				    name) ||
			leads_there(&wanted, route, "%.*s" DEBUG_FOLDER "%s.debug", root, path,
				    path + root));
}
