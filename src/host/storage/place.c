#include "host/storage/place.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/text.h"

enum {
	MOST_LINKS = 40, /* as in the kernel */
};

struct walk {
	struct place *place;
	char path[PATH_MAX];
	const char *rest;   /* what is left of it */
	mode_t folder_mode; /* unless 0, missing folders are made */
	int links;
};

static bool fail(int number)
{
	errno = number;
	return false;
}

void place_free(struct place *place)
{
	int number = errno;
	if (place->folder >= 0)
		close(place->folder);
	place->folder = AT_FDCWD;
	errno = number;
}

static bool enter(struct place *place, const char *name, int flags)
{
	int folder = openat(place->folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
	if (folder < 0)
		return false;
	place_free(place);
	place->folder = folder;
	return true;
}

/* In a user namespace, root's files have another number: that of the owner of everything. */
static bool is_trusted(uid_t owner)
{
	struct stat top;
	return owner == 0 || owner == geteuid() || (stat("/", &top) == 0 && owner == top.st_uid);
}

int place_own_descriptor(const struct place *place)
{
	struct stat by_name, by_number;
	uint64_t fd;
	bool ours = place->is_descriptor && text_to_u64(place->name, 10, &fd) && fd <= INT_MAX &&
		    place_stat(place, &by_name) && fstat((int)fd, &by_number) == 0 &&
		    stat_is_same(&by_name, &by_number);
	return ours ? (int)fd : -1;
}

/* Of the links in /proc, only one to another process's regular file is as good as its text. */
static bool ends_at_descriptor(struct place *place)
{
	struct stat file;
	place->is_descriptor = true;
	if (place_own_descriptor(place) < 0 && place_stat(place, &file) && S_ISREG(file.st_mode))
		place->is_descriptor = false;
	return place->is_descriptor;
}

/* Goes on through the link that the place names. ENOTDIR if it is none. */
static bool follow(struct walk *walk)
{
	struct place *place = walk->place;
	struct stat status;
	struct statfs filesystem;
	AUTO_CLOSE int link = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (link < 0 || fstat(link, &status))
		return false;
	if (!S_ISLNK(status.st_mode))
		return fail(ENOTDIR);
	if (!is_trusted(status.st_uid))
		return fail(FOREIGN_LINK);
	if (++walk->links > MOST_LINKS)
		return fail(ELOOP);
	if (fstatfs(link, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC) {
		if (*walk->rest)
			return enter(place, place->name, 0);
		if (ends_at_descriptor(place))
			return true;
	}
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));
	if (length < 0)
		return false;
	size_t rest_size = strlen(walk->rest) + 1;
	if ((size_t)length + rest_size > sizeof(walk->path))
		return fail(ENAMETOOLONG);
	memmove(walk->path + length, walk->rest, rest_size);
	walk->rest = memcpy(walk->path, target, (size_t)length);
	return *walk->rest != '/' || enter(place, "/", 0);
}

static bool descend(struct walk *walk)
{
	struct place *place = walk->place;
	if (enter(place, place->name, O_NOFOLLOW))
		return true;
	if (errno != ENOENT)
		return errno == ENOTDIR && follow(walk);
	/* Others may be making it at the same time. */
	return walk->folder_mode &&
	       (mkdirat(place->folder, place->name, walk->folder_mode) == 0 || errno == EEXIST) &&
	       enter(place, place->name, O_NOFOLLOW);
}

static bool find(struct place *place, const char *path, const char *ending, mode_t folder_mode)
{
	*place = (struct place){ .folder = AT_FDCWD };
	struct walk walk = { place, .rest = walk.path, .folder_mode = folder_mode };
	if (!*path)
		return fail(ENOENT);
	if ((size_t)snprintf(walk.path, sizeof(walk.path), "%s%s", path, ending) >= PATH_MAX)
		return fail(ENAMETOOLONG);
	if (*path == '/' && !enter(place, "/", 0))
		return false;
	while (!place->is_descriptor) {
		const char *name = walk.rest + strspn(walk.rest, "/");
		walk.rest = strchrnul(name, '/');
		int length = (int)(walk.rest - name);
		if (length > NAME_MAX)
			return fail(ENAMETOOLONG);
		snprintf(place->name, sizeof(place->name), "%.*s", length ?: 1,
			 length ? name : ".");
		struct stat file;
		if (!*walk.rest && !place_stat(place, &file))
			return errno == ENOENT;
		if (!*walk.rest && !S_ISLNK(file.st_mode))
			return true;
		if (!(*walk.rest ? descend(&walk) : follow(&walk)))
			return false;
	}
	return true;
}

bool place_find(struct place *place, const char *path)
{
	return find(place, path, "", 0);
}

int place_open(const struct place *place, int flags, mode_t mode)
{
	return openat(place->folder, place->name,
		      flags | O_CLOEXEC | O_NOCTTY | (place->is_descriptor ? 0 : O_NOFOLLOW), mode);
}

bool place_stat(const struct place *place, struct stat *file)
{
	return fstatat(place->folder, place->name, file,
		       place->is_descriptor ? 0 : AT_SYMLINK_NOFOLLOW) == 0;
}

bool place_make_folders(const char *path, mode_t mode)
{
	AUTO(place_free) struct place place;
	return find(&place, path, "/", mode);
}

int place_open_folder(const char *path)
{
	AUTO(place_free) struct place place;
	return find(&place, path, "/", 0) ? place_open(&place, O_RDONLY | O_DIRECTORY, 0) : -1;
}

struct tally_error *place_explain(struct tally_error *error)
{
	const char *colon = strrchr(error->cause, ':');
	if (error->system_error != FOREIGN_LINK || !colon)
		return error;
	return error_advise(error_reword(error, "%.*s: another user's link is on the way",
					 (int)(colon - error->cause), error->cause),
			    "remove the link, or name the place that it leads to");
}
