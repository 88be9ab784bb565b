#include "host/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/text.h"
#include "host/sched.h"

#define NAME "perftally-"

void *host_memory_map(size_t size, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTDUMP);
	return memory;
}

void host_memory_unmap(void *memory, size_t size)
{
	if (memory)
		munmap(memory, size);
}

/*
 * An address is the descriptor's link in procfs, a colon, and a stamp. The stamp is in the memory's
 * name too, so that an address which outlives us cannot lead to another file.
 */
void *host_memory_offer(size_t *size, int *fd, char *address, size_t address_size)
{
	char name[40];
	uint64_t stamp = host_now();
	snprintf(name, sizeof(name), NAME "%" PRIx64, stamp);
	struct rlimit limit = { RLIM_INFINITY };
	getrlimit(RLIMIT_FSIZE, &limit);
	*size = MIN(*size, limit.rlim_cur);

	/* Sealed, or another process could cut it short under us. */
	*fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (*fd < 0)
		return NULL;
	void *memory = ftruncate(*fd, (off_t)*size) || fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK)
			       ? NULL
			       : host_memory_map(*size, *fd);
	if (memory)
		snprintf(address, address_size, "/proc/%d/fd/%d:%" PRIx64, getpid(), *fd, stamp);
	else
		release_descriptor(fd);
	return memory;
}

void *host_memory_join(const char *address, size_t *size)
{
	char link[64], wanted[96], found[96] = "";
	const char *stamp = strchrnul(address, ':');
	snprintf(link, sizeof(link), "%.*s", (int)(stamp - address), address);
	snprintf(wanted, sizeof(wanted), "/memfd:" NAME "%s (deleted)", stamp + !!*stamp);
	if (readlink(link, found, sizeof(found) - 1) < 0)
		return NULL;
	if (!text_equal(found, wanted)) {
		errno = ESTALE;
		return NULL;
	}
	AUTO_CLOSE int fd = (int)TEMP_FAILURE_RETRY(open(link, O_RDWR | O_CLOEXEC));
	struct stat file;
	if (fd < 0 || fstat(fd, &file))
		return NULL;
	*size = (size_t)file.st_size;
	return host_memory_map(*size, fd);
}
