#include "host/process/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "host/storage/output.h"
#include "host/storage/storage.h"

enum {
	PIPE_SIZE = 64 * 1024,
};

void replay_start(struct replay *replay, bool repeats)
{
	*replay = (struct replay){ .spool = -1, .feed = -1, .fed = -1 };
	struct stat input;
	if (!repeats || fstat(STDIN_FILENO, &input))
		return;
	if (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)) {
		replay->kind = REPLAY_STREAM;
	} else if (S_ISREG(input.st_mode) || S_ISBLK(input.st_mode)) {
		replay->kind = REPLAY_FILE;
		replay->file_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	}
}

void replay_free(struct replay *replay)
{
	if (replay->kind != REPLAY_STREAM)
		return;
	release_descriptor(&replay->spool);
	release_descriptor(&replay->feed);
	release_descriptor(&replay->fed);
}

static struct tally_error *cannot_save(void)
{
	return host_scratch_advise(
		error_system(errno, "cannot save standard input for the next run"), "input");
}

/* Moves up to @most bytes from the stream to the spool. */
static struct tally_error *save(struct replay *replay, size_t most)
{
	char bytes[PIPE_SIZE];
	ssize_t length = read(STDIN_FILENO, bytes, MIN(most, sizeof(bytes)));
	if (length < 0)
		return errno == EAGAIN ? NULL : error_system(errno, "cannot read standard input");
	replay->stream_ended = length == 0;
	if (length && replay->spool < 0) {
		replay->spool = host_scratch_file();
		if (replay->spool < 0)
			return cannot_save();
	}
	if (!host_write_all(replay->spool, bytes, (size_t)length))
		return cannot_save();
	replay->saved += length;
	return NULL;
}

/* Of the bytes lent, takes from the stream those that the command has read. */
static struct tally_error *settle_loan(struct replay *replay)
{
	int unread = 0;
	ioctl(replay->fed, FIONREAD, &unread);
	ssize_t used = replay->lent - unread;
	replay->lent = 0;
	if (used > 0)
		TRY(save(replay, (size_t)used));
	replay->sent = replay->saved;
	return NULL;
}

static struct tally_error *send_saved(struct replay *replay)
{
	if (replay->sent < replay->saved &&
	    sendfile(replay->feed, replay->spool, &replay->sent,
		     (size_t)(replay->saved - replay->sent)) < 0 &&
	    errno != EAGAIN)
		return error_system(errno, "cannot pass standard input on");
	if (replay->sent == replay->saved && replay->stream_ended)
		release_descriptor(&replay->feed);
	return NULL;
}

struct tally_error *replay_begin_run(struct replay *replay, int *input)
{
	*input = -1;
	if (replay->kind == REPLAY_FILE && lseek(STDIN_FILENO, replay->file_start, SEEK_SET) < 0)
		return error_system(errno, "cannot rewind standard input");
	if (replay->kind != REPLAY_STREAM)
		return NULL;

	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot make a pipe for standard input");
	*input = replay->fed = ends[0];
	replay->feed = ends[1];
	fcntl(replay->feed, F_SETFL, O_NONBLOCK);
	replay->sent = 0;
	replay->waits_for_stream = false;
	/* A pipe of one page has room again exactly when the command has read what was in it. */
	if (!replay->saved)
		fcntl(replay->feed, F_SETPIPE_SZ, 1);
	return send_saved(replay);
}

struct pollfd replay_wanted(const struct replay *replay)
{
	if (replay->feed >= 0 && replay->waits_for_stream)
		return (struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN };
	return (struct pollfd){ .fd = replay->feed, .events = POLLOUT };
}

struct tally_error *replay_feed(struct replay *replay)
{
	if (replay->waits_for_stream) {
		replay->waits_for_stream = false;
		/* Only lend the first bytes: a command that reads none must not use any up. */
		if (!replay->saved) {
			ssize_t lent = tee(STDIN_FILENO, replay->feed, PIPE_BUF, SPLICE_F_NONBLOCK);
			replay->lent = MAX(lent, 0);
			if (replay->lent)
				return NULL;
		}
		TRY(save(replay, PIPE_SIZE));
	} else if (replay->lent) {
		TRY(settle_loan(replay));
		fcntl(replay->feed, F_SETPIPE_SZ, PIPE_SIZE);
	} else if (replay->sent == replay->saved) {
		replay->waits_for_stream = true;
	}
	return send_saved(replay);
}

struct tally_error *replay_end_run(struct replay *replay)
{
	struct tally_error *error = replay->lent ? settle_loan(replay) : NULL;
	release_descriptor(&replay->feed);
	release_descriptor(&replay->fed);
	return error;
}
