/* Reading a folder or file of vendors' data, in whichever format it turns out to be. */
#pragma once

#include "events/catalog/collection.h"

struct source {
	const char *path;
	const char *cpu_id; /* the one CPU to read it for; may be NULL */
	const char *core;   /* the PMU of a hybrid CPU, for files that do not say; may be NULL */
};

/* Fills an empty @collection with tables that are settled, and whose metrics are sound. */
FALLIBLE source_read(const struct source *source, struct collection *collection);
