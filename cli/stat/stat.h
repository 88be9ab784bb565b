/* One call of `perftally stat`: what the dialects of other tools build on. */
#pragma once

#include "cli/common/counting.h"
#include "count/tune/tuner.h"
#include "tools/stat/lines.h"

enum {
	OPTION_NO_MERGE = OPTION_AFTER_COUNTING,
	OPTION_HYBRID_MERGE,
	OPTION_APPEND,
	OPTION_LOG_FD,
	OPTION_NO_BIG_NUM,
	OPTION_NO_CSV_SUMMARY,
	OPTION_QUIET,
	OPTION_PRINT_HW_COUNTER,
	OPTION_DEVFREQ,
	OPTION_ALREADY_SO,
	OPTION_LACKING,
	OPTION_AFTER_STAT,
};

struct dialect {
	const char *words[3];	  /* that call it, up to a NULL */
	int fd;			  /* where results go without -o */
	output_composer *compose; /* of a struct showing; NULL for our own formats, with notes */
	bool csv;		  /* for a composer that has a second layout */
};

/* The options of perf's three forms. */
struct perf_options {
	const char *separator; /* -x */
	bool json, no_big_numbers, no_csv_summary;
	bool no_merge, hybrid_merge, topdown; /* what these mean depends on the version */
};

/* It starts zeroed but for its dialect, and must not move. */
struct stat_call {
	struct dialect dialect;
	struct counting counting;
	struct perf_options perf;
	bool verbose, quiet, only_counters, use_devfreq_counters;

	struct tuner tuner;
	struct stat_result result;
	size_t intervals_shown;
	bool inexact;
};

struct showing {
	const struct stat_call *call;
	const struct results *results; /* an interval's, or with @final the whole experiment's */
	bool final;
};

/* For layouts whose columns cannot be empty: what is no thread's, such as a package's count. */
#define NO_THREAD "system"

void stat_call_free(struct stat_call *call);

/* Takes and checks all the options of stat_command. The second takes one; @call is the call. */
FALLIBLE stat_parse(struct stat_call *call, int argc, char **argv);
FALLIBLE stat_option(void *call, const struct option_spec *option, const char *argument);

/* Acts on --use-devfreq-counters. */
FALLIBLE stat_free_counters(struct stat_call *call);

/* Does what the options ask. @arguments are all that followed the dialect's words. */
FALLIBLE stat_execute(struct stat_call *call, char *const *arguments, struct ending *ending);
