/* The tables of branch stacks. Every @history here is NULL for a recording without them. */
#pragma once

#include "report/report.h"
#include "sample/branches/branches.h"
#include "sample/loops/loops.h"

enum {
	TRIP_COLUMNS = 9,
};

/* Adds @table, with columns for trip counts and cycles after its own. Empty ones are hidden. */
struct table *loops_timed_table(struct report *report, const struct branch_history *history,
				struct table table);

/* One loop's cells in those columns. */
FALLIBLE loops_branches_cells(struct report *report, const struct sample_sums *sums,
			      const struct branch_history *history, const struct loop *loop,
			      struct cell cells[static TRIP_COLUMNS]);

/*
 * Adds the loops of code that is not at hand, the kinds of branch, the worst mispredicted and the
 * indirect ones, with at most @most rows each (0 for all), and their notes.
 */
FALLIBLE loops_branches_report(struct report *report, struct sample_sums *sums,
			       const struct branch_history *history, size_t most);
