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

int host_open_regular(const char *path)
{
	struct stat file;
	struct statfs system;
	if (stat(path, &file) || statfs(path, &system))
		return -1;
	errno = EINVAL;
	if (!S_ISREG(file.st_mode) || system.f_type == PROC_SUPER_MAGIC ||
	    system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
	    system.f_type == TRACEFS_MAGIC)
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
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
