#include "tools/common/endings.h"

#include <errno.h>
#include <sys/wait.h>

int exit_status_of(int wait_status)
{
	return WIFSIGNALED(wait_status) ? EXIT_SIGNALLED + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}

int exit_status_unstarted(const struct tally_error *error)
{
	return error->system_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

const char *name_signal(struct report *report, int signal)
{
	const char *name = sigabbrev_np(signal);
	return name ? report_printf(report, "SIG%s", name)
		    : report_printf(report, "signal %d", signal);
}

const char *describe_failure(struct report *report, int wait_status)
{
	if (!WIFSIGNALED(wait_status))
		return report_printf(report, "exited with status %d", WEXITSTATUS(wait_status));
	int signal = WTERMSIG(wait_status);
	return report_printf(report, "was killed by %s (%s)", name_signal(report, signal),
			     strsignal(signal));
}

void note_largest_process(struct report *report)
{
	report_note(report, "peak-memory is that of the largest process, not of all together",
		    NULL);
}
