/*
 * The door for all output. A file appears whole or not at all, no other user's link is followed
 * (place.h), and no input of the run is replaced (claims.h).
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memstream.h"

#define OUTPUT_PARTIAL ".partial"

enum output_mode {
	OUTPUT_REPLACE,
	OUTPUT_UPDATE, /* the same, for a file that is meant to be read and then replaced */
	OUTPUT_STREAM, /* the file is emptied at the first write, and grows with each */
	OUTPUT_APPEND,
	OUTPUT_PRIVATE, /* a stream, into a new file that only its owner can read */
	OUTPUT_PUBLISH, /* replaced by a file that all can read, and never written in place */
};

struct output {
	enum output_mode mode;
	const char *name; /* for messages */
	int fd;		  /* written in place, if not -1 */
	bool owns_fd;
	char *path; /* otherwise the file to replace */
	/* Unless empty, the name under which a private stream grows beside an earlier file. */
	char partial[NAME_MAX + 1];
	bool grows_elsewhere; /* instead, without a name: that folder takes no new files */
};

/* Both fail now if the writing is bound to. Neither changes what a file holds. */
FALLIBLE output_to_descriptor(struct output *output, int fd);
FALLIBLE output_to_file(struct output *output, const char *path, enum output_mode mode);

/* For a command to write to: first the claim on @path, and later a descriptor that appends. */
FALLIBLE output_claim_for_command(const char *path);
FALLIBLE output_open_for_command(const char *path, int *fd);

FALLIBLE output_write(struct output *output, const char *bytes, size_t length);
FALLIBLE output_write_memory(struct output *output, struct memstream *memory);
FALLIBLE output_rewrite_start(struct output *output, const void *bytes, size_t length);
bool output_has_content(const struct output *output);	     /* it is a file that is not empty */
unsigned output_terminal_width(const struct output *output); /* 0 for anything but a terminal */

/* As output_write(), for more than should be held in memory. @compose may be called twice. */
typedef struct tally_error *output_composer(void *context, FILE *out);
FALLIBLE output_compose(struct output *output, output_composer *compose, void *context);

/* A private stream replaces an earlier file only here. Otherwise both stay, unless discarded. */
FALLIBLE output_finish(struct output *output);
void output_discard_partial(struct output *output);

/* Accepts a zeroed struct. */
void output_free(struct output *output);

/* False, with errno set, unless every byte was written. */
bool host_write_all(int fd, const char *bytes, size_t length);
