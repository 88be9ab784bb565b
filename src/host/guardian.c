#include "host/guardian.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	MOST_GUARDIANS = 8,
};

/* Children belong to the whole process, so this does too. 0 marks a free place. */
static pid_t running[MOST_GUARDIANS];

static void replace_running(pid_t before, pid_t after)
{
	for (size_t i = 0; i < MOST_GUARDIANS; i++) {
		if (running[i] == before) {
			running[i] = after;
			return;
		}
	}
}

bool guardian_is_running(pid_t pid)
{
	for (size_t i = 0; i < MOST_GUARDIANS; i++)
		if (running[i] && (!pid || running[i] == pid))
			return true;
	return false;
}

struct tally_error *guardian_start(struct guardian *guardian, void (*undo)(int fd, void *state),
				   int fd, void *state)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_system(errno, "cannot start a process");
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	pid_t pid = fork();
	if (pid == 0) {
		/* Safe from kills by process group or by name, and holding no pipe open. */
		setsid();
		prctl(PR_SET_NAME, "tally-restore");
		dup2(ends[0], STDIN_FILENO);
		dup2(fd, STDOUT_FILENO);
		closefrom(STDERR_FILENO);
		char byte;
		send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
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
	replace_running(0, pid);
	/* Nothing may change while a signal to our process group would still reach it. */
	char ready;
	if (TEMP_FAILURE_RETRY(read(ends[1], &ready, 1)) == 1)
		return NULL;
	guardian_finish(guardian);
	return error_new(TALLY_ERROR_SYSTEM, "the process that undoes changes was killed");
}

void guardian_finish(struct guardian *guardian)
{
	if (!guardian->pid)
		return;
	/* A process that was forked since may hold a copy. */
	shutdown(guardian->lifeline, SHUT_WR);
	close(guardian->lifeline);
	TEMP_FAILURE_RETRY(waitpid(guardian->pid, NULL, 0));
	replace_running(guardian->pid, 0);
	guardian->pid = 0;
}
