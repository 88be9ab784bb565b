/* Tracepoints, by the folders of tracefs. None is opened here: closing one takes about 50 ms. */
#pragma once

#include "host/files.h"

/*
 * Adds "system:name" for each that matches the wildcards. False, with errno, if none can be read.
 * *@tracefs is opened if it is -1.
 */
bool tracepoints_match(struct misread *misread, int *tracefs, struct arena *arena,
		       const char *system, const char *name, string_vec *found);

struct tracepoint {
	uint64_t id;
	size_t field_offset; /* in its data */
};

/* Of the tracepoint in the @folder, such as "sched/sched_switch". False if it cannot be read. */
bool tracepoint_describe(struct misread *misread, const char *folder, const char *field,
			 struct tracepoint *tracepoint);
