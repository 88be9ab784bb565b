#include "host/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <paths.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

bool host_map(const char *path, struct mapping *mapping)
{
	struct stat file;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, &file))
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

const char *host_program_folder(struct arena *arena)
{
	char path[PATH_MAX];
	ssize_t length = getauxval(AT_SECURE) ? -1 : readlink("/proc/self/exe", path, sizeof(path));
	const char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
	return slash ? arena_copy_n(arena, path, (size_t)(slash - path)) : NULL;
}

int host_lock_folder(const char *path)
{
	AUTO_FREE char *part = strdup(path);
	if (!part)
		return -1;
	for (char *slash = part; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(part, 0700);
	}
	if (mkdir(path, 0700) && errno != EEXIST)
		return -1;
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)))
		release_descriptor(&fd);
	return fd;
}

int host_scratch_file(void)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/perftally-XXXXXX", getenv("TMPDIR") ?: _PATH_TMP);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}
