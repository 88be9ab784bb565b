/* What `perftally report` shows of a recording, apart from its options. */
#pragma once

#include "cli/common/recorded.h"
#include "sample/hotspots/accesses.h"
#include "sample/hotspots/calltree.h"

/* A zeroed one gives all functions, for people. */
struct report_choice {
	enum format format;
	unsigned keys; /* of enum sort_key; 0 for functions */
	bool flat;     /* stacks are not read */
	bool inlines, by_total;
	bool needs_threads; /* whatever the keys */
	size_t top;	    /* rows of a table for people; 0 for all */

	bool tree;
	const char *callers, *callees; /* of the function with this name */
	double least_share;	       /* in percent, of a call in any of those trees */
};

/* Zeroed but for its choice, it can be loaded. It must outlive any report that is made of it. */
struct report_view {
	struct report_choice choice;
	struct recorded recorded;
	struct accesses accesses;

	struct report *report;
	size_t event;		 /* that is being shown */
	struct labels labels[3]; /* for the table, for graphs, and for functions alone */
	struct calltree tree;	 /* the last that was asked for */
	size_t tree_event;
};

FALLIBLE report_view_load(struct report_view *view, const struct recorded_choice *from);
void report_view_free(struct report_view *view);

/* Adds the fields, tables and flame graphs, but neither a title nor recorded_notes(). */
FALLIBLE report_view_add(struct report_view *view, struct report *report);

/* The rest is for its own files. */

struct labels *report_view_labels(struct report_view *view, unsigned keys);
FALLIBLE report_view_tree(struct report_view *view, unsigned keys); /* into its .tree */
unsigned report_graph_keys(const struct report_choice *choice);
bool report_for_people(const struct report_choice *choice);
bool report_has_stacks(const struct report_view *view);

/* People get a table for each event, and machines one for all. */
struct table *report_view_table(struct report_view *view, struct table table);

/* As "cycles, @what: shares estimated from 1234 samples". @what may be empty. */
const char *report_view_heading(struct report_view *view, const char *what);

/* How many of @count rows to show. A note tells of the others, which are @what. */
size_t report_view_top(struct report_view *view, size_t count, const char *what);

/* Every table of code ends with these columns. */
enum {
	CODE_MODULE,
	CODE_PATH,
	CODE_FILE,
	CODE_LINE,
	CODE_INLINED,
	CODE_NAME,
	CODE_SHOWN_MODULE,
	CODE_SHOWN_LINE,
	CODE_SHOWN_NAME,
	CODE_COLUMN_COUNT,
};

/* clang-format off */
#define CODE_COLUMNS \
	{ "module", FOR_MACHINES }, { "path", FOR_MACHINES }, { "file", FOR_MACHINES }, \
	{ "line", FOR_MACHINES }, { "inlined", FOR_MACHINES }, { "name", FOR_MACHINES }, \
	{ "module", FOR_PEOPLE }, { "line", FOR_PEOPLE }, { "function", FOR_PEOPLE }
/* clang-format on */

void report_code_cells(struct report_view *view, const struct labels *labels, uint32_t code,
		       struct cell cells[static CODE_COLUMN_COUNT]);
struct cell report_name_cell(struct report_view *view, const char *name); /* for people */

struct table *report_start_hotspots(struct report_view *view, unsigned keys);
FALLIBLE report_add_hotspots(struct report_view *view, unsigned keys);
FALLIBLE report_add_trees(struct report_view *view);
FALLIBLE report_check_names(struct report_view *view); /* of --callers and --callees */
FALLIBLE report_add_accesses(struct report_view *view);
