#include "binary/perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "host/sched.h"
#include "host/storage/output.h"
#include "host/storage/storage.h"

static struct tally_error *cannot_read(const struct input *input)
{
	return error_system(errno, "cannot read %s", input->name);
}

static struct tally_error *cannot_save(const struct input *input)
{
	return host_scratch_advise(
		error_system(errno, "cannot save %s to read it twice", input->name), "recording");
}

static struct tally_error *save_stream(struct input *input, uint64_t magic)
{
	AUTO_CLOSE int stream = input->fd;
	input->fd = host_scratch_file();
	if (input->fd < 0)
		return cannot_save(input);
	for (;;) {
		char bytes[64 * 1024];
		ssize_t length = TEMP_FAILURE_RETRY(read(stream, bytes, sizeof(bytes)));
		if (length <= 0)
			return length ? cannot_read(input) : NULL;
		if (!host_write_all(input->fd, bytes, (size_t)length))
			return cannot_save(input);
		size_t seen = input->size;
		input->size += (size_t)length;
		if (seen < sizeof(magic) && memcmp(bytes, (const char *)&magic + seen,
						   MIN(input->size, sizeof(magic)) - seen) != 0)
			return NULL;
	}
}

struct tally_error *input_open(struct input *input, const char *path, uint64_t magic)
{
	bool standard = !strcmp(path, "-");
	*input = (struct input){
		.name = standard ? "standard input" : path,
		.fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
	};
	struct stat file;
	if (input->fd < 0 || fstat(input->fd, &file))
		return error_advise(
			cannot_read(input), "%s",
			errno == EACCES ? "a recording is for its maker alone: ask for a copy"
					: "name a file that 'perftally record' or perf has made");
	if (S_ISDIR(file.st_mode) || isatty(input->fd))
		return error_advise(error_new(TALLY_ERROR_INVALID, "%s is a %s, not a recording",
					      input->name,
					      S_ISDIR(file.st_mode) ? "folder" : "terminal"),
				    "name a perf.data file; for the folder that 'perf record "
				    "--threads' leaves, use 'perf report'");
	if (!S_ISREG(file.st_mode))
		return save_stream(input, magic);
	input->modified = nanoseconds_of(file.st_mtim);
	off_t start = lseek(input->fd, 0, SEEK_CUR);
	input->start = (uint64_t)MIN(MAX(start, 0), file.st_size);
	input->size = (uint64_t)file.st_size - input->start;
	return NULL;
}

struct tally_error *input_read(const struct input *input, uint64_t offset, void *bytes,
			       size_t *size)
{
	size_t wanted = offset < input->size ? MIN(*size, input->size - offset) : 0;
	for (*size = 0; *size < wanted;) {
		ssize_t length =
			TEMP_FAILURE_RETRY(pread(input->fd, (char *)bytes + *size, wanted - *size,
						 (off_t)(input->start + offset + *size)));
		if (length <= 0)
			return length ? cannot_read(input) : NULL;
		*size += (size_t)length;
	}
	return NULL;
}
