#include "sample/keeping/jits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "binary/jit/dump.h"
#include "binary/symbols/build_id.h"
#include "binary/symbols/cache.h"
#include "host/processes.h"
#include "host/sched.h"
#include "host/storage/place.h"
#include "host/tasks.h"

#define LONGEST_BETWEEN_LOOKS SECOND
#define ROOM_IN_CACHE (CACHE_LIMIT / 2) /* the rest is left for binaries */

static void let_go(struct jit *jit)
{
	release_descriptor(&jit->folder);
	release_descriptor(&jit->map);
	release_descriptor(&jit->dump);
}

void jits_free(struct jits *jits)
{
	VEC_EACH(jit, &jits->living)
		let_go(*jit);
	lookup_free(&jits->by_pid);
	lookup_free(&jits->taken);
	arena_free(&jits->arena);
}

static struct jit *find(const struct jits *jits, int32_t pid)
{
	uint32_t index = lookup_find(&jits->by_pid, (uint32_t)pid, 0);
	return index < jits->living.count && jits->living.items[index]->pid == pid
		       ? jits->living.items[index]
		       : NULL;
}

static void replace(const struct jits *jits, int *held, int fd)
{
	if (fd >= 0 && holds_can_spare(jits->holds, fd, true)) {
		release_descriptor(held);
		*held = fd;
	} else {
		release_descriptor(&fd);
	}
}

