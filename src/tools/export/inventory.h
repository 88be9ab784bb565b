/* Which counters are free and who has the rest, in the form that a time series can take. */
#pragma once

#include "count/counters/census.h"
#include "count/holders/holders.h"
#include "tools/export/watch.h"

enum {
	HOLDINGS_MAX = 256, /* any user can open events, under any number of names */
};

/* The enabled events of all holders that are alike in these. */
struct holding {
	const char *kind, *name, *counter, *pinned;
	size_t events;
};

/* A zeroed one has not been taken, and can be freed. */
struct inventory {
	struct arena arena;
	struct machine machine;
	uint64_t date;
	census_vec counters;
	VEC(struct holding) holdings; /* the watch's own among them */
	const char *source;	      /* of the holders: "bpf" or "procfs"; NULL if none answered */
	bool complete;
};

/*
 * Replaces what @inventory held, and keeps whichever half did not fail. It runs for a moment on
 * each CPU that @watch counts and this process may use, and takes no counter from anybody.
 */
FALLIBLE inventory_take(struct inventory *inventory, const struct watch *watch);
void inventory_free(struct inventory *inventory);
