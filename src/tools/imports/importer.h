/* What the files of this folder share: lines become blocks of counts, and blocks become rows. */
#pragma once

#include "base/dictionary.h"
#include "base/memstream.h"
#include "tools/imports/lines.h"
#include "tools/imports/outline.h"
#include "tools/imports/record.h"
#include "tools/imports/table.h"

/* What is decided from the file as a whole, before any line is believed. */
struct habits {
	unsigned marks; /* the decimal marks that it shows; or the user's */
	bool mark_given;
	bool has_headings, has_times;
	bool lacks_counts;		   /* so that any table of metrics will do */
	bool has_layout;		   /* by which its counts differ from a number and a word */
	char separator[SEPARATOR_MAX + 1]; /* of -x, or "" */
	enum extent extent;		   /* of its first line */
};

/* The counts of one run or interval. */
struct block {
	size_t run;
	double time;
	double length;	/* of an interval, or NaN */
	bool delimited; /* the file says where it starts */
};

enum own_column {
	OWN_EVENT,
	OWN_VALUE,
	OWN_STATUS,
	OWN_UNIT,
	OWN_COVERAGE,
	OWN_LOW,
	OWN_HIGH,
	OWN_CAUSE,
	OWN_TIME,
	OWN_CGROUP,
	OWN_THREAD,
	OWN_TID,
	OWN_CPU,
	OWN_CORE,
	OWN_CLUSTER,
	OWN_CACHE,
	OWN_DIE,
	OWN_SOCKET,
	OWN_NODE,
	OWN_COLUMN_COUNT,
};

struct own_layout {
	char separator[2];
	size_t width;			  /* 0 before a header */
	size_t columns[OWN_COLUMN_COUNT]; /* the width, where it has none */
};

/* What holds for the top-down shares that follow. perf does not repeat a title. */
struct printed_shares {
	bool titled;
	char pmu[32];
	double coverage;
	size_t uncovered; /* how many of the last counts are shares whose percentage may follow */
};

/* Everything that starts afresh with each reading of the file. */
struct progress {
	struct block open, closed;
	size_t closed_count; /* the first of the counts are the closed block's */
	bool ended;
	bool started, breaks; /* since the last count: "# started on"; any sign of another run */
	bool in_section;      /* between a heading and the elapsed time */
	bool among_counts, takes_sequel, had_percent, has_machine;
	enum extent extent; /* of the last count */
	size_t intervals;   /* of the open block's run, before it */
	size_t extra_runs;

	struct printed_shares shares;
	struct own_layout own_csv;
	struct metric_table table;
};

struct importer {
	struct arena arena;
	struct lines lines;
	struct habits habits;
	struct progress progress;
	bool first_reading; /* which fills the outline */
	struct archive_outline outline;
	struct dictionary events, places, causes;
	VEC(struct archive_count) counts;
	struct record record, spare;
	struct cells cells;
	struct metric_table spare_table;
	struct memstream object; /* of JSON, gathered from several lines */
};

struct label {
	double time;
	const char *place, *cgroup, *event, *unit;
	size_t sources;
	const char *metric_unit;
};

/* blocks.c */
FALLIBLE importer_add(struct importer *importer, const struct label *label, struct reading reading);
FALLIBLE importer_add_clock(struct importer *importer, const char *event, double seconds);
void importer_close_block(struct importer *importer);
FALLIBLE importer_damage(struct importer *importer, const char *cause);
FALLIBLE importer_keep_cause(struct importer *importer, const char *text, const char **kept);

/* importer.c */
FALLIBLE importer_survey(struct importer *importer);
FALLIBLE importer_take_line(struct importer *importer);

/* *@value is NaN if @text is no number. One that can be read in two ways is an error. */
FALLIBLE importer_number(struct importer *importer, const char *text, bool whole,
			 long double *value);

/* printed.c */
FALLIBLE importer_take_share(struct importer *importer, const struct record *record);

/* @value is NULL if it is not known which of the row's is @column's. */
FALLIBLE importer_add_column(struct importer *importer, struct label label,
			     const struct table_column *column, const double *value);

/* table_rows.c. Each says whether the line was a table's. */
bool importer_try_table_headings(struct importer *importer, const char *line);
FALLIBLE importer_try_table_row(struct importer *importer, const char *line, bool *taken);
FALLIBLE importer_try_table_object(struct importer *importer, const char *object, bool *taken);

/* own.c */
FALLIBLE own_json_read(struct importer *importer, const char *document);
bool own_csv_begin(struct importer *importer, const char *header);
FALLIBLE own_csv_read(struct importer *importer, const char *line);
