/*
 * The same standard input for every run. A file is rewound. A pipe is passed on and saved as the
 * command reads it. A terminal or device is left as it is.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct replay {
	enum {
		REPLAY_NOTHING,
		REPLAY_FILE,
		REPLAY_STREAM
	} kind;
	off_t file_start;

	int spool;	   /* what has been taken from the stream */
	off_t saved, sent; /* bytes in the spool, and bytes of it that this run has been given */
	ssize_t lent;	   /* bytes given to this run that are still in the stream too */
	bool stream_ended;
	bool waits_for_stream;
	int feed, fed; /* our end of this run's pipe, and the command's */
};

/* With @repeats false, every run simply inherits standard input. */
void replay_start(struct replay *replay, bool repeats);
void replay_free(struct replay *replay);

/* @input is the descriptor for the next run to read, or -1 for standard input itself. */
FALLIBLE replay_begin_run(struct replay *replay, int *input);

/* What to wait for before replay_feed(); the descriptor is -1 if there is nothing. */
struct pollfd replay_wanted(const struct replay *replay);
FALLIBLE replay_feed(struct replay *replay);

FALLIBLE replay_end_run(struct replay *replay);
