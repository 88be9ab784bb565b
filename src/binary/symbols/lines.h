/* Source lines and inlined calls by address. A unit of compilation is indexed when first needed. */
#pragma once

#include "binary/symbols/debug_data.h"
#include "binary/symbols/names.h"
#include "binary/symbols/spans.h"
#include "binary/symbols/symbol.h"

/* A zeroed one can be used and freed. */
struct lines {
	struct arena arena;
	bool indexed;
	VEC(struct source_unit) units;
	struct spans spans;
};

/* Adds the frames at @address, the innermost first; or none. A function may be NULL. */
FALLIBLE lines_find(struct lines *lines, const struct debug_data *data, struct names *names,
		    uint64_t address, struct arena *arena, source_frame_vec *frames);
void lines_free(struct lines *lines);
