/* Reads the stacks of a profile's folder. */
#pragma once

#include "report/document.h"
#include "tools/profile/stacks.h"

/* From what stackfile_write() made. The document tells of damage, and of a lack of memory. */
void stacks_read(struct stacks *stacks, struct document_row top);

/*
 * For a folder without that. A frame is "function" or "function file:line", and @functions tell its
 * binary. @text is cut up. After an error, @stacks has a part.
 */
FALLIBLE stacks_parse_folded(struct stacks *stacks, struct arena *arena,
			     const hot_spot_vec *functions, char *text);

/* For a folder with neither: one stack of a single frame for each function. */
FALLIBLE stacks_of_functions(struct stacks *stacks, struct arena *arena,
			     const hot_spot_vec *functions);

/* What stacks call a function: one without a name goes by its binary. NULL without memory. */
const char *stacks_name(struct arena *arena, const char *function, const char *module);
