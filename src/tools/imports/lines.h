/* The lines of a saved file, freed of what terminals, mail and editors add. Can be read again. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

enum {
	IMPORT_FILE_MAX = 1 << 30,
	IMPORT_LINE_MAX = 32 << 20, /* also of a JSON document */
};

/* A zeroed one can be closed. */
struct lines {
	const char *name; /* for messages */
	FILE *file;
	off_t start, offset, end; /* a file that grows is read to the same end each time */
	char *buffer;
	size_t used, filled, size;
	bool after_return;

	char *text;    /* of the current line; NULL at the end */
	size_t number; /* from 1 */
	bool unended;  /* it is the last, and has no newline */
	bool has_nul;  /* shown as question marks */
	bool again;    /* set this, and lines_next() stays where it is */
};

/* "-" is standard input. */
FALLIBLE lines_open(struct lines *lines, const char *path);
void lines_close(struct lines *lines);
void lines_rewind(struct lines *lines);
FALLIBLE lines_next(struct lines *lines);
