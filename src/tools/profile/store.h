/* Keeps in a profile's folder what a recording says, so that findings need no binaries. */
#pragma once

#include "sample/waits/timetable.h"
#include "tools/profile/folder.h"
#include "tools/report/recorded.h"

/* A recording, read once for all that is made of it. A zeroed one can be freed; it must not move.
 */
struct sample_store {
	const char *folder;
	struct recorded recorded;
	struct recorded_choice from; /* its chief event, on the kind of core that did the most */
	uint64_t first_time, last_time;
	struct timetable timetable; /* empty unless it has waits */
};

FALLIBLE sample_store_open(struct sample_store *store, const char *folder,
			   struct recorded_choice from);
void sample_store_free(struct sample_store *store);

/* Writes all @files but the recording and its summary, of that event or of the one named. */
FALLIBLE store_event(const struct sample_store *store, struct recording_files files,
		     const char *event);

/* The chief event as the samples of time, and any waits. */
FALLIBLE store_time(struct sample_store *store);

FALLIBLE store_annotation(const struct sample_store *store);
FALLIBLE store_loops(const struct sample_store *store);
