/* What one line of `perf stat` says, in any of its three layouts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	RECORD_MAX = 4096, /* longer lines are not perf's */
	FIELDS_MAX = 64,
	SEPARATOR_MAX = 8,
};

enum record_kind {
	RECORD_OTHER, /* a prompt, the program's output, or a metric of perf's */
	RECORD_COUNT,
	RECORD_SEQUEL,	   /* to the count above, and may have its percentage */
	RECORD_UNREADABLE, /* a count, if it is firm or stands among counts */
	RECORD_START,	   /* "# started on" */
	RECORD_HEADING,	   /* with what was counted as its event */
	RECORD_TABLE,	   /* the title of the times of --table */
	RECORD_SECONDS,	   /* a time below the counts, as an event */
};

/* How far a line of -x goes: one that stops before the others do was cut. */
enum extent {
	EXTENT_NAME,
	EXTENT_ROUNDED_PERCENT,
	EXTENT_PERCENT,
	EXTENT_METRIC,
};

/* Texts point into its own storage, and are NULL where the line has none. */
struct record {
	enum record_kind kind;
	double time, percent; /* or NaN */
	const char *place, *cgroup, *event, *unit, *value;
	const char *decimal; /* another number of the line, which shows the decimal mark */
	bool firm;	     /* nothing but perf would have printed it */
	bool aligned;	     /* in text, its columns have kept their spaces */
	bool is_csv;
	bool fractional; /* any count may have decimals in this layout */
	enum extent extent;

	/* Of a line without a count. */
	const char *title_pmu; /* if it has the title of top-down shares: the kind of core, or "" */
	const char *node;      /* if it has such a share */
	double share;	       /* in percent, or NaN */

	size_t stored;
	char storage[3 * RECORD_MAX];
};

void record_clear(struct record *record);

/* A terminated copy; or "" if the storage is full, which no line within RECORD_MAX makes it. */
char *record_keep(struct record *record, const char *text, size_t length);

/* A spreadsheet's "1.234E+03" as "1234", unless it has lost digits. Anything else stays. */
char *record_expand(struct record *record, char *text);

/* printed.c. The length of the title that @text starts with, as "TopdownL1 (cpu_core)"; or 0. */
size_t record_take_title(struct record *record, const char *text);

/* Keeps a metric of perf's if it is a top-down share. @unit is as "%  tma_retiring". */
void record_take_share(struct record *record, const char *value, const char *unit);

/* Questions about a word or a field. */
bool word_is_value(const char *word); /* a number, or "<not counted>" and the like */
bool word_is_cpu(const char *word);
bool word_is_cpu_group(const char *word); /* "S0-D0-C1", "N0": the number of its CPUs follows */
bool word_is_thread(const char *word);
bool word_is_unit(const char *word);
bool word_may_be_event(const char *word);
bool word_is_like_event(const char *word); /* more than like a word of prose */

/* Where @line has a number with nine decimals, as the end of an interval is; or NULL. */
const char *find_interval_time(const char *line);

/* Fields without their quotes and outer spaces, kept in @record. False if they are too many. */
struct fields {
	char *items[FIELDS_MAX + 4]; /* those past the count are "" */
	size_t count;
};
bool fields_split(struct fields *fields, struct record *record, const char *line,
		  const char *separator);

/* These clear @record, and fill it. */
void perf_text_read(struct record *record, const char *line);
void perf_csv_read(struct record *record, const char *line, const char *separator);
void perf_json_read(struct record *record, const char *object);

bool perf_json_is_place(const char *key); /* other than "cpu" */

/* Finds a separator with which @line is a count, and reads that. */
bool perf_csv_discover(struct record *record, const char *line, char separator[SEPARATOR_MAX + 1]);
