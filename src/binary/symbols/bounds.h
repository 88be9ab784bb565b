/* Where functions start and end according to .eh_frame, which stripping leaves. */
#pragma once

#include "binary/symbols/debug_data.h"
#include "binary/symbols/spans.h"

/* A zeroed one has none. Only the spans need freeing. */
struct bounds {
	const struct libdw *call;
	const unsigned char *ident;
	uint64_t address;
	Elf_Data *entries; /* or NULL */
	/* The linker's .eh_frame_hdr: each function's start and entry, counted from that section.
	 */
	uint64_t index_address;
	const uint8_t *pairs; /* or NULL */
	size_t pair_count;
	bool listed;
	struct spans functions;
};

struct bounds bounds_of_image(const struct libdw *call, const struct image *image);

/* *@function is empty if none holds @address. */
FALLIBLE bounds_find(struct bounds *all, uint64_t address, struct span *function);
