/* What the parts of `perftally merge` share. */
#pragma once

#include "cli/common/delivery.h"
#include "tools/merge/sums.h"

struct merge_job {
	struct delivery delivery;
	struct selection_choice choice;
	const char *by; /* the event that says which ranks are slowest; NULL for the wall time */
	uint64_t top;
	bool strict;

	struct parts parts;
	string_vec damage;  /* what is wrong with each file that could not be used */
	string_vec foreign; /* files in the folders that are not results */
	struct selection selection;
	total_vec totals;
	struct report report;
};

FALLIBLE merge_add_tables(struct merge_job *job);
FALLIBLE merge_add_notes(struct merge_job *job);

/* With its cgroup or PMU, where that tells it from others. */
const char *merge_name(struct merge_job *job, const struct quantity *quantity);

/* Whether it is user or system time, and estimated only as those always are. */
bool merge_is_by_ticks(const struct total *total);
