/* A recording's hottest loops: what `perftally loops` shows, and a profile stores. */
#pragma once

#include "sample/branches/branches.h"
#include "sample/loops/loops.h"
#include "tools/report/recorded.h"

enum {
	USUAL_LOOPS = 10,
};

struct hot_loops_request {
	struct recorded_choice from;
	uint64_t most; /* loops, and rows of each table of branches; 0 for all */
	bool by_total; /* with their inner loops and what they call */
};

/* A zeroed one can be freed. The report borrows from the rest. */
struct hot_loops {
	struct report report;
	struct recorded recorded;
	struct branches branches;
	struct loops loops;
};

/* Reads the recording, and fills @result, which is to be freed even after a failure. */
FALLIBLE hot_loops_report(const struct hot_loops_request *request, struct hot_loops *result);
void hot_loops_free(struct hot_loops *result);
