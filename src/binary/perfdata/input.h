/*
 * A recording's bytes, at any offset. They are read, not mapped: a file that shrinks then raises
 * no signal, and a large one takes no memory.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct input {
	const char *name;     /* for messages */
	int fd;		      /* for the owner to close, also after a failure */
	uint64_t start, size; /* as when it was opened */
	uint64_t modified;    /* in nanoseconds since 1970; 0 for a pipe */
};

/* A pipe is saved to its end first, unless it does not start with @magic. */
FALLIBLE input_open(struct input *input, const char *path, uint64_t magic);

/* *@size becomes less at the end of the file. */
FALLIBLE input_read(const struct input *input, uint64_t offset, void *bytes, size_t *size);
