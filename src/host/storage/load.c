#include "host/storage/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

struct tally_error *host_load_text(struct arena *arena, const char *path, size_t most, char **text,
				   size_t *length)
{
	struct stat file;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0 || fstat(fd, &file))
		return error_system(errno, "cannot read %.200s", path);
	/* A pipe has no size. One byte more shows the end of a file without a second call. */
	size_t room = S_ISREG(file.st_mode) ? (size_t)file.st_size + 1 : BUFSIZ, used = 0;
	for (char *bytes = NULL; used <= most && (size_t)file.st_size <= most;
	     room = 2 * room < most ? 2 * room : most + 1) {
		char *larger = arena_array(arena, room + 1, 1);
		TRY_ALLOC(larger);
		bytes = used ? memcpy(larger, bytes, used) : larger;
		for (ssize_t got = 1; got && used < room; used += (size_t)got) {
			if (used && used == (size_t)file.st_size)
				break;
			got = TEMP_FAILURE_RETRY(read(fd, bytes + used, room - used));
			if (got < 0)
				return error_system(errno, "cannot read %.200s", path);
		}
		if (used < room && used <= most) {
			*text = (char *)text_after(bytes, "\xef\xbb\xbf") ?: bytes;
			*length = used - (size_t)(*text - bytes);
			return NULL;
		}
	}
	return error_new(TALLY_ERROR_LIMIT, "%.200s has more than %zu MiB", path, most >> 20);
}
