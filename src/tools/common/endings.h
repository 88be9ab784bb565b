/* How a command's end is told. */
#pragma once

#include "report/report.h"

enum {
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNALLED = 128,
};

/* How the process is to end. */
struct ending {
	int status;
	int signal; /* if not 0, it ends by this */
};

int exit_status_of(int wait_status);			    /* as a shell would give it */
int exit_status_unstarted(const struct tally_error *error); /* of a command that could not run */

const char *name_signal(struct report *report, int signal);

/* "exited with status 7", or "was killed by" its signal. */
const char *describe_failure(struct report *report, int wait_status);

/* For a report with the peak memory of a command that may have started other processes. */
void note_largest_process(struct report *report);
