#include "host/process/streams.h"

#include <errno.h>
#include <fcntl.h>

struct tally_error *streams_start(struct streams *streams)
{
	/* Not /dev/null: grep, for one, knows that, and then stops at its first match. */
	return streams_start_into(streams, open("/dev/zero", O_WRONLY | O_CLOEXEC));
}

struct tally_error *streams_start_into(struct streams *streams, int sink)
{
	*streams = (struct streams){ sink, { -1, -1 } };
	for (int i = 0; i < 2; i++) {
		if (sink < 0 ||
		    (streams->given[i] = fcntl(STDOUT_FILENO + i, F_DUPFD_CLOEXEC, 0)) < 0)
			return error_system(errno, "cannot prepare to hide the command's output");
		streams->flags[i] = fcntl(STDOUT_FILENO + i, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
	}
	return NULL;
}

void streams_route(const struct streams *streams, enum stream_route route)
{
	for (int i = 0; i < 2; i++) {
		int from = route == STREAMS_TO_ERROR ? 1 : i;
		bool hidden = route == STREAMS_HIDDEN || (route == STREAMS_ONLY_ERROR && !i);
		dup3(hidden ? streams->sink : streams->given[from], STDOUT_FILENO + i,
		     streams->flags[from]);
	}
}

void streams_free(struct streams *streams)
{
	if (!streams->sink)
		return;
	streams_route(streams, STREAMS_AS_GIVEN);
	release_descriptor(&streams->sink);
	release_descriptor(&streams->given[0]);
	release_descriptor(&streams->given[1]);
}
