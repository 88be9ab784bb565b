#include "host/guardian.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct tally_error *guardian_start(struct guardian *guardian, void (*undo)(int fd, void *state),
				   int fd, void *state)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return error_system(errno, "cannot start a process");
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	pid_t pid = fork();
	if (pid == 0) {
		/* Out of reach of what kills us by process group or by name, and holding no pipe
		 * open. */
		setsid();
		prctl(PR_SET_NAME, "tally-restore");
		dup2(ends[0], STDIN_FILENO);
		dup2(fd, STDOUT_FILENO);
		closefrom(STDERR_FILENO);
		char byte;
		while (read(STDIN_FILENO, &byte, 1) > 0)
			continue;
		undo(STDOUT_FILENO, state);
		_exit(0);
	}
	int number = errno;
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return error_system(number, "cannot start a process");
	}
	*guardian = (struct guardian){ pid, ends[1] };
	return NULL;
}

void guardian_finish(struct guardian *guardian)
{
	if (!guardian->pid)
		return;
	close(guardian->lifeline);
	TEMP_FAILURE_RETRY(waitpid(guardian->pid, NULL, 0));
	guardian->pid = 0;
}
