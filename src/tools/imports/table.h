/*
 * What `perf stat --metric-only` and `--topdown` print: a line of headings, and rows of perf's own
 * metrics. perf leaves out values, and even headings, without a trace, so they need not line up.
 */
#pragma once

#include "tools/imports/record.h"

enum {
	CELLS_MAX = 256,
};

/* The words of a line of text, its fields in -x, or its values in -j. */
struct cells {
	struct cell_text {
		const char *text;
		size_t gap;	 /* before it, in text */
		const char *key; /* in -j */
	} items[CELLS_MAX];
	size_t count;
	char storage[2 * RECORD_MAX];
};

struct table_column {
	char name[64]; /* "" if nothing can be made of it */
	char unit[32], pmu[32];
	unsigned level;	  /* in the top-down tree; 0 if it is no share */
	bool is_fraction; /* a share that is not in percent */
	bool is_phrase;	  /* as "bad speculation", which versions up to 6.3 print */
};

struct metric_table {
	size_t count;	  /* 0 before the headings */
	char separator;	  /* of -x, or 0 */
	bool is_certain;  /* nothing but perf would have printed such headings */
	bool has_kinds;	  /* of core, which the headings repeat and do not name */
	bool is_unheaded; /* the columns are those that --topdown has in 6.1 */
	struct table_column columns[CELLS_MAX];
};

/* table_cells.c. At blanks if @separator is 0. False if it is too long, or has too many cells. */
bool cells_split(struct cells *cells, const char *line, char separator);
bool cells_split_json(struct cells *cells, const char *line);

/* The mark that ends a line of -x, or 0. */
char cells_separator(const char *line);

/* table_headings.c. Each cell is a title; with @are_words, a word of one. */
bool table_read_headings(struct metric_table *table, const struct cells *cells, bool are_words);

/* For rows without headings: the first level, or two, in the order of perf 6.1. */
void table_assume_shares(struct metric_table *table, unsigned levels);
