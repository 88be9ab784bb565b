#include "host/process/child.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "host/processes.h"
#include "host/sched.h"
#include "host/storage/claims.h"

enum {
	STACK_SIZE = 32 * 1024,
};

/* What the child says just before it executes the command, and again if that fails. */
struct message {
	struct timespec now;
	struct rusage spent;
	int error;
};

/*
 * May run in the parent's memory, so it only makes system calls. In a copy, each page of code that
 * it touches is a fault, and counts in the command's peak: hence syscall() for all of them.
 */
__attribute__((no_sanitize("address"))) static int become_command(void *argument)
{
	const struct child *child = argument;
	const struct supervisor *supervisor = child->supervisor;
	char *const *environment = child->launch.environment ?: environ;
	int channel = child->far_end;
	syscall(SYS_close, child->channel);
	syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	if (child->launch.input >= 0)
		dup2(child->launch.input, STDIN_FILENO);
	if (child->launch.output_is_taken)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	char go;
	if (syscall(SYS_read, channel, &go, 1L) != 1 || syscall(SYS_getppid) != supervisor->pid)
		return 125;

	struct message message = { 0 };
	supervisor_hand_back(supervisor);
	syscall(SYS_getrusage, RUSAGE_SELF, &message.spent);
	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &message.now);
	syscall(SYS_sendto, channel, &message, sizeof(message), MSG_NOSIGNAL, NULL, 0);
	syscall(SYS_execve, child->launch.path, child->launch.argv, environment);
	/* A script without "#!" is for the shell to run. */
	execvpe(child->launch.path, child->launch.argv, environment);
	message.error = errno;
	send(channel, &message, sizeof(message), MSG_NOSIGNAL);
	return 126;
}

struct tally_error *child_create(struct child *child, const struct supervisor *supervisor,
				 struct launch launch)
{
	TRY(claims_check());
	/* execvp() copies the arguments to the stack when it turns to the shell. */
	size_t stack_size = STACK_SIZE;
	for (char *const *argument = launch.argv; *argument; argument++)
		stack_size += 2 * sizeof(*argument);
	*child = (struct child){ .supervisor = supervisor, .launch = launch, .channel = -1 };
	TRY_ALLOC(child->stack = malloc(stack_size));

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_system(errno, "cannot start a process");
	child->channel = ends[0];
	child->far_end = ends[1];
	pid_t pid = clone(become_command, (char *)child->stack + stack_size,
			  SIGCHLD | (launch.needs_peak_memory ? 0 : CLONE_VM), child);
	int number = errno;
	close(ends[1]);
	if (pid < 0)
		return error_system(number, "cannot start a process");
	child->pid = pid;
	return NULL;
}

struct tally_error *child_create_spinner(struct child *child, const struct supervisor *supervisor)
{
	pid_t pid = fork();
	if (pid < 0)
		return error_system(errno, "cannot start a process");
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (volatile bool watched = getppid() == supervisor->pid; watched;)
			continue;
		_exit(0);
	}
	*child = (struct child){ .supervisor = supervisor, .pid = pid, .channel = -1 };
	return NULL;
}

int child_tell(const struct child *child, const void *message, size_t size)
{
	if (send(child->channel, message, size, MSG_NOSIGNAL) >= 0 || errno == EPIPE)
		return 0;
	int number = errno;
	shutdown(child->channel, SHUT_WR);
	return number;
}

void child_release(struct child *child)
{
	child->started = host_now();
	child->exec_error = child_tell(child, "", 1);
}

int child_await_exec(const struct child *child)
{
	/* The child's end closes either way. Its messages stay for hear_child(). */
	struct message message = { 0 };
	int second = sizeof(message), none = -1;
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ child->channel, POLLRDHUP }, 1, -1));
	setsockopt(child->channel, SOL_SOCKET, SO_PEEK_OFF, &second, sizeof(second));
	recv(child->channel, &message, sizeof(message), MSG_PEEK | MSG_DONTWAIT);
	setsockopt(child->channel, SOL_SOCKET, SO_PEEK_OFF, &none, sizeof(none));
	return message.error ?: child->exec_error;
}

/* Adds what was spent between @before and @after. */
static void add_usage(struct usage *total, struct usage after, struct usage before)
{
	total->user_time += after.user_time - MIN(before.user_time, after.user_time);
	total->system_time += after.system_time - MIN(before.system_time, after.system_time);
	total->minor_faults += after.minor_faults - before.minor_faults;
	total->major_faults += after.major_faults - before.major_faults;
	total->switches += after.switches - before.switches;
	total->voluntary_switches += after.voluntary_switches - before.voluntary_switches;
	total->peak_memory = MAX(total->peak_memory, after.peak_memory);
}

void usage_add(struct usage *total, const struct rusage *spent)
{
	add_usage(total, usage_from(spent), (struct usage){ 0 });
}

static struct usage hear_child(struct child *child)
{
	struct usage before = { 0 };
	struct message message;
	while (recv(child->channel, &message, sizeof(message), MSG_DONTWAIT) == sizeof(message)) {
		child->started = nanoseconds_of(message.now);
		child->exec_error = message.error;
		before = usage_from(&message.spent);
	}
	child->memory_before_exec = before.peak_memory;
	return before;
}

pid_t child_reap(struct child *watched, pid_t command, int flags, int *status, struct rusage *spent,
		 uint64_t *noticed)
{
	siginfo_t ended = { 0 };
	if (waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT | flags))
		return -1;
	if (!ended.si_pid)
		return 0;
	*noticed = host_now();
	struct process process;
	struct misread misread = { 0 };
	if (ended.si_pid == command && host_latest_pid(NULL) != command)
		watched->ignored_child_signal = host_describe_thread(&misread, command, &process)
							? process.ignores_children
							: misread.number;
	return wait4(ended.si_pid, status, flags, spent);
}

bool child_collect(struct child *child)
{
	int status;
	struct rusage spent;
	uint64_t noticed;
	for (pid_t pid;
	     (pid = child_reap(child, child->pid, WNOHANG, &status, &spent, &noticed)) > 0;) {
		if (supervisor_has_stranger(child->supervisor, pid))
			continue;
		child->ended = noticed;
		struct usage before = { 0 };
		if (pid == child->pid) {
			child->pid = 0;
			child->wait_status = status;
			before = hear_child(child);
		}
		add_usage(&child->usage, usage_from(&spent), before);
	}
	return !child->pid;
}

void child_signal(const struct child *child, int signal)
{
	if (child->pid)
		kill(child->pid, signal);
}

void child_free(struct child *child)
{
	if (!child->supervisor)
		return;
	if (child->pid) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	release_descriptor(&child->channel);
	free(child->stack);
	child->supervisor = NULL;
}
