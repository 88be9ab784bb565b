/* One run, with one pass or with all in rotation. */
#pragma once

#include "count/engine/birth_cost.h"
#include "count/engine/kinds.h"
#include "count/engine/request.h"
#include "host/process/replay.h"

/* What all the runs of an experiment share. */
struct stage {
	const struct experiment *experiment;
	const struct supervisor *supervisor;
	const char *program; /* NULL without a command */
	bool needs_peak_memory;
	struct replay *input;
	struct interference *interference; /* NULL unless passes rotate */
	struct birth_cost birth_cost;
};

struct run {
	struct results results;
	double work; /* the anchor's count */
	struct work_by_kind by_kind;
	size_t turns;
	int wait_status, exec_error, interrupted_by;
	unsigned remarks;
};

/* The results are in @arena. Events of passes that were not run are `not-counted`. */
FALLIBLE run_once(struct stage *stage, int pass, struct arena *arena, struct run *run);
