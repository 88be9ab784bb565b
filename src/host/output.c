#include "host/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "host/files.h"

enum {
	MOST_LINKS = 40, /* as in the kernel */
};

bool host_write_all(int fd, const char *bytes, size_t length)
{
	while (length) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, length));
		if (written >= 0) {
			bytes += written;
			length -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else {
			return false;
		}
	}
	return true;
}

static struct tally_error *cannot_write(const struct output *output, int number)
{
	return error_system(number, "cannot write to %s", output->name);
}

static struct tally_error *use_descriptor(struct output *output, int fd)
{
	int flags = fcntl(fd, F_GETFL);
	if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
		return cannot_write(output, EBADF);
	output->fd = fd;
	return NULL;
}

struct tally_error *output_to_descriptor(struct output *output, int fd)
{
	*output = (struct output){ .fd = -1, .name = "the given descriptor" };
	if (fd == STDOUT_FILENO || fd == STDERR_FILENO)
		output->name = fd == STDOUT_FILENO ? "standard output" : "standard error";
	return use_descriptor(output, fd);
}

static const char *folder_of(const char *path, char buffer[PATH_MAX])
{
	snprintf(buffer, PATH_MAX, "%s", path);
	return dirname(buffer);
}

/* The descriptor that a link such as /proc/self/fd/1 stands for, or -1. */
static int descriptor_behind(const char *link)
{
	char buffer[PATH_MAX];
	struct statfs filesystem;
	struct stat by_name, by_number;
	const char *slash = strrchr(link, '/');
	uint64_t fd;
	bool ours = slash && text_to_u64(slash + 1, 10, &fd) && fd <= INT_MAX &&
		    statfs(folder_of(link, buffer), &filesystem) == 0 &&
		    filesystem.f_type == PROC_SUPER_MAGIC && stat(link, &by_name) == 0 &&
		    fstat((int)fd, &by_number) == 0 && by_name.st_dev == by_number.st_dev &&
		    by_name.st_ino == by_number.st_ino;
	return ours ? (int)fd : -1;
}

/* Unlike realpath(), this follows a link to a file that does not exist yet. */
static struct tally_error *follow_links(struct output *output)
{
	for (int links = 0; links < MOST_LINKS; links++) {
		char target[PATH_MAX] = "", buffer[PATH_MAX], *next;
		if (readlink(output->path, target, sizeof(target) - 1) < 0)
			return NULL;
		int fd = descriptor_behind(output->path);
		if (fd >= 0)
			return use_descriptor(output, fd);
		const char *folder = *target == '/' ? "" : folder_of(output->path, buffer);
		TRY_ALLOC(asprintf(&next, "%s%s%s", folder, *folder ? "/" : "", target) >= 0);
		free(output->path);
		output->path = next;
	}
	return cannot_write(output, ELOOP);
}

enum {
	DRAFT_MAX = PATH_MAX + 32,
};

/* Creates a file beside @path, and names it in @draft. */
static int open_draft(const char *path, char draft[DRAFT_MAX])
{
	char buffer[PATH_MAX];
	snprintf(draft, DRAFT_MAX, "%s/.perftally-XXXXXX", folder_of(path, buffer));
	return mkostemp(draft, O_CLOEXEC);
}

/* By trying: permissions do not tell that /dev/fd, say, takes no new files. */
static struct tally_error *check_creation(const struct output *output)
{
	char draft[DRAFT_MAX];
	AUTO_CLOSE int fd = open_draft(output->path, draft);
	if (fd < 0)
		return cannot_write(output, errno);
	unlink(draft);
	return NULL;
}

struct tally_error *output_to_file(struct output *output, const char *path)
{
	*output = (struct output){ .fd = -1, .name = path };
	if (!*path)
		return error_new(TALLY_ERROR_INVALID, "the name of the output file is empty");
	TRY_ALLOC(output->path = strdup(path));
	TRY(follow_links(output));
	if (output->fd >= 0)
		return NULL;

	struct stat file;
	if (stat(path, &file))
		return errno != ENOENT || path[strlen(path) - 1] == '/'
			       ? cannot_write(output, errno)
			       : check_creation(output);
	if (!S_ISREG(file.st_mode)) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		output->owns_fd = output->fd >= 0;
		return output->owns_fd ? NULL : cannot_write(output, errno);
	}
	return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) ? cannot_write(output, errno) : NULL;
}

struct tally_error *output_to_published_file(struct output *output, const char *path)
{
	TRY(output_to_file(output, path));
	output->mode = OUTPUT_PUBLISH;
	return output->fd < 0 ? check_creation(output) : NULL;
}

/* Writes all of @content. False, with errno set, if it could not. */
typedef bool content_writer(int fd, void *content);

static bool write_and_close(int fd, content_writer *writer, void *content)
{
	if (fd < 0)
		return false;
	bool written = writer(fd, content);
	return close(fd) == 0 && written;
}

/* umask() cannot be asked without setting it, which the other threads of a program would feel. */
static mode_t creation_mask(void)
{
	char status[HOST_LINE_MAX] = "";
	host_read(status, sizeof(status), "/proc/self/status");
	const char *field = host_field(status, "Umask");
	if (field)
		return (mode_t)strtoul(field, NULL, 8);
	mode_t mask = umask(0077);
	umask(mask);
	return mask;
}