/* A container's /tmp goes with its last process, which may have written its map just before. */
static void hold_folder(const struct jits *jits, struct jit *jit)
{
	char path[32];
	struct stat ours, its;
	snprintf(path, sizeof(path), "/proc/%d/root/tmp", jit->pid);
	if (!jits->routes->blind && !lstat(path, &its) &&
	    (stat("/tmp", &ours) || !stat_is_same(&ours, &its)))
		replace(jits, &jit->folder,
			open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

/* Anybody can leave a file in /tmp, and earlier processes with this pid have. */
static bool is_its_map(const struct jits *jits, const struct jit *jit, const struct stat *file)
{
	uint64_t written = nanoseconds_of(file->st_mtim);
	return S_ISREG(file->st_mode) &&
	       (!file->st_uid || file->st_uid == jit->user || file->st_uid == geteuid()) &&
	       written >= jit->born &&
	       lookup_find(&jits->taken, written, (uint32_t)file->st_ino) == NO_INDEX;
}

/* By a hard link or a mount, a process could put a file there that it may not read. */
static bool has_another_name(int fd)
{
	struct statx file;
	return statx(fd, "", AT_EMPTY_PATH, STATX_NLINK, &file) || file.stx_nlink > 1 ||
	       file.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static int open_map(const struct jits *jits, const struct jit *jit)
{
	char name[32];
	struct stat file;
	snprintf(name, sizeof(name), "%sperf-%d.map", jit->folder < 0 ? "/tmp/" : "",
		 jit->inner_pid);
	if (fstatat(jit->folder, name, &file, AT_SYMLINK_NOFOLLOW) || !is_its_map(jits, jit, &file))
		return -1;
	int fd = host_open_regular_at(jit->folder, name, O_NOFOLLOW);
	if (fd >= 0 && (fstat(fd, &file) || !is_its_map(jits, jit, &file) ||
			(file.st_uid != jit->user && has_another_name(fd))))
		release_descriptor(&fd);
	return fd;
}

/* Ever less often, since most such processes write no map. */
static void look(const struct jits *jits, struct jit *jit, uint64_t now)
{
	if (!jits->keeps || jit->map >= 0 || now < jit->next_look)
		return;
	jit->next_look = now + MIN((now - MIN(jit->met, now)) / 4, LONGEST_BETWEEN_LOOKS);
	hold_folder(jits, jit);
	replace(jits, &jit->map, open_map(jits, jit));
}

/* A file's date can be a tick behind the clock. */
static void identify(const struct jits *jits, struct jit *jit, uint64_t since)
{
	struct credentials credentials = { .inner_pid = jit->pid };
	struct process process;
	if (!jits->routes->blind && host_credentials_of(jit->pid, &credentials) &&
	    host_describe_thread(NULL, jit->pid, &process))
		since = host_boot_date() + process.started;
	jit->inner_pid = credentials.inner_pid;
	jit->user = credentials.user;
	jit->born = since - MIN(since, 2 * host_tick());
}

struct tally_error *jits_add_map(struct jits *jits, const struct change *map, uint64_t since,
				 struct jit **found)
{
	struct jit *jit = find(jits, map->pid);
	if (!jit) {
		TRY_ALLOC(ARENA_NEW(&jits->arena, jit, 1));
		*jit = (struct jit){ map->pid,	   .time = map->time, .met = host_date(),
				     .folder = -1, .map = -1,	      .dump = -1 };
		TRY_ALLOC(lookup_set(&jits->by_pid, (uint32_t)map->pid, 0, jits->living.count) &&
			  VEC_PUSH(&jits->arena, &jits->living, jit));
		identify(jits, jit, since);
		look(jits, jit, jit->met);
	}
	struct route route;
	if (jits->keeps && jit_dump_is_at(map->name) && routes_open(jits->routes, map, &route))
		replace(jits, &jit->dump, route.fd);
	*found = jit;
	return NULL;
}

/* No other process of any recording has it. */
static struct build_id key_of(const struct jit *jit)
{
	uint64_t parts[] = { jit->met, (uint64_t)jit->pid };
	return build_id_from(parts, sizeof(parts));
}

static void write_note(const struct jits *jits, const struct jit *jit)
{
	writer_add_change(jits->writer,
			  &(struct change){ CHANGE_JIT, jit->time, jit->pid, .id = key_of(jit),
					    .born = jit->born, .ended = jit->ended });
}

static void store_file(struct jits *jits, const struct jit *jit, int fd, const char *suffix)
{
	AUTO(host_unmap) struct mapping content = { 0 };
	if (fd < 0)
		return;
	if (!host_map_descriptor(fd, &content))
		holds_fail(jits->holds,
			   error_system(errno, "the map of process %d cannot be read", jit->pid));
	else if (content.size > ROOM_IN_CACHE - jits->bytes_stored || host_is_hollow(fd))
		holds_fail(jits->holds, error_new(TALLY_ERROR_LIMIT,
						  "the map of process %d is too large", jit->pid));
	else if (holds_store_bytes(jits->holds, content, key_of(jit), suffix))
		jits->bytes_stored += content.size;
}

/* A map may have been replaced by a newer one, or removed. */
static void store(struct jits *jits, struct jit *jit)
{
	int fd = open_map(jits, jit);
	if (fd >= 0) {
		release_descriptor(&jit->map);
		jit->map = fd;
	}
	store_file(jits, jit, jit->map, CACHE_JIT_MAP);
	store_file(jits, jit, jit->dump, CACHE_JITDUMP);
}

/* At once, since the next process with its pid writes over its files. */
static struct tally_error *end(struct jits *jits, struct jit *jit)
{
	struct stat map;
	jit->ended = host_date();
	write_note(jits, jit);
	if (jits->keeps)
		store(jits, jit);
	bool has_map = jit->map >= 0 && !fstat(jit->map, &map);
	let_go(jit);
	uint32_t index = lookup_find(&jits->by_pid, (uint32_t)jit->pid, 0);
	struct jit *last = jits->living.items[index] = jits->living.items[--jits->living.count];
	TRY_ALLOC(lookup_set(&jits->by_pid, (uint32_t)last->pid, 0, index));
	TRY_ALLOC(!has_map ||
		  lookup_set(&jits->taken, nanoseconds_of(map.st_mtim), (uint32_t)map.st_ino, 0));
	return NULL;
}

struct tally_error *jits_follow(struct jits *jits, const struct change *change)
{
	struct jit *jit = find(jits, change->pid);
	if (jit && change->kind != CHANGE_EXIT)
		return end(jits, jit);
	if (jit)
		jit->exiting = true;
	return NULL;
}

struct tally_error *jits_look(struct jits *jits)
{
	uint64_t now = host_date();
	for (size_t i = jits->living.count; i--;) {
		struct jit *jit = jits->living.items[i];
		if (jit->exiting && (jits->routes->blind || host_has_ended(NULL, jit->pid, true)))
			TRY(end(jits, jit));
		else
			look(jits, jit, now);
	}
	return NULL;
}

void jits_conclude(struct jits *jits)
{
	VEC_EACH(jit, &jits->living)
		if ((*jit)->hit)
			write_note(jits, *jit);
}

void jits_keep(struct jits *jits)
{
	VEC_EACH(jit, &jits->living)
		if ((*jit)->hit)
			store(jits, *jit);
}
