/*
 * A stream that writes to memory. When memory runs out, glibc's open_memstream() drops bytes or the
 * whole text, and neither ferror() nor fclose() tells.
 */
#pragma once

#include <stdio.h>

/* It is one thread's, and must not move. A zeroed one can be freed. */
struct memstream {
	FILE *stream;
	char *bytes;	       /* terminated */
	size_t size, capacity; /* after memstream_text(), a size of 0 starts afresh */
};

/* Gives its stream, or NULL without memory. */
FILE *memstream_open(struct memstream *memory);

/* Brings its bytes and size up to date, and gives the bytes; or NULL if any were lost. */
char *memstream_text(struct memstream *memory);

void memstream_free(struct memstream *memory);