/* Gives a new file the owner and mode of the one that it replaces, or those of any new file. */
static bool take_after(int fd, const char *path)
{
	struct stat old;
	if (stat(path, &old) == 0)
		return fchown(fd, old.st_uid, old.st_gid) == 0 &&
		       fchmod(fd, old.st_mode & 0777) == 0;
	fchmod(fd, 0666 & ~creation_mask());
	return true;
}

static bool replace_file(const struct output *output, content_writer *writer, void *content)
{
	const char *path = output->path;
	char draft[DRAFT_MAX];
	int fd = open_draft(path, draft);
	if (fd < 0)
		return false;
	bool alike = output->mode == OUTPUT_PUBLISH ? fchmod(fd, 0644) == 0 : take_after(fd, path);
	if (!alike)
		close(fd);
	else if (write_and_close(fd, writer, content) && rename(draft, path) == 0)
		return true;
	int number = errno;
	unlink(draft);
	errno = number;
	return false;
}

/* Some files can be written but not replaced: another user's, or a mount point. */
static bool is_irreplaceable(int number)
{
	return number == EACCES || number == EPERM || number == EBUSY || number == EROFS;
}

/* A new file, since whoever has the earlier one open could go on reading that. */
static int open_private(struct output *output)
{
	char draft[DRAFT_MAX];
	output->replaced = MAX(open(output->path, O_PATH | O_CLOEXEC), 0);
	int fd = open_draft(output->path, draft);
	if (fd >= 0 && rename(draft, output->path) == 0)
		return fd;
	int number = errno;
	if (fd >= 0)
		unlink(draft);
	release_descriptor(&fd);
	if (is_irreplaceable(number)) {
		fd = open(output->path, O_WRONLY | O_CLOEXEC);
		if (fd >= 0 && fchmod(fd, 0600) == 0 && ftruncate(fd, 0) == 0)
			return fd;
		number = errno;
		release_descriptor(&fd);
	}
	errno = number;
	return -1;
}

static struct tally_error *put(struct output *output, content_writer *writer, void *content)
{
	if (output->fd < 0 && output->mode != OUTPUT_REPLACE && output->mode != OUTPUT_PUBLISH) {
		int flags = O_WRONLY | O_CREAT | O_CLOEXEC |
			    (output->mode == OUTPUT_APPEND ? O_APPEND : O_TRUNC);
		output->fd = output->mode == OUTPUT_PRIVATE ? open_private(output)
							    : open(output->path, flags, 0666);
		output->owns_fd = output->fd >= 0;
		if (!output->owns_fd)
			return cannot_write(output, errno);
	}
	if (output->fd >= 0)
		return writer(output->fd, content) ? NULL : cannot_write(output, errno);
	if (replace_file(output, writer, content))
		return NULL;
	if (output->mode == OUTPUT_REPLACE && is_irreplaceable(errno) &&
	    write_and_close(open(output->path, O_WRONLY | O_TRUNC | O_CLOEXEC), writer, content))
		return NULL;
	return cannot_write(output, errno);
}

struct block {
	const char *bytes;
	size_t length;
};

static bool write_block(int fd, void *content)
{
	const struct block *block = content;
	return host_write_all(fd, block->bytes, block->length);
}

struct tally_error *output_write(struct output *output, const char *bytes, size_t length)
{
	return put(output, write_block, &(struct block){ bytes, length });
}

struct composition {
	output_composer *compose;
	void *context;
	struct tally_error *error;
	int fd, write_error;
};

static ssize_t write_piece(void *content, const char *bytes, size_t length)
{
	struct composition *composition = content;
	if (!composition->write_error && !host_write_all(composition->fd, bytes, length))
		composition->write_error = errno;
	return composition->write_error ? 0 : (ssize_t)length;
}

static bool write_composition(int fd, void *content)
{
	struct composition *composition = content;
	char buffer[64 * 1024];
	FILE *stream =
		fopencookie(composition, "w", (cookie_io_functions_t){ .write = write_piece });
	if (!stream)
		return false;
	composition->fd = fd;
	setvbuf(stream, buffer, _IOFBF, sizeof(buffer));
	composition->error = composition->compose(composition->context, stream);
	fclose(stream);
	errno = composition->error ? ECANCELED : composition->write_error;
	return !errno;
}

struct tally_error *output_compose(struct output *output, output_composer *compose, void *context)
{
	struct composition composition = { compose, context };
	struct tally_error *error = put(output, write_composition, &composition);
	return error_first(composition.error, error);
}

struct tally_error *output_rewrite_start(struct output *output, const void *bytes, size_t length)
{
	if (lseek(output->fd, 0, SEEK_SET) || !host_write_all(output->fd, bytes, length))
		return cannot_write(output, errno);
	return NULL;
}

bool output_has_content(const struct output *output)
{
	struct stat file;
	return (output->fd >= 0 ? fstat(output->fd, &file) : stat(output->path, &file)) == 0 &&
	       S_ISREG(file.st_mode) && file.st_size;
}

unsigned output_terminal_width(const struct output *output)
{
	struct winsize size;
	return output->fd >= 0 && ioctl(output->fd, TIOCGWINSZ, &size) == 0 ? size.ws_col ?: 80 : 0;
}

void output_free(struct output *output)
{
	if (output->owns_fd)
		close(output->fd);
	if (output->replaced)
		close(output->replaced);
	free(output->path);
	*output = (struct output){ .fd = -1 };
}
