#include "host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>

struct tally_error *misread_check(const struct misread *misread, struct tally_error *error)
{
	/* A limit that was met is the cause of both, and comes with better advice. */
	if (!misread->number || (error && error->code == TALLY_ERROR_LIMIT))
		return error;
	tally_error_free(error);
	if (misread->number != EMFILE)
		return error_system(misread->number, "cannot read %s", misread->path);
	return error_advise(
		error_new(TALLY_ERROR_LIMIT, "too many open files to read %s", misread->path),
		"raise the hard limit with 'ulimit -n', as root, or count fewer events");
}

/* Drivers of clocks have files that always give EIO. */
void misread_note(struct misread *misread, const char *path)
{
	bool hides_file = errno == EMFILE || errno == ENFILE || errno == ENOMEM ||
			  (errno == EIO && !strstr(path, "freq"));
	if (hides_file && misread && !misread->number) {
		misread->number = errno;
		memccpy(misread->path, path, '\0', sizeof(misread->path) - 1);
	}
}

static bool noted(struct misread *misread, const char *path, bool done)
{
	if (!done)
		misread_note(misread, path);
	return done;
}

/* Declares `path` and `fd`. A path that is cut short here is still too long for the kernel. */
#define OPEN_FROM_ARGUMENTS(folder, flags)                                                         \
	char path[PATH_MAX + 1];                                                                   \
	va_list arguments;                                                                         \
	va_start(arguments, path_format);                                                          \
	vsnprintf(path, sizeof(path), path_format, arguments);                                     \
	va_end(arguments);                                                                         \
	AUTO_CLOSE int fd = host_open(folder, path, flags)

static bool read_start(int fd, char *text, size_t size)
{
	ssize_t length = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, text, size - 1));
	if (length < 0)
		return false;
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return true;
}

bool host_read(struct misread *misread, char *text, size_t size, const char *path_format, ...)
{
	OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY);
	return noted(misread, path, read_start(fd, text, size));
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

bool host_read_number(struct misread *misread, int64_t *number, const char *path_format, ...)
{
	OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY);
	return noted(misread, path, read_number(fd, number));
}

bool host_read_number_at(int64_t *number, int folder, const char *path_format, ...)
{
	OPEN_FROM_ARGUMENTS(folder, O_RDONLY);
	return read_number(fd, number);
}

bool host_read_cpus(struct misread *misread, struct cpus *cpus, const char *path_format, ...)
{
	char list[HOST_LINE_MAX];
	OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY);
	if (noted(misread, path, read_start(fd, list, sizeof(list))) && cpus_parse(list, cpus))
		return true;
	*cpus = (struct cpus){ 0 };
	return false;
}

static char *read_all(int fd, struct arena *arena, size_t *length)
{
	AUTO_FREE char *bytes = NULL;
	size_t used = 0, size = 0;
	for (ssize_t got = fd < 0 ? -1 : 1; got;) {
		if (got < 0)
			return NULL;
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

char *host_read_all(struct misread *misread, struct arena *arena, size_t *length,
		    const char *path_format, ...)
{
	OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY);
	char *text = read_all(fd, arena, length);
	return noted(misread, path, text) ? text : NULL;
}

char *host_read_all_at(struct arena *arena, size_t *length, int folder, const char *path_format,
		       ...)
{
	OPEN_FROM_ARGUMENTS(folder, O_RDONLY);
	return read_all(fd, arena, length);
}

bool host_exists(struct misread *misread, const char *path_format, ...)
{
	OPEN_FROM_ARGUMENTS(AT_FDCWD, O_PATH);
	return noted(misread, path, fd >= 0);
}

static int by_natural_order(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Takes *@fd over, if it can. */
static bool list(int *fd, bool only_folders, struct arena *arena, string_vec *names)
{
	DIR *folder = *fd < 0 ? NULL : fdopendir(*fd);
	if (!folder)
		return false;
	*fd = -1;
	bool whole = true;
	for (struct dirent *entry; whole && (errno = 0, entry = readdir(folder));) {
		if (entry->d_name[0] == '.' || (only_folders && entry->d_type != DT_DIR))
			continue;
		const char *name = arena_copy(arena, entry->d_name);
		whole = name && VEC_PUSH(arena, names, name);
	}
	/* The folder of a process that has ended gives ENOENT, which readdir() hides. */
	int number = whole ? errno : ENOMEM;
	closedir(folder);
	VEC_SORT(names, by_natural_order);
	errno = number;
	return !number;
}

bool host_list(struct misread *misread, struct arena *arena, string_vec *names,
	       const char *path_format, ...)
{
	OPEN_FROM_ARGUMENTS(AT_FDCWD, O_RDONLY | O_DIRECTORY);
	return noted(misread, path, list(&fd, false, arena, names));
}

bool host_list_folders(struct misread *misread, struct arena *arena, string_vec *names, int folder,
		       const char *path_format, ...)
{
	OPEN_FROM_ARGUMENTS(folder, O_RDONLY | O_DIRECTORY);
	return noted(misread, path, list(&fd, true, arena, names));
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
		struct misread misread = { 0 };
		if (host_exists(&misread, "%s/events", places[i]))
			return host_open(AT_FDCWD, places[i], O_PATH | O_DIRECTORY);
		if (errno == EACCES || misread.number)
			return -1;
	}
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}
