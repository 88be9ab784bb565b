/* Where functions start and end according to .eh_frame, which stripping leaves. */
#pragma once

#include "binary/symbols/debug_data.h"
#include "binary/symbols/spans.h"

struct eh_frame {
	const struct libdw *call;
	const unsigned char *ident;
	uint64_t address;
	Elf_Data *data;
};

/* The linker's .eh_frame_hdr: each function's start and entry, counted from the section. */
struct frame_index {
	struct eh_frame table;
	uint64_t address;
	const uint8_t *pairs;
	size_t count;
};

/* A zeroed one can be used. Only the spans need freeing. */
struct bounds {
	bool indexed, listed;
	struct frame_index index;
	struct spans functions;
};

/* *@function is empty if none holds @address. */
FALLIBLE bounds_find(struct bounds *all, const struct libdw *call, const struct image *image,
		     uint64_t address, struct span *function);

/* Adds all of them, unsorted. */
FALLIBLE bounds_list(const struct libdw *call, const struct image *image, struct spans *functions);
