#include "host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>

static _Thread_local struct {
	char path[160]; /* the start of the last one that was opened, or of the one that failed */
	int number;
} misread;

/* Keeps errno. Drivers of clocks have files that always give EIO. */
static void note_failure(void)
{
	const char *path = misread.path;
	if (!misread.number && (text_after(path, "/sys/") || text_after(path, "/proc/")) &&
	    (errno == EMFILE || errno == ENFILE || errno == ENOMEM ||
	     (errno == EIO && !strstr(path, "freq"))))
		misread.number = errno;
}

struct tally_error *host_check_reads(struct tally_error *error)
{
	int number = misread.number;
	misread.number = 0;
	/* A limit that was met is the cause of both, and comes with better advice. */
	if (!number || (error && error->code == TALLY_ERROR_LIMIT))
		return error;
	tally_error_free(error);
	if (number != EMFILE)
		return error_system(number, "cannot read %s", misread.path);
	return error_advise(
		error_new(TALLY_ERROR_LIMIT, "too many open files to read %s", misread.path),
		"raise the hard limit with 'ulimit -n', as root, or count fewer events");
}

PRINTF_LIKE(3, 0)
static int open_formatted(int folder, int flags, const char *format, va_list arguments)
{
	char path[PATH_MAX];
	if ((size_t)vsnprintf(path, sizeof(path), format, arguments) >= sizeof(path)) {
		errno = ENAMETOOLONG;
		return -1;
	}
	if (!misread.number)
		memccpy(misread.path, path, '\0', sizeof(misread.path) - 1);
	return host_open(folder, path, flags);
}

#define OPEN_FROM_ARGUMENTS(folder, flags)                                                         \
	({                                                                                         \
		va_list arguments;                                                                 \
		va_start(arguments, path_format);                                                  \
		int opened = open_formatted(folder, flags, path_format, arguments);                \
		va_end(arguments);                                                                 \
		opened;                                                                            \
	})

static bool read_start(int fd, char *text, size_t size)
{
	ssize_t length = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, text, size - 1));
	if (length < 0) {
		note_failure();
		return false;
	}
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return true;
}

bool host_read(char *text, size_t size, const char *path_format, ...)
{
	AUTO_CLOSE int fd = OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY);
	return read_start(fd, text, size);
}

static bool read_number(int fd, int64_t *number)
{
	char text[32], *end;
	if (!read_start(fd, text, sizeof(text)))
		return false;
	int64_t parsed = strtoll(text, &end, 0);
	if (end == text) {
		errno = EINVAL;
		return false;
	}
	*number = parsed;
	return true;
}

bool host_read_number(int64_t *number, const char *path_format, ...)
{
	AUTO_CLOSE int fd = OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY);
	return read_number(fd, number);
}

bool host_read_number_at(int64_t *number, int folder, const char *path_format, ...)
{
	AUTO_CLOSE int fd = OPEN_FROM_ARGUMENTS(folder, O_RDONLY);
	return read_number(fd, number);
}

static char *read_all(int fd, struct arena *arena, size_t *length)
{
	AUTO_FREE char *bytes = NULL;
	size_t used = 0, size = 0;
	for (ssize_t got = fd < 0 ? -1 : 1; got;) {
		if (got < 0) {
			note_failure();
			return NULL;
		}
		if (used == size) {
			size = size ? size * 2 : HOST_LINE_MAX;
			char *grown = realloc(bytes, size);
			if (!grown)
				return NULL;
			bytes = grown;
		}
		got = TEMP_FAILURE_RETRY(read(fd, bytes + used, size - used));
		used += got > 0 ? (size_t)got : 0;
	}
	if (length)
		*length = used;
	return arena_copy_n(arena, bytes, used);
}

char *host_read_all(struct arena *arena, size_t *length, const char *path_format, ...)
{
	AUTO_CLOSE int fd = OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY);
	return read_all(fd, arena, length);
}

char *host_read_all_at(struct arena *arena, size_t *length, int folder, const char *path_format,
		       ...)
{
	AUTO_CLOSE int fd = OPEN_FROM_ARGUMENTS(folder, O_RDONLY);
	return read_all(fd, arena, length);
}

bool host_exists(const char *path_format, ...)
{
	AUTO_CLOSE int fd = OPEN_FROM_ARGUMENTS(AT_FDCWD, O_PATH);
	if (fd < 0)
		note_failure();
	return fd >= 0;
}

static int by_natural_order(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Closes @fd. */
static bool list(int fd, bool only_folders, struct arena *arena, string_vec *names)
{
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder) {
		note_failure();
		release_descriptor(&fd);
		return false;
	}
	bool whole = true;
	for (struct dirent *entry; whole && (errno = 0, entry = readdir(folder));) {
		if (entry->d_name[0] == '.' || (only_folders && entry->d_type != DT_DIR))
			continue;
		const char *name = arena_copy(arena, entry->d_name);
		whole = name && VEC_PUSH(arena, names, name);
	}
	/* The folder of a process that has ended gives ENOENT, which readdir() hides. */
	whole &= !errno;
	if (!whole)
		note_failure();
	closedir(folder);
	VEC_SORT(names, by_natural_order);
	return whole;
}

bool host_list(struct arena *arena, string_vec *names, const char *path_format, ...)
{
	return list(OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY | O_DIRECTORY), false, arena, names);
}

bool host_list_folders(struct arena *arena, string_vec *names, int folder, const char *path_format,
		       ...)
{
	return list(OPEN_FROM_ARGUMENTS(folder, O_RDONLY | O_DIRECTORY), true, arena, names);
}

const char *host_field(const char *text, const char *key)
{
	size_t length = strlen(key);
	for (const char *line = text; *line; line += *line == '\n') {
		if (strncmp(line, key, length) == 0) {
			const char *colon = line + length + strspn(line + length, " \t");
			if (*colon == ':')
				return colon + 1 + strspn(colon + 1, " \t");
		}
		line = strchrnul(line, '\n');
	}
	return NULL;
}

int host_tracefs(void)
{
	static const char places[][32] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		if (host_exists("%s/events", places[i]))
			return host_open(AT_FDCWD, places[i], O_PATH | O_DIRECTORY);
		if (errno == EACCES)
			return -1;
	}
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}
