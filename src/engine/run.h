/* One run of the command, with one pass or with all in rotation. */
#pragma once

#include "engine/experiment.h"
#include "host/replay.h"

/* What all the runs of an experiment share. */
struct stage {
	const struct experiment *experiment;
	const struct supervisor *supervisor;
	const char *program;
	bool program_is_privileged, needs_peak_memory;
	struct replay input;
	struct interference *interference; /* NULL unless passes rotate */
};

struct run {
	struct result
		*counts; /* for each event; the caller provides them, and only the pass's are set */
	struct result usage[USAGE_KEPT];
	double work; /* the anchor's count */
	size_t turns;
	int wait_status, exec_error, interrupted_by;
	bool left_processes;
};

FALLIBLE run_command(struct stage *stage, int pass, struct run *run);
