#include "sample/keeping/holds.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "binary/symbols/cache.h"
#include "host/sched.h"

#define NEW_FOR (3600 * SECOND)

enum {
	MOST_HELD = 8192,
	LEFT_TO_OTHERS = 32, /* descriptors */
	/* The rings wait while a copy is made. */
	LARGEST_COPY = 16 << 20,
	ALL_COPIES = 128 << 20,
};

/* Before Linux 5.8 its number is 0. */
static struct mount_id mount_of(int folder, const char *path)
{
	struct statx file;
	if (statx(folder, path, AT_EMPTY_PATH, STATX_MNT_ID, &file))
		return (struct mount_id){ 0 };
	return (struct mount_id){ makedev(file.stx_dev_major, file.stx_dev_minor),
				  file.stx_mask & STATX_MNT_ID ? file.stx_mnt_id : 0 };
}

void holds_start(struct holds *holds)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	*holds = (struct holds){ .descriptor_limit = files.rlim_cur,
				 .lasting = { mount_of(AT_FDCWD, "/"), mount_of(AT_FDCWD, "/usr"),
					      mount_of(AT_FDCWD, "") } };
}

void holds_free(struct holds *holds)
{
	VEC_EACH(fd, &holds->descriptors)
		release_descriptor(fd);
	tally_error_free(holds->first_failure);
	arena_free(&holds->arena);
}

/* A new descriptor has the lowest free number. */
bool holds_can_spare(const struct holds *holds, int fd, bool precious)
{
	unsigned share = precious ? 1 : 2;
	return holds->descriptors.count < MOST_HELD / share &&
	       (uint64_t)fd + LEFT_TO_OTHERS < holds->descriptor_limit / share;
}

bool holds_should_copy(const struct holds *holds, int fd, const struct stat *file)
{
	struct statfs system;
	if (!file->st_nlink)
		return false;
	/* NFS keeps a name for a file that is open, and its folder then cannot be removed. */
	if (nanoseconds_of(file->st_ctim) + NEW_FOR > host_date() ||
	    (!fstatfs(fd, &system) && system.f_type == NFS_SUPER_MAGIC))
		return true;
	struct mount_id mount = mount_of(fd, "");
	for (size_t i = 0; i < COUNT_OF(holds->lasting); i++)
		if (mount.device == holds->lasting[i].device &&
		    mount.number == holds->lasting[i].number)
			return false;
	return true;
}

void holds_copy(struct holds *holds, int fd, const struct stat *file)
{
	uint64_t size = (uint64_t)file->st_size;
	if (size > MIN(LARGEST_COPY, ALL_COPIES - holds->bytes_copied))
		return;
	AUTO_CLOSE int copy = memfd_create("perftally", MFD_CLOEXEC);
	off_t done = 0;
	struct stat after;
	while (copy >= 0 && done < file->st_size &&
	       sendfile(copy, fd, &done, size - (uint64_t)done) > 0)
		continue;
	if (done < file->st_size || fstat(fd, &after) ||
	    nanoseconds_of(after.st_mtim) != nanoseconds_of(file->st_mtim))
		return;
	if (dup3(copy, fd, O_CLOEXEC) == fd)
		holds->bytes_copied += size;
}

bool holds_adopt(struct holds *holds, int *fd)
{
	if (!VEC_PUSH(&holds->arena, &holds->descriptors, *fd))
		return false;
	*fd = -1;
	return true;
}

void holds_fail(struct holds *holds, struct tally_error *error)
{
	holds->failures++;
	holds->first_failure = error_first(holds->first_failure, error);
}

/* Room is made at the end: that takes too long while rings fill. */
bool holds_store_bytes(struct holds *holds, struct mapping content, struct build_id key,
		       const char *suffix)
{
	struct tally_error *error =
		cache_add(key, suffix, content, CACHE_LIMIT, &holds->bytes_stored);
	if (error)
		holds_fail(holds, error);
	return !error;
}

bool holds_store(struct holds *holds, int fd, struct build_id key, const char *suffix)
{
	AUTO(host_unmap) struct mapping content = { 0 };
	if (host_map_descriptor(fd, &content))
		return holds_store_bytes(holds, content, key, suffix);
	holds_fail(holds, error_system(errno, "cannot read one"));
	return false;
}
