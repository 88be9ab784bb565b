/* What is asked of a recording's hot spots, and what the tables of the answer share. */
#pragma once

#include "report/readings.h"
#include "sample/hotspots/accesses.h"
#include "sample/hotspots/calltree.h"
#include "tools/report/recorded.h"

/* Whole stacks for other tools, in place of tables. */
enum stack_export {
	EXPORT_NONE,
	EXPORT_FOLDED,
	EXPORT_SPEEDSCOPE,
};

/* A zeroed one gives all functions of perf.data, for people. */
struct hotspots_request {
	struct recorded_choice from;
	enum format format; /* in which the report will be rendered */
	enum stack_export export;
	unsigned keys; /* of enum sort_key; 0 for functions */
	bool flat;     /* stacks are not read */
	bool inlines, by_total;
	uint64_t top; /* rows of a table for people; 0 for all */

	bool tree;
	const char *callers, *callees; /* of the function with this name */
	double least_share;	       /* in percent, of a call in any of those trees */
};

/* A zeroed one can be freed. */
struct hotspots_view {
	struct report report;
	struct recorded recorded;

	/* The rest is for the files that make the report. */
	const struct hotspots_request *request;
	unsigned keys;
	access_vec accesses;
	size_t event;		 /* that is being shown */
	struct labels labels[3]; /* for the table, for graphs, and for functions alone */
	struct calltree tree;	 /* the last that was asked for */
	size_t tree_event;
};

struct labels *view_labels(struct hotspots_view *view, unsigned keys);
FALLIBLE view_tree(struct hotspots_view *view, unsigned keys); /* into its .tree */
unsigned view_graph_keys(const struct hotspots_view *view);
bool view_is_for_people(const struct hotspots_view *view);

/* People get a table for each event, and machines one for all. Its audience is set here. */
struct table *view_event_table(struct hotspots_view *view, struct table table);

/* As "cycles, @what: shares estimated from 1234 samples". @what may be empty. */
const char *view_heading(struct hotspots_view *view, const char *what);

/* How many of @count rows to show. A note tells of the others, which are @what. */
size_t view_top(struct hotspots_view *view, size_t count, const char *what);

/* Every table of code ends with these columns. */
enum {
	CODE_MODULE,
	CODE_PATH,
	CODE_FILE,
	CODE_LINE,
	CODE_INLINED,
	CODE_SOURCE, /* the file and the line together */
	CODE_NAME,
	CODE_COLUMN_COUNT,
};

/* clang-format off */
#define CODE_COLUMNS \
	{ "module", FOR_ALL }, { "path", FOR_MACHINES }, { "file", FOR_MACHINES }, \
	{ "line", FOR_MACHINES }, { "inlined", FOR_MACHINES }, { "line", FOR_PEOPLE }, \
	{ "name", FOR_ALL, "function" }
/* clang-format on */

FALLIBLE view_code_cells(struct hotspots_view *view, const struct labels *labels, uint32_t code,
			 struct cell cells[static CODE_COLUMN_COUNT]);

/* Machines get @name alone and whole. People get its start, between @before and @after. */
struct cell view_name_cell(struct hotspots_view *view, const char *before, const char *name,
			   const char *after);

struct cell view_event_cell(const struct hotspots_view *view);

/* Nanoseconds, which people see as seconds. The second is absent unless waits are shown beside. */
struct cell cell_seconds(uint64_t time);
struct cell view_period_as_time(const struct hotspots_view *view, uint64_t period);
