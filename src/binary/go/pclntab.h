/*
 * The table of functions, lines and inlined calls that Go's runtime needs, and that stripping
 * therefore leaves. As Go 1.16 and later write it, for little-endian machines.
 */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* A segment of the program, with its pointers as they are once it is loaded at its own address. */
struct go_segment {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
	bool writable;
};

typedef VEC(struct go_segment) go_segment_vec;

struct go_bytes {
	const uint8_t *at;
	size_t size;
};

/* A zeroed one is empty. It borrows from the segments. */
struct go_table {
	go_segment_vec segments;
	unsigned version; /* 16, 18 or 20: the first Go 1.N with this layout */
	unsigned word;	  /* bytes in a pointer */
	unsigned quantum; /* bytes in the shortest instruction */
	size_t count;	  /* of functions */
	struct go_bytes names, units, files, values, functions;
	uint64_t text;		/* what the functions' addresses count from */
	uint64_t function_data; /* likewise, of their trees of inlined calls */
};

/* False, with @table empty, if the program has none that can be read. */
bool go_table_find(struct go_table *table, go_segment_vec segments, unsigned word);

struct go_function {
	uint64_t start, end;
	const char *name; /* NULL if the table is damaged */
};

struct go_function go_function_at(const struct go_table *table, size_t index);

struct go_frame {
	const char *function, *file; /* either may be NULL */
	unsigned line, first_line;   /* or 0 */
};

enum {
	GO_DEEPEST_INLINING = 128,
};

/* Fills in the frames at @address, from the innermost inlined call out, and gives their number. */
size_t go_frames_at(const struct go_table *table, uint64_t address,
		    struct go_frame frames[static GO_DEEPEST_INLINING]);
