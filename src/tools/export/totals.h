/* What the rounds of one CPU or cgroup add up to. It makes no system call. */
#pragma once

#include "count/engine/results.h"

struct total {
	long double value; /* of all rounds that had one; for a level, the latest */
	uint64_t inexact_rounds;

	/* Of the latest round. */
	enum tally_status status;
	double coverage;
	bool is_foreign; /* the event does not apply to this CPU or cgroup */
};

struct totals {
	struct total *events; /* zeroed at first */
	bool shown;	      /* the latest round has something to say of it */
	bool missed;	      /* it had no counters for a part of the present round */
};

void totals_add_round(struct totals *totals, const struct event_list *events,
		      const struct row *row);
void totals_lose_round(struct totals *totals, size_t event_count); /* it had no counters */
