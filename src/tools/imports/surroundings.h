/* What formulas may ask about the machine that a file is from, and how the file shows it. */
#pragma once

#include "tools/imports/matcher.h"

struct surroundings {
	struct circumstances circumstances;
	VEC(struct reason) inferences; /* for the reader of the report to check */
};

/*
 * Opens @matcher's book for @surroundings->circumstances.cpu_id, which may be NULL, and settles
 * what it can of the facts that are still unknown there.
 */
FALLIBLE surroundings_find(struct surroundings *surroundings, struct book *book,
			   struct matcher *matcher);
