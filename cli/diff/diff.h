/* What the parts of `perftally diff` share. */
#pragma once

#include "cli/common/recorded.h"
#include "sample/hotspots/diff.h"
#include "sample/record/record.h"

/* A zeroed one can be freed. */
struct diff_job {
	struct arena arena;

	/* What is asked. */
	const char *operands[SIDES];
	struct recorded_choice choice;
	uint64_t most_rows; /* for people; 0 for all */
	bool runs_commands;
	const char *shell;
	struct sampling sampling;
	uint64_t warm_ups;
	bool ignores_failure, shows_output, shows_progress;
	struct diff diff;

	/* The first recording of each side, for its event and its notes. */
	struct recorded firsts[SIDES];
	size_t events[SIDES];
	size_t rounds; /* that are complete */
	bool damaged;
	int interrupted_by;
	struct report report;
};

void diff_job_free(struct diff_job *job);

/* diff_inputs.c. The first adds both recordings of a round, and the second runs the commands. */
FALLIBLE diff_add_round(struct diff_job *job, const char *const paths[SIDES]);
FALLIBLE diff_run_commands(struct diff_job *job, struct ending *ending);

/* diff_report.c: fills @job->report, once the diff is finished. */
void diff_report(struct diff_job *job);
