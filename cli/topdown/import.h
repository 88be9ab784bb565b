/*
 * `topdown --import`: metrics from counts that were saved, perhaps on another machine.
 *
 *	import_open()		reads the whole file once, and opens the book of its CPU
 *	import_book()		for the caller to add the user's formulas, and to choose metrics
 *	import_circumstances()	for the caller's metric_set, to which it then adds those
 *	import_next()		for each row, the results of all the set's metrics
 *	import_notes()		what was inferred, and which lines were damaged
 */
#pragma once

#include "cli/common/command.h"
#include "count/metrics/set.h"
#include "report/report.h"

enum {
	OPTION_IMPORT = OPTION_LONG_ONLY + 512,
	OPTION_CPU_MODEL,
	OPTION_ASSUME,
	OPTION_DECIMAL_MARK,
};

/* For import_option(). */
#define IMPORT_OPTIONS                                                                             \
	{ OPTION_IMPORT, "import", "FILE", "analyse what perf stat or perftally stat saved" },     \
		{ OPTION_CPU_MODEL, "cpu-model", "ID",                                             \
		  "the CPU that FILE is from: icelakex, GenuineIntel-6-6A, a MIDR" },              \
		{ OPTION_ASSUME, "assume", "NAME=VALUE",                                           \
		  "what FILE does not say of its machine, as smt_on=1" },                          \
	{                                                                                          \
		OPTION_DECIMAL_MARK, "decimal-mark", "MARK",                                       \
			"point or comma, where FILE leaves doubt"                                  \
	}

/* Zeroed before the first option. */
struct import_options {
	const char *path; /* NULL without --import; "-" is standard input */
	const char *cpu_model;
	char decimal_mark; /* or 0 */
	const char *assumptions[16];
	size_t assumption_count;
};

static inline bool is_import_option(const struct option_spec *option)
{
	return option->id >= OPTION_IMPORT && option->id <= OPTION_DECIMAL_MARK;
}

FALLIBLE import_option(struct import_options *options, const struct option_spec *option,
		       const char *argument);

/* Refuses the other options without --import. */
FALLIBLE import_options_check(const struct import_options *options);

struct import;

FALLIBLE import_open(const struct import_options *options, struct import **import);
void import_close(struct import *import); /* takes NULL */

/* These, and all texts below, live until import_close(). */
struct book *import_book(struct import *import);
struct circumstances import_circumstances(struct import *import);

struct import_outline {
	const char *name;    /* of the file, for people */
	const char *subject; /* what the file says was counted, or NULL */
	size_t row_count;
	bool has_times, has_places, has_runs; /* which labels the rows have */
	bool damaged;		  /* the report is still to be written, and the exit status is 1 */
	bool has_printed_metrics; /* whose counts perf has hidden */
	bool may_inflate_kinds;	  /* perf scales a task's counts as if each kind of core had all its
				     time */
};

struct import_outline import_outline(const struct import *import);

/* Adds those to @book and to @added, the top-down shares as a tree. */
FALLIBLE import_printed(const struct import *import, struct book *book, metric_vec *added);

/* Whether the file has every event that @set->chosen.items[@index] needs for its value. */
bool import_covers(struct import *import, const struct metric_set *set, size_t index);

/* What was counted together: in one run, over one interval, in one place. */
struct import_row {
	size_t run;	   /* from 1, of those that were appended to the file */
	double time;	   /* in seconds, at the end of the interval; NaN without intervals */
	const char *place; /* "CPU3", "S0-D0-C1", a thread, a cgroup; or NULL for everything */
	const struct metric_result *results; /* one for each of @set->chosen */
};

/*
 * The next row in the file's order, or NULL. It lasts until the next call, but the reasons in its
 * results last as @set and @import do. @set must be the same, and unchanged, in every call.
 */
FALLIBLE import_next(struct import *import, const struct metric_set *set,
		     const struct import_row **row);

/* After the rows. Texts are copied into @report. */
void import_notes(const struct import *import, struct report *report);
