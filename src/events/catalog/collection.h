/* A catalog in memory, on its way from vendors' files to a file of ours. */
#pragma once

#include "events/catalog/catalog.h"

enum {
	MOST_EVENTS = 100000, /* in one table */
	MOST_METRICS = 10000,
	MOST_ROWS = 4096,
	DEEPEST_LEVEL = 9,
	LONGEST_RETIRE_LATENCY = 100000, /* in cycles */
};

struct collected {
	const char *name, *source, *chosen_id; /* see struct stored_table */
	VEC(struct vendor_event) events;
	VEC(struct metric) metrics;
	size_t number; /* among the collection's tables */
};

struct collected_row {
	const char *pattern;
	struct collected *table;
};

/* A zeroed one is empty. */
struct collection {
	struct arena arena;
	VEC(struct collected *) tables;
	VEC(struct collected_row) rows;

	string_vec missing;  /* files that a mapfile names, and that are not there */
	string_vec left_out; /* events and metrics that cannot be put in perf's terms */
};

void collection_free(struct collection *collection);

/* Adds a copy of @like, which has the names. */
FALLIBLE collection_add_table(struct collection *collection, struct collected like,
			      struct collected **table);
FALLIBLE collection_add_row(struct collection *collection, const char *pattern,
			    struct collected *table);

/* Drops the tables that no row has. */
void collection_drop_unused(struct collection *collection);

static inline bool collected_is_empty(const struct collected *table)
{
	return !table->events.count && !table->metrics.count;
}

/* Puts @table in order. Of entries with one name and PMU, the last is kept. */
FALLIBLE collected_settle(struct collected *table);

/* Of a settled table. NULL if there is none. */
struct vendor_event *collected_event(const struct collected *table, const char *name);
struct metric *collected_metric(const struct collected *table, const char *name);

/* Replaces the file at @path, whole or not at all. The tables are settled. */
FALLIBLE collection_write(const struct collection *collection, const char *path);
