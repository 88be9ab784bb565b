#include "host/storage/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/magic.h>
#include <paths.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "host/storage/place.h"

enum {
	LARGEST_HOLLOW = 64 << 20,
	HOLLOW_RATIO = 64, /* of its size to what it takes on the disk */
};

bool host_map(const char *path, struct mapping *mapping)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd >= 0 && host_map_descriptor(fd, mapping);
}

bool host_map_descriptor(int fd, struct mapping *mapping)
{
	struct stat file;
	if (fstat(fd, &file))
		return false;
	if (!S_ISREG(file.st_mode)) {
		errno = EINVAL;
		return false;
	}
	size_t size = (size_t)file.st_size;
	void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
	if (bytes == MAP_FAILED)
		return false;
	*mapping = (struct mapping){ bytes, size };
	return true;
}

void host_unmap(struct mapping *mapping)
{
	if (mapping->size)
		munmap((void *)mapping->bytes, mapping->size);
	*mapping = (struct mapping){ 0 };
}

static bool is_plain_file(int fd)
{
	struct stat file;
	struct statfs system;
	if (fstat(fd, &file) || fstatfs(fd, &system))
		return false;
	errno = EINVAL;
	return S_ISREG(file.st_mode) && system.f_type != PROC_SUPER_MAGIC &&
	       system.f_type != SYSFS_MAGIC && system.f_type != DEBUGFS_MAGIC &&
	       system.f_type != TRACEFS_MAGIC;
}

/* Few blocks alone prove nothing: a file system may compress, or not count them. */
bool host_is_hollow(int fd)
{
	struct stat file;
	if (fstat(fd, &file) || file.st_size <= LARGEST_HOLLOW ||
	    file.st_blocks >= file.st_size / S_BLKSIZE / HOLLOW_RATIO)
		return false;
	off_t hole = lseek(fd, 0, SEEK_HOLE);
	lseek(fd, 0, SEEK_SET);
	return hole >= 0 && hole < file.st_size;
}

/* What is opened is what was looked at, though its name may lead elsewhere by then. */
int host_open_regular_at(int folder, const char *path, int flags)
{
	const int reading = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	int fd = -1, number;
	int handle = openat(folder, path, O_PATH | O_CLOEXEC | flags);
	if (handle >= 0 && is_plain_file(handle)) {
		char same[32];
		snprintf(same, sizeof(same), "/proc/self/fd/%d", handle);
		fd = open(same, reading);
		if (fd < 0 && errno == ENOENT) /* there is no /proc */
			fd = openat(folder, path, reading | flags);
	}
	number = errno;
	release_descriptor(&handle);
	if (fd >= 0 && host_is_hollow(fd)) {
		release_descriptor(&fd);
		number = EFBIG;
	}
	errno = number;
	return fd;
}

int host_open_regular(const char *path)
{
	return host_open_regular_at(AT_FDCWD, path, 0);
}

struct mapping host_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	/* The headers of its sections come last. */
	return (struct mapping){ (const char *)header,
				 header ? header->e_shoff + header->e_shnum * header->e_shentsize
					: 0 };
}

const char *host_user_path(struct arena *arena, const char *variable, const char *usual,
			   const char *name)
{
	const char *folder = secure_getenv(variable) ?: "", *home = secure_getenv("HOME") ?: "";
	if (*folder == '/')
		return arena_printf(arena, "%s/perftally/%s", folder, name);
	return *home == '/' ? arena_printf(arena, "%s/%s/perftally/%s", home, usual, name) : NULL;
}

const char *host_program_folder(struct arena *arena)
{
	char path[PATH_MAX];
	ssize_t length = getauxval(AT_SECURE) ? -1 : readlink("/proc/self/exe", path, sizeof(path));
	const char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
	return slash ? arena_copy_n(arena, path, (size_t)(slash - path)) : NULL;
}

int host_lock_folder(const char *path)
{
	int fd = place_make_folders(path, 0700) ? place_open_folder(path) : -1;
	if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
		release_descriptor(&fd);
	return fd;
}

const char *host_scratch_place(void)
{
	const char *folder = secure_getenv("TMPDIR");
	return folder && *folder == '/' ? folder : _PATH_TMP;
}

struct tally_error *host_scratch_advise(struct tally_error *error, const char *piped)
{
	return piped ? error_advise(error,
				    "set TMPDIR to a folder with room, or give the %s as a file",
				    piped)
		     : error_advise(error, "set TMPDIR to a folder with room");
}

int host_scratch_file(void)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/perftally-XXXXXX", host_scratch_place());
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}
