#include "host/storage/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <string.h>

#include "host/storage/storage.h"

enum {
	MOST_SWEEPS = 100,
};

/* A command that is dying with us may still add a file. */
static void remove_folder(int fd, void *path)
{
	DIR *listing = fdopendir(fd);
	for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
		for (const struct dirent *entry; listing && (entry = readdir(listing));)
			unlinkat(fd, entry->d_name, 0);
		if (rmdir(path) == 0 || errno != ENOTEMPTY || !listing)
			break;
		rewinddir(listing);
	}
	if (listing)
		closedir(listing);
	else if (fd >= 0)
		close(fd);
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

struct tally_error *scratch_folder_make(struct scratch_folder *folder)
{
	const char *parent = strchr(host_scratch_place(), '%') ? _PATH_TMP : host_scratch_place();
	char *name;
	TRY_ALLOC(asprintf(&name, "%s/perftally-XXXXXX", parent) >= 0);
	AUTO_FREE char *path = name;
	if (!mkdtemp(path))
		return host_scratch_advise(error_system(errno, "cannot make %s", path), NULL);
	*folder = (struct scratch_folder){ TAKE(path) };
	AUTO_CLOSE int fd = open_folder(folder->path);
	if (fd < 0)
		return error_system(errno, "cannot open %s", folder->path);
	return guardian_start(&folder->guardian, remove_folder, fd, folder->path);
}

void scratch_folder_free(struct scratch_folder *folder)
{
	if (!folder->path)
		return;
	guardian_finish(&folder->guardian);
	/* In case the guardian never started, or was killed. */
	remove_folder(open_folder(folder->path), folder->path);
	free(TAKE(folder->path));
}
