/* Metrics that a command prints: the matches of a pattern in its output, counted or summed. */
#pragma once

#include "base/pattern.h"
#include "base/vec.h"

struct tap {
	struct pattern pattern;
	bool sums; /* the numbers in its first group, or in the whole match */
	double total;
	size_t matches;	 /* in all runs */
	char misfit[40]; /* a match that was no number, or empty */
};

enum {
	TAP_LINE_MAX = 64 * 1024, /* a longer line is taken as several */
};

struct tap_reader {
	VEC(struct tap *) taps;
	size_t length;
	char line[TAP_LINE_MAX + 1];
};

/* Sets the taps to zero, for a new run. */
void taps_begin(struct tap_reader *reader);

/* @state is a struct tap_reader. */
void taps_read(void *state, const char *bytes, size_t length);
void taps_end(struct tap_reader *reader);
