/* The tree of counts that were saved, perhaps on another machine. These are called in order. */
#pragma once

#include "tools/topdown/view.h"

struct import_options {
	const char *path; /* "-" is standard input */
	const char *cpu_model;
	char decimal_mark;	     /* or 0 */
	const char *assumptions[16]; /* each as NAME=VALUE */
	size_t assumption_count;
};

/* Reads the whole file once, and chooses the nodes. @topdown is as for topdown_run(). */
FALLIBLE topdown_import(const struct topdown_request *request, const struct import_options *options,
			struct topdown_result *topdown);

/*
 * A report is made in memory, but for the CSV of a log, which *@streams. It is an error if it is
 * too large for either.
 */
FALLIBLE topdown_import_streams(const struct topdown_result *topdown, enum format format,
				bool *streams);

/* Where it streams, each row's tables go to @send, and @report gets only the notes. */
typedef struct tally_error *part_sender(void *to, const struct report *part);
FALLIBLE topdown_import_report(struct topdown_result *topdown, struct topdown_view options,
			       part_sender *send, void *to, struct report *report);

/* Fails if the report has no value at all, unless the file's damage may be why. */
FALLIBLE topdown_import_check(const struct topdown_result *topdown);

void import_close(struct import *import); /* for topdown_result_free(); takes NULL */
