/* Results as the lines of any layout: which there are, what each has derived, and their order. */
#pragma once

#include "tools/stat/result.h"

struct line {
	const struct event *event;
	const char *name;
	struct result result;
	const struct derivation *derivation; /* or NULL */
	struct reading derived;
	const struct row *row;
	bool generated; /* the total of an event in user and kernel mode */
};

/* Only their order is kept, since there can be millions. They borrow the result. */
struct lines {
	const struct stat_result *stat;
	const struct results *results;
	struct line_key *keys;
	size_t count;
	struct reading *operands; /* room for one of each event */
};

/* The reading of @result as it is to be shown. */
struct reading stat_reading(const struct stat_result *stat, const struct result *result,
			    const struct event *event);

/* @results are an interval's, or those of the outcome. */
FALLIBLE stat_lines(const struct stat_result *stat, const struct results *results,
		    struct arena *arena, struct lines *lines);
struct line stat_line(const struct lines *lines, size_t index);

/* Default events that cannot be counted get no line, but to show that all counters are missing. */
bool stat_shows_event(const struct stat_result *stat, const struct event *event);

/* Of a field from USAGE_FIRST to USAGE_LAST. */
const char *stat_time_name(enum usage_field field);
