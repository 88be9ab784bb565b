/* Finds the operands of metrics among the counts of a file's rows, and computes the metrics. */
#pragma once

#include "tools/imports/outline.h"
#include "tools/imports/spelling.h"

/* Set the outline and the speller, and leave the rest zeroed. */
struct matcher {
	const struct archive_outline *outline;
	struct speller speller;
	size_t assumed_sources; /* of an uncore event that perf has added up, or 0 */

	struct arena arena;
	struct event_key *keys; /* for each of the file's events */
	index_vec cores;	/* the `where` of each kind of core; just 0 if they have no names */
	uint64_t scopes;	/* a bit for each scope that rows' metrics were narrowed to */
	bool out_of_memory;	/* an event may then have seemed to be missing */

	struct wanted *wanted; /* for each operand of the set */
	struct reading *readings;
	struct metric_result *results;
	struct reason *refusals;
	struct grouping *grouping;
	struct dictionary layouts; /* by the events of a row: the picks of each metric */
	VEC(uint32_t) events;	   /* of the row at hand */
};

FALLIBLE matcher_start(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

/* As struct circumstances wants it. @context is the matcher. */
size_t matcher_sources(void *context, const char *event, const char *pmu);

/* Whether the file has @operand anywhere. */
bool matcher_has(struct matcher *matcher, const struct operand *operand);

/* @set is the same in each call. *@results, one for each of its metrics, last until the next. */
FALLIBLE matcher_compute(struct matcher *matcher, const struct metric_set *set,
			 const struct archive_row *row, const struct metric_result **results);
