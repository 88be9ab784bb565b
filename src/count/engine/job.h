/* A command while it runs: passing interrupts on to it, and seeing that it ends. */
#pragma once

#include "host/process/child.h"

/* A zeroed job has no command, and can be freed. */
struct job {
	struct child child;
	int interrupted_by; /* a signal that we got, or 0 */
	uint64_t interrupted_at;
};

void job_pass_on(struct job *job, struct interrupt interrupt);

/* Ends the command and what it started: first by SIGTERM, and two seconds later by SIGKILL. */
void job_end(struct job *job);

/*
 * Runs @argv to its end, uncounted. @wait_status is of use only if @job was not interrupted. Unless
 * @stop_fd is -1, an interrupt is passed on as a byte there, and not as a signal.
 */
FALLIBLE job_run(struct job *job, const struct supervisor *supervisor, char *const *argv,
		 int stop_fd, int *wait_status);

void job_free(struct job *job);
