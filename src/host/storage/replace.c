#include "host/storage/replace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <time.h>

#include "host/files.h"

enum {
	MOST_NAMES = 10000, /* that are tried for a new file */
	COPY_PIECE = 1 << 30,
};

/* A file with no name goes with us, even if we are killed. Not every file system has those. */
static int open_nameless(const struct place *place)
{
	return openat(place->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
}

static int link_nameless(int fd, const struct place *place, const char *name)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, path, place->folder, name, AT_SYMLINK_FOLLOW);
}

/* Finds a free name beside @place for the file @nameless; or, for -1, opens a new file there. */
static int make_draft(const struct place *place, int nameless, char draft[NAME_MAX + 1])
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	int result = -1;
	errno = EEXIST;
	for (long i = 0; result < 0 && errno == EEXIST && i < MOST_NAMES; i++) {
		snprintf(draft, NAME_MAX + 1, DRAFT_PREFIX "%x-%lx", getpid(), now.tv_nsec + i);
		result = nameless >= 0 ? link_nameless(nameless, place, draft)
				       : openat(place->folder, draft,
						O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	}
	return result;
}

bool replace_is_possible(const struct place *place)
{
	char draft[NAME_MAX + 1];
	AUTO_CLOSE int fd = open_nameless(place);
	if (fd < 0 && (fd = make_draft(place, -1, draft)) >= 0)
		unlinkat(place->folder, draft, 0);
	return fd >= 0;
}

/* umask() cannot be asked without setting it, which the other threads of a program would feel. */
static mode_t creation_mask(void)
{
	char status[HOST_LINE_MAX] = "";
	host_read(NULL, status, sizeof(status), "/proc/self/status");
	const char *field = host_field(status, "Umask");
	if (field)
		return (mode_t)strtoul(field, NULL, 8);
	mode_t mask = umask(0077);
	umask(mask);
	return mask;
}

/* Gives a new file the owner and mode of the one that it replaces, or those of any new file. */
static bool set_access(int fd, const struct place *place, bool for_all)
{
	struct stat old;
	if (for_all)
		return fchmod(fd, 0644) == 0;
	if (place_stat(place, &old) && S_ISREG(old.st_mode))
		return fchown(fd, old.st_uid, old.st_gid) == 0 &&
		       fchmod(fd, old.st_mode & 0777) == 0;
	fchmod(fd, 0666 & ~creation_mask());
	return true;
}

/* Some file systems tell of a failed write only at the close. */
static bool close_written(int fd, bool written)
{
	int number = errno;
	if (close(fd))
		return false;
	errno = number;
	return written;
}

static bool settle_draft(const struct place *place, const char *draft, bool whole)
{
	if (whole && renameat(place->folder, draft, place->folder, place->name) == 0)
		return true;
	int number = errno;
	unlinkat(place->folder, draft, 0);
	errno = number;
	return false;
}

bool replace_file(const struct place *place, bool for_all, content_writer *writer, void *content)
{
	char draft[NAME_MAX + 1];
	int fd = open_nameless(place);
	if (fd >= 0) {
		if (!set_access(fd, place, for_all) || !writer(fd, content))
			return close_written(fd, false);
		if (make_draft(place, fd, draft) == 0)
			return settle_draft(place, draft, close_written(fd, true));
		/* Without /proc, it cannot be given a name. */
		close(fd);
	}
	fd = make_draft(place, -1, draft);
	return fd >= 0 && settle_draft(place, draft,
				       close_written(fd, set_access(fd, place, for_all) &&
								 writer(fd, content)));
}

static bool copy_over(int fd, int source)
{
	struct stat file;
	if (fstat(source, &file) ||
	    (file.st_size && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, file.st_size) &&
	     errno != EOPNOTSUPP))
		return false;
	ssize_t sent;
	for (off_t at = 0; (sent = sendfile(fd, source, &at, COPY_PIECE)) > 0;)
		continue;
	return sent == 0 && ftruncate(fd, file.st_size) == 0;
}

bool overwrite_file(const struct place *place, int source)
{
	int fd = place_open(place, O_WRONLY, 0);
	return fd >= 0 && close_written(fd, copy_over(fd, source));
}
