#include "host/process/spawner.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "host/sched.h"

struct answer {
	struct child ended;
	bool left_processes;
};

struct errand {
	const struct supervisor *supervisor;
	const struct spawner_setup *setup;
	struct spawn_request request;
	struct answer answer;
	pid_t spawner;
	bool has_orphans; /* from an earlier run */
};

/* Runs in the spawner's memory, while that waits. */
__attribute__((no_sanitize("address"))) static int become_command(void *argument)
{
	struct errand *errand = argument;
	const struct spawner_setup *setup = errand->setup;
	const struct spawn *command = &setup->commands[errand->request.command];
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != errand->spawner)
		return 125;
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(fd == STDOUT_FILENO && errand->request.quiet ? setup->quiet_output
								  : setup->streams[fd],
		     fd);
	supervisor_hand_back(errand->supervisor);
	errand->answer.ended.started = host_now();
	execvpe(command->path, command->argv, setup->environment);
	errand->answer.ended.exec_error = errno;
	return 126;
}

static void run(struct errand *errand, char *stack_top, pid_t *command_pid)
{
	struct child *ended = &errand->answer.ended;
	errand->answer = (struct answer){ 0 };
	char *padding = errand->setup->padding;
	if (padding)
		padding[errand->request.padding] = '\0';
	pid_t pid =
		clone(become_command, stack_top,
		      CLONE_VM | CLONE_VFORK | CLONE_PARENT_SETTID | SIGCHLD, errand, command_pid);
	if (padding)
		padding[errand->request.padding] = 'x';
	if (pid < 0)
		ended->exec_error = errno;

	int status;
	struct rusage spent;
	uint64_t noticed;
	/* First up to the command's end, and then the orphans that have ended too. */
	for (pid_t reaped; (reaped = child_reap(ended, pid, pid < 0 ? WNOHANG : 0, &status, &spent,
						&noticed)) >= 0;) {
		errand->answer.left_processes = reaped == 0;
		if (reaped == 0)
			break;
		if (reaped == pid) {
			ended->ended = noticed;
			ended->wait_status = status;
			*command_pid = 0;
			pid = -1;
		}
		usage_add(&ended->usage, &spent);
	}
	ended->memory_before_exec = host_thread_usage().peak_memory;
	/* An earlier run's daemon that has ended now is in this run's accounts. */
	bool had_orphans = errand->has_orphans;
	errand->has_orphans = errand->answer.left_processes;
	errand->answer.left_processes |= had_orphans;
}

_Noreturn static void serve(struct errand *errand, int channel, char *stack_top, pid_t *command_pid)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	errand->spawner = getpid();
	if (errand->setup->cpus && !host_confine(errand->setup->cpus))
		_exit(125);
	while (recv(channel, &errand->request, sizeof(errand->request), 0) ==
	       sizeof(errand->request)) {
		lseek(errand->setup->streams[STDIN_FILENO], 0, SEEK_SET);
		run(errand, stack_top, command_pid);
		if (send(channel, &errand->answer, sizeof(errand->answer), MSG_NOSIGNAL) < 0)
			break;
	}
	_exit(0);
}

struct tally_error *spawner_start(struct spawner *spawner, const struct supervisor *supervisor,
				  const struct spawner_setup *setup)
{
	/* execvpe() may copy the arguments to the stack. Only what is used costs memory. */
	size_t page = (size_t)getpagesize(), stack_size = (size_t)sysconf(_SC_ARG_MAX) + 16 * page;
	*spawner = (struct spawner){ .process = { .supervisor = supervisor, .channel = -1 } };
	void *shared = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	TRY_ALLOC(shared != MAP_FAILED);
	spawner->command_pid = shared;
	TRY_ALLOC(spawner->process.stack = malloc(stack_size));

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_system(errno, "cannot start a process");
	spawner->process.channel = ends[0];
	AUTO_CLOSE int far_end = ends[1];
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		serve(&(struct errand){ supervisor, setup }, far_end,
		      (char *)spawner->process.stack + stack_size, shared);
	}
	if (pid < 0)
		return error_system(errno, "cannot start a process");
	spawner->process.pid = pid;
	return NULL;
}

void spawner_request(const struct spawner *spawner, struct spawn_request request)
{
	child_tell(&spawner->process, &request, sizeof(request));
}

struct tally_error *spawner_collect(const struct spawner *spawner, struct child *ended,
				    bool *left_processes)
{
	struct answer answer;
	if (recv(spawner->process.channel, &answer, sizeof(answer), 0) != sizeof(answer))
		return error_new(TALLY_ERROR_SYSTEM,
				 "the process that starts the commands has died");
	*ended = answer.ended;
	*left_processes = answer.left_processes;
	return NULL;
}

void spawner_free(struct spawner *spawner)
{
	child_free(&spawner->process);
	if (spawner->command_pid)
		munmap(spawner->command_pid, (size_t)getpagesize());
	spawner->command_pid = NULL;
}
