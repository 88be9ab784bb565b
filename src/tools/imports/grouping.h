/*
 * perf counts an event once for each group that needs it, and does not print the groups. They are
 * found again from the order of the counts: a group is the events of one metric, side by side.
 */
#pragma once

#include "tools/imports/outline.h"
#include "tools/imports/spelling.h"

struct grouping;

/* Learns the events of all the book's metrics. *@grouping lives in @arena. */
FALLIBLE grouping_make(struct arena *arena, struct speller *speller,
		       const struct circumstances *circumstances, struct grouping **grouping);

/* Sets @groups, one for each count, to where its group starts. @keys is by the file's events. */
FALLIBLE grouping_apply(const struct grouping *grouping, const struct archive_row *row,
			const struct event_key *keys, size_t *groups);

bool row_repeats_an_event(const struct archive_row *row, const struct event_key *keys);
