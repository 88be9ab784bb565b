/* Which events and metrics are counted: those named, the defaults, and what the request does to
 * them. */
#pragma once

#include "tools/stat/result.h"

/* Fills @stat->events and @stat->binding. @book is open if there are metrics. */
FALLIBLE stat_settle_events(struct stat_result *stat, struct book *book);
FALLIBLE stat_find_derivations(struct stat_result *stat); /* after the survey, which renames */

/* The PMU that the request's cpu_type names; NULL if it has none. */
FALLIBLE stat_kind_of_core(const struct stat_request *request, const struct pmu **found);

/* As circumstances_read(), for the request's target. */
FALLIBLE stat_read_circumstances(const struct stat_request *request, struct event_list *events,
				 struct circumstances *found);
