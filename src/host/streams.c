#include "host/streams.h"

#include <errno.h>
#include <fcntl.h>

struct tally_error *streams_start(struct streams *streams)
{
	/* Not /dev/null: grep, for one, knows that, and then stops at its first match. */
	AUTO_CLOSE int sink = open("/dev/zero", O_WRONLY | O_CLOEXEC);
	AUTO_CLOSE int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	AUTO_CLOSE int error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (sink < 0 || output < 0 || error < 0)
		return error_system(errno, "cannot prepare to hide the command's output");
	*streams = (struct streams){ sink, { output, error } };
	for (int i = 0; i < 2; i++)
		streams->flags[i] = fcntl(STDOUT_FILENO + i, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
	sink = output = error = -1;
	return NULL;
}

void streams_route(const struct streams *streams, enum stream_route route)
{
	for (int i = 0; i < 2; i++) {
		int from = route == STREAMS_TO_ERROR ? 1 : i;
		dup3(route == STREAMS_HIDDEN ? streams->sink : streams->given[from],
		     STDOUT_FILENO + i, streams->flags[from]);
	}
}

void streams_free(struct streams *streams)
{
	if (!streams->sink)
		return;
	streams_route(streams, STREAMS_AS_GIVEN);
	close(streams->sink);
	close(streams->given[0]);
	close(streams->given[1]);
	streams->sink = 0;
}
