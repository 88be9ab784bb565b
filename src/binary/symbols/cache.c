#include "binary/symbols/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "binary/symbols/build_id.h"
#include "host/sched.h"
#include "host/storage/output.h"
#include "host/storage/place.h"

#define DRAFT "draft"

enum {
	MOST_RESIDENTS = 8192, /* each is looked at whenever room is made */
};

struct resident {
	const char *name;
	uint64_t size;
	uint64_t used;
};

static const char *cache_folder(struct arena *arena)
{
	return host_user_path(arena, "XDG_CACHE_HOME", ".cache", "binaries");
}

struct tally_error *cache_path(struct arena *arena, struct build_id id, const char *suffix,
			       const char **path)
{
	errno = 0;
	const char *folder = id.size ? cache_folder(arena) : NULL;
	/* A short id may come padded with zeros. */
	while (id.size > 1 && id.size <= sizeof(id.bytes) && !id.bytes[id.size - 1])
		id.size--;
	*path = folder ? arena_printf(arena, "%s/%s%s", folder, build_id_text(id).digits, suffix)
		       : NULL;
	TRY_ALLOC(*path || errno != ENOMEM);
	return NULL;
}

bool cache_has(struct build_id id, const char *suffix)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *path = NULL;
	tally_error_free(cache_path(&arena, id, suffix, &path));
	return path && !access(path, R_OK);
}

static int latest_first(const void *first, const void *second)
{
	const struct resident *a = first, *b = second;
	return ORDER_OF(b->used, a->used);
}

static void close_listing(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}

static struct tally_error *shrink(struct arena *arena, const char *folder, int fd, uint64_t limit)
{
	VEC(struct resident) residents = { 0 };
	AUTO(close_listing) DIR *listing = opendir(folder);
	if (!listing)
		return error_system(errno, "cannot list %s", folder);
	struct stat file;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (fstatat(fd, entry->d_name, &file, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(file.st_mode))
			continue;
		struct resident resident = { arena_copy(arena, entry->d_name),
					     (uint64_t)file.st_size, nanoseconds_of(file.st_mtim) };
		TRY_ALLOC(resident.name && VEC_PUSH(arena, &residents, resident));
	}
	VEC_SORT(&residents, latest_first);
	uint64_t total = 0;
	VEC_EACH(resident, &residents)
		if ((total += resident->size) > limit ||
		    resident - residents.items >= MOST_RESIDENTS)
			unlinkat(fd, resident->name, 0);
	return NULL;
}

/* Under sudo, HOME may be the caller's, who could not remove what we left there. */
static bool is_own_place(struct arena *arena, const char *folder)
{
	struct stat found;
	char *path = arena_copy(arena, folder);
	for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0')
		if (!stat(path, &found))
			return found.st_uid == geteuid() || found.st_mode & S_ISVTX;
	return true;
}

struct tally_error *cache_add(struct build_id id, const char *suffix, struct mapping content,
			      uint64_t limit, uint64_t *added)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *folder = cache_folder(&arena), *path;
	TRY(cache_path(&arena, id, suffix, &path));
	if (!folder || !path || !is_own_place(&arena, folder))
		return error_advise(
			error_new(TALLY_ERROR_UNSUPPORTED, "this user has no folder for a cache"),
			"set XDG_CACHE_HOME to a folder of your own");
	struct stat old;
	if (!stat(path, &old) && (uint64_t)old.st_size >= content.size) {
		utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
		return NULL;
	}
	if (content.size > limit - *added)
		return error_new(TALLY_ERROR_LIMIT, *added ? "they are larger than the whole cache"
							   : "it is larger than the whole cache");

	AUTO_CLOSE int lock = host_lock_folder(folder);
	if (lock < 0)
		return place_explain(error_system(errno, "cannot make %s", folder));
	unlinkat(lock, DRAFT, 0);
	AUTO_CLOSE int fd = openat(lock, DRAFT, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 && host_write_all(fd, content.bytes, content.size) &&
	    !renameat(lock, DRAFT, lock, strrchr(path, '/') + 1)) {
		*added += content.size;
		return NULL;
	}
	int number = errno;
	unlinkat(lock, DRAFT, 0);
	return error_system(number, "cannot write to %s", folder);
}

struct tally_error *cache_trim(uint64_t limit)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *folder = cache_folder(&arena);
	TRY_ALLOC(folder);
	AUTO_CLOSE int lock = host_lock_folder(folder);
	return lock < 0 ? error_system(errno, "cannot lock %s", folder)
			: shrink(&arena, folder, lock, limit);
}

struct tally_error *cache_put(struct build_id id, const char *suffix, struct mapping content,
			      uint64_t limit)
{
	uint64_t added = 0;
	TRY(cache_add(id, suffix, content, limit, &added));
	return added ? cache_trim(limit) : NULL;
}
