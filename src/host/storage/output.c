#include "host/storage/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "host/storage/claims.h"
#include "host/storage/replace.h"
#include "host/storage/storage.h"

enum {
	MOST_NAMES = 10000, /* that are tried for a new file */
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
	return place_explain(error_system(number, "cannot write to %s", output->name));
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

/* @fd is what an open has just given. */
static struct tally_error *own(struct output *output, int fd)
{
	output->fd = fd;
	output->owns_fd = fd >= 0;
	return fd < 0 ? cannot_write(output, errno) : NULL;
}

static const char *kind_of(const struct output *output)
{
	return output->mode == OUTPUT_PRIVATE ? "recording" : "report";
}

static struct tally_error *spare_inputs(const struct output *output, const struct place *place)
{
	struct stat file;
	if (output->mode == OUTPUT_UPDATE || !place_stat(place, &file))
		return NULL;
	return claims_check_file(&file, output->name, kind_of(output));
}

struct tally_error *output_to_file(struct output *output, const char *path, enum output_mode mode)
{
	*output = (struct output){ .mode = mode, .fd = -1, .name = path };
	if (!*path)
		return error_new(TALLY_ERROR_INVALID, "the name of the output file is empty");
	TRY_ALLOC(output->path = strdup(path));
	AUTO(place_free) struct place place;
	if (!place_find(&place, path))
		return cannot_write(output, errno);
	int fd = place_own_descriptor(&place);
	if (fd >= 0)
		return use_descriptor(output, fd);

