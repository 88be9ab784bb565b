/* What a file of saved counts holds: its events and rows, and the facts that it states. */
#pragma once

#include "base/reading.h"
#include "base/vec.h"
#include "count/metrics/set.h"

enum {
	ARCHIVE_EVENTS_MAX = 16384,
	ARCHIVE_PLACES_MAX = 1 << 18,
	ARCHIVE_BLOCK_MAX = 1 << 19, /* counts in one interval or run */
	ARCHIVE_ROW_MAX = 8192,
	ARCHIVE_DAMAGE_SHOWN = 5,
};

struct archive_event {
	const char *name;	 /* as the file spells it */
	size_t sources;		 /* PMUs that the file says were added up in it, or 0 */
	const char *metric_unit; /* if it is a metric that perf printed */
};

struct damage {
	size_t line;
	const char *text, *cause;
};

/* What one reading of the whole file showed. */
struct archive_outline {
	const char *name;
	const char *subject;		 /* of the first run, or NULL */
	bool all_system_wide, all_tasks; /* by every run's heading */
	struct circumstances stated;	 /* by our own JSON */
	VEC(struct archive_event) events;
	size_t rows, runs;
	bool has_times, has_places;
	bool splits_cores; /* into CPUs, threads or cgroups */
	size_t damaged_lines;
	struct damage damage[ARCHIVE_DAMAGE_SHOWN]; /* the first of them */

	/* Unless the line is 0, the file ends with this event's name, which may be cut short. */
	size_t last_line, last_event;
};

/* Times are in seconds. */
struct archive_count {
	struct reading reading;
	uint32_t event; /* of the outline's */
	uint32_t place;
};

enum archive_clock {
	ARCHIVE_ELAPSED,
	ARCHIVE_USER,
	ARCHIVE_SYSTEM,
	ARCHIVE_CLOCKS,
};

struct archive_row {
	size_t run;			    /* from 1 */
	double time;			    /* NaN unless it is an interval */
	const char *place;		    /* or NULL */
	const struct archive_count *counts; /* in the file's order, without the clocks */
	size_t count;
	struct reading clocks[ARCHIVE_CLOCKS];
};

/* ARCHIVE_CLOCKS unless @event is one of the clocks, under perf's name or ours. */
enum archive_clock archive_clock_of(const char *event);

struct circumstances facts_unknown(void);
const char *fact_name(enum literal literal); /* without the '#' */
