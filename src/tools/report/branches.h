/*
 * What `perftally loops` shows of branch stacks. Call branches_listen() on the request before the
 * sums load, and branches_history() afterwards. Every @history here may be NULL.
 */
#pragma once

#include "report/report.h"
#include "sample/branches/branches.h"
#include "sample/loops/loops.h"

enum {
	LOOP_BRANCH_COLUMNS = 20,
};

/* Columns for a table of loops: trip counts and cycles. Those with nothing to show are hidden. */
void loops_branches_columns(const struct history *history,
			    struct column columns[static LOOP_BRANCH_COLUMNS]);

/* One loop's cells in those columns. */
FALLIBLE loops_branches_cells(struct report *report, const struct sample_sums *sums,
			      const struct history *history, const struct loop *loop,
			      struct cell cells[static LOOP_BRANCH_COLUMNS]);

/*
 * Adds the loops of code that is not at hand, the kinds of branch, the worst mispredicted and the
 * indirect ones, with at most @most rows each (0 for all), and their notes.
 */
FALLIBLE loops_branches_report(struct report *report, struct sample_sums *sums,
			       const struct history *history, size_t most);