	struct stat file;
	bool exists = place_stat(&place, &file);
	if (!exists && errno != ENOENT)
		return cannot_write(output, errno);
	if (exists && !S_ISREG(file.st_mode))
		return own(output, place_open(&place, O_WRONLY, 0));
	TRY(spare_inputs(output, &place));
	TRY(claim_output(&place, output->path, kind_of(output),
			 mode == OUTPUT_UPDATE	 ? CLAIM_UPDATES
			 : mode == OUTPUT_APPEND ? CLAIM_APPENDS
						 : CLAIM_REPLACES));
	if (exists && faccessat(place.folder, place.name, W_OK, AT_EACCESS))
		return cannot_write(output, errno);
	bool is_new = !exists || mode == OUTPUT_PUBLISH;
	return !is_new || replace_is_possible(&place) ? NULL : cannot_write(output, errno);
}

struct tally_error *output_claim_for_command(const char *path)
{
	AUTO(place_free) struct place place;
	if (!place_find(&place, path))
		return place_explain(error_system(errno, "cannot open %.200s", path));
	return claim_output(&place, path, "command's output", CLAIM_CAPTURES);
}

struct tally_error *output_open_for_command(const char *path, int *fd)
{
	AUTO(place_free) struct place place;
	*fd = place_find(&place, path) ? place_open(&place, O_WRONLY | O_CREAT | O_APPEND, 0666)
				       : -1;
	return *fd < 0 ? place_explain(error_system(errno, "cannot open %.200s", path)) : NULL;
}

static bool move_into(const struct place *place, const char *name)
{
	return renameat(place->folder, name, place->folder, place->name) == 0;
}

/* Gives a descriptor that writes to the file. */
static int make_private(const struct place *place)
{
	int fd = place_open(place, O_WRONLY, 0);
	if (fd < 0 || fchmod(fd, 0600) == 0)
		return fd;
	int number = errno;
	close(fd);
	errno = number;
	return -1;
}

/* NAME.partial, or with a number: one that is there is another run's, and may be growing. */
static int open_partial(struct output *output, const struct place *place)
{
	int fd = -1;
	errno = EEXIST;
	for (int i = 1; fd < 0 && errno == EEXIST && i < MOST_NAMES; i++) {
		int length = snprintf(output->partial, sizeof(output->partial),
				      "%.230s" OUTPUT_PARTIAL, place->name);
		if (i > 1)
			snprintf(output->partial + length, sizeof(output->partial) - (size_t)length,
				 "-%d", i);
		fd = openat(place->folder, output->partial, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
			    0600);
	}
	if (fd < 0)
		*output->partial = '\0';
	return fd;
}

/* A new file, since whoever has the earlier one open could go on reading that. */
static int open_private(struct output *output, const struct place *place)
{
	struct stat earlier;
	bool nothing_to_lose = place_stat(place, &earlier) ? !earlier.st_size : errno == ENOENT;
	int fd = open_partial(output, place);
	if (fd >= 0) {
		if (nothing_to_lose && move_into(place, output->partial))
			*output->partial = '\0';
		return fd;
	}
	fd = is_irreplaceable(errno) ? make_private(place) : -1;
	if (fd < 0 || nothing_to_lose)
		return fd;
	close(fd);
	output->grows_elsewhere = true;
	return host_scratch_file();
}

/* The way may have changed during the run, and more inputs may be known. */
static struct tally_error *find_anew(const struct output *output, struct place *place)
{
	return place_find(place, output->path) ? spare_inputs(output, place)
					       : cannot_write(output, errno);
}

struct tally_error *output_finish(struct output *output)
{
	if (!*output->partial && !output->grows_elsewhere)
		return NULL;
	AUTO(place_free) struct place place;
	TRY(find_anew(output, &place));
	if (!output->grows_elsewhere && move_into(&place, output->partial)) {
		*output->partial = '\0';
		return NULL;
	}
	AUTO_CLOSE int earlier =
		output->grows_elsewhere || is_irreplaceable(errno) ? make_private(&place) : -1;
	if (earlier < 0 || !overwrite_file(&place, output->fd))
		return cannot_write(output, errno);
	output_discard_partial(output);
	output->grows_elsewhere = false;
	return NULL;
}

void output_discard_partial(struct output *output)
{
	if (!*output->partial)
		return;
	AUTO(place_free) struct place place;
	if (place_find(&place, output->path))
		unlinkat(place.folder, output->partial, 0);
	*output->partial = '\0';
}

static struct tally_error *put_whole(const struct output *output, const struct place *place,
				     content_writer *writer, void *content)
{
	bool for_all = output->mode == OUTPUT_PUBLISH;
	if (replace_file(place, for_all, writer, content))
		return NULL;
	if (for_all || !is_irreplaceable(errno))
		return cannot_write(output, errno);
	AUTO_CLOSE int whole = memfd_create("report", MFD_CLOEXEC);
	if (whole < 0 || !writer(whole, content) || !overwrite_file(place, whole))
		return cannot_write(output, errno);
	return NULL;
}

static struct tally_error *put(struct output *output, content_writer *writer, void *content)
{
	if (output->fd < 0) {
		AUTO(place_free) struct place place;
		TRY(find_anew(output, &place));
		if (output->mode == OUTPUT_REPLACE || output->mode == OUTPUT_UPDATE ||
		    output->mode == OUTPUT_PUBLISH)
			return put_whole(output, &place, writer, content);
		int flags =
			O_WRONLY | O_CREAT | (output->mode == OUTPUT_APPEND ? O_APPEND : O_TRUNC);
		TRY(own(output, output->mode == OUTPUT_PRIVATE ? open_private(output, &place)
							       : place_open(&place, flags, 0666)));
	}
	return writer(output->fd, content) ? NULL : cannot_write(output, errno);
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

struct tally_error *output_write_memory(struct output *output, struct memstream *memory)
{
	TRY_ALLOC(memstream_text(memory));
	return output_write(output, memory->bytes, memory->size);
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
	composition->write_error = 0;
	setvbuf(stream, buffer, _IOFBF, sizeof(buffer));
	__fsetlocking(stream, FSETLOCKING_BYCALLER);
	composition->error = composition->compose(composition->context, stream);
	/* A failed write is the cause of whatever the composer made of it. */
	if (composition->write_error)
		tally_error_free(TAKE(composition->error));
	if (composition->error)
		composition->write_error = ECANCELED;
	fclose(stream);
	errno = composition->write_error;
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
	if (output->path)
		claim_release_output(output->path);
	free(output->path);
	*output = (struct output){ .fd = -1 };
}
