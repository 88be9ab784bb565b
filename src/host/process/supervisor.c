#include "host/process/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "host/guardian.h"
#include "host/processes.h"
#include "host/sched.h"

void host_guard_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			break;
}

bool host_has_children(void)
{
	siginfo_t info;
	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static struct tally_error *remember_strangers(struct supervisor *supervisor)
{
	if (!host_has_children())
		return NULL;
	AUTO(arena_free) struct arena scratch = { 0 };
	process_vec all = { 0 };
	TRY(host_list_processes(&scratch, &all));
	VEC_EACH(process, &all)
		if (process->parent == supervisor->pid &&
		    !supervisor_has_stranger(supervisor, process->pid))
			TRY_ALLOC(
				VEC_PUSH(&supervisor->arena, &supervisor->strangers, process->pid));
	return NULL;
}

bool supervisor_has_stranger(const struct supervisor *supervisor, pid_t pid)
{
	VEC_EACH(stranger, &supervisor->strangers)
		if (*stranger == pid)
			return true;
	return pid && guardian_is_running(pid);
}

static bool is_ignored(int signal)
{
	struct sigaction action;
	return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/*
 * The C library takes this signal over when it starts a thread, and its sigaction() refuses it.
 * Programs that make starts have it ignored.
 */
enum {
	THREAD_SIGNAL = 33,
};

struct kernel_action {
	sighandler_t handler;
	unsigned long flags, restorer, mask;
};

struct tally_error *supervisor_start(struct supervisor *supervisor)
{
	*supervisor = (struct supervisor){ .signals = -1, .pid = getpid() };

	/* What the user ignores, as nohup does, is no request to stop. */
	static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	sigset_t watched;
	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	for (size_t i = 0; i < COUNT_OF(interrupts); i++)
		if (!is_ignored(interrupts[i]))
			sigaddset(&watched, interrupts[i]);

	/* These two become errors of write(). */
	sigset_t blocked = watched;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &supervisor->mask);

	/* With SIGCHLD ignored, the kernel throws exit statuses away. */
	supervisor->child_signal_ignored = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	struct kernel_action action = { 0 };
	syscall(SYS_rt_sigaction, THREAD_SIGNAL, NULL, &action, sizeof(action.mask));
	supervisor->thread_signal_ignored = action.handler == SIG_IGN;

	getrlimit(RLIMIT_NOFILE, &supervisor->files);
	struct rlimit raised = { supervisor->files.rlim_max, supervisor->files.rlim_max };
	setrlimit(RLIMIT_NOFILE, &raised);

	if (!host_allowed_cpus(&supervisor->allowed))
		return error_system(errno, "cannot tell which CPUs this process may use");
	supervisor->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
	if (supervisor->signals < 0)
		return error_system(errno, "cannot watch for signals");

	/* Orphans come to us, so we know when a command leaves processes behind. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return remember_strangers(supervisor);
}

void supervisor_free(struct supervisor *supervisor)
{
	if (supervisor->pid)
		release_descriptor(&supervisor->signals);
	arena_free(&supervisor->arena);
}

/* See become_command() in child.c for why this uses syscall(). */
void supervisor_hand_back(const struct supervisor *supervisor)
{
	syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, &supervisor->files, NULL);
	if (supervisor->child_signal_ignored)
		signal(SIGCHLD, SIG_IGN);
	static const struct kernel_action ignore = { SIG_IGN };
	if (supervisor->thread_signal_ignored)
		syscall(SYS_rt_sigaction, THREAD_SIGNAL, &ignore, NULL, sizeof(ignore.mask));
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &supervisor->mask, NULL, (size_t)_NSIG / CHAR_BIT);
}

static struct wakeup take_signals(int fd)
{
	struct wakeup wakeup = { 0 };
	struct signalfd_siginfo pending[5]; /* one of each that is watched */
	ssize_t size = read(fd, pending, sizeof(pending));
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*pending); i++) {
		int signal = (int)pending[i].ssi_signo;
		/* A hang-up can go to a session's leader alone. */
		if (signal == SIGCHLD)
			wakeup.child_ended = true;
		else
			wakeup.interrupt =
				(struct interrupt){ signal, pending[i].ssi_code == SI_KERNEL &&
								    signal != SIGHUP };
	}
	return wakeup;
}

static void poll_until(struct pollfd *fds, size_t count, uint64_t deadline)
{
	uint64_t now = host_now(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { (time_t)(left / SECOND), (long)(left % SECOND) };
	ppoll(fds, count, deadline == NEVER ? NULL : &timeout, NULL);
}

void host_sleep(uint64_t deadline)
{
	poll_until(NULL, 0, deadline);
}

struct wakeup host_wait(const struct supervisor *supervisor, uint64_t deadline,
			struct pollfd *others, size_t count)
{
	struct pollfd all[1 + HOST_WAIT_MOST] = { { .fd = supervisor->signals, .events = POLLIN } };
	for (size_t i = 0; i < count; i++)
		all[1 + i] = (struct pollfd){ .fd = others[i].fd, .events = others[i].events };
	poll_until(all, 1 + count, deadline);
	for (size_t i = 0; i < count; i++)
		others[i].revents = all[1 + i].revents;
	return all[0].revents ? take_signals(supervisor->signals) : (struct wakeup){ 0 };
}

void host_die_of(int signal)
{
	/* SIGQUIT asked for the command's core, not ours. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, signal);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	_exit(128 + signal);
}
