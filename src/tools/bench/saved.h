/* Results that `bench --save` wrote, as a baseline. */
#pragma once

#include "tools/bench/verdict.h"

/* What must be the same for results to compare. */
struct machine_identity {
	const char *architecture, *cpu, *kernel;
	unsigned cpu_count;
};

FALLIBLE machine_identify(struct arena *arena, struct machine_identity *identity);

/* A zeroed one can be freed. */
struct saved {
	struct trials trials;
	struct machine_identity machine;
	const char *tuned; /* the settings of --tune; may be empty */
	struct baseline baseline;
};

/* Reads @path, and matches its commands and metrics to those of @ours, or says why it cannot. */
FALLIBLE saved_load(struct saved *saved, const char *path, const struct trials *ours,
		    const struct machine_identity *here);
void saved_free(struct saved *saved);
