/* From names to a plan for counting a thread from within. Once made, threads can share it. */
#pragma once

#include "count/counters/arrange.h"
#include "count/counters/survey.h"

/* A zeroed setup can be freed. It must not move. */
struct setup {
	uint64_t flags; /* of enum tally_flag */
	struct machine machine;
	struct event_list events;
	struct survey survey;
	struct arrangement arrangement;
};

/* @events may be NULL for none. With @optional, events are left out that would make the others
 * rotate. */
FALLIBLE setup_make(struct setup *setup, const char *events, uint64_t flags, bool optional);
void setup_free(struct setup *setup);

/* Rules out the events that mean nothing for a thread that counts itself. */
void setup_rule_out_foreign(struct event_list *events, bool later_threads);

/* Whether the kernel rotates the passes, where otherwise one at a time is switched on. */
static inline bool setup_rotates(const struct setup *setup)
{
	return setup->arrangement.plan.passes > 1 && !(setup->flags & TALLY_PASSES);
}
