/* Fits one source to what the kernel takes of it alone, or finds out why it takes nothing. */
#pragma once

#include "sample/record/source.h"

/*
 * Sets the range of @source's precisions, of which it is left with the highest. @modifiers are its
 * event's. @leader is one that it cannot do without, or NULL.
 */
FALLIBLE admit_source(struct sources *sources, const struct record_request *request,
		      struct source *source, unsigned modifiers, const struct source *leader);

/* Opens @attr on this thread, and closes it. Gives 0 or an errno. */
int admit_attr(struct perf_event_attr attr);

/* The remedy of the first is to ask for something else, and that of the second to get permission.
 */
NEVER_NULL FALLIBLE cannot_sample(const char *name, struct reason why);
NEVER_NULL FALLIBLE may_not_sample(const char *name, struct reason why);
