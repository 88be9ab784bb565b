/*
 * What a process must change in itself to watch over commands: signals, limits, orphans. The old
 * state is kept, because every command gets it back. For programs, not for the library's users.
 */
#pragma once

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/cpus.h"
#include "base/error.h"
#include "base/vec.h"

struct supervisor {
	int signals; /* a signalfd */
	pid_t pid;

	/* As the shell gave them. */
	sigset_t mask;
	bool child_signal_ignored, thread_signal_ignored;
	struct rlimit files;
	struct cpus allowed;
	int_vec strangers; /* children that this process had before, such as `2> >(tee log)` */

	struct arena arena;
};

/* A request to stop: SIGINT, SIGTERM, SIGHUP or SIGQUIT. */
struct interrupt {
	int signal;	    /* 0 for none */
	bool from_terminal; /* so the whole foreground group has had it */
};

/*
 * Fills those of the descriptors 0 to 2 that are closed, so that nothing else gets their
 * numbers. Using them still fails, and commands find them closed.
 */
void host_guard_standard_streams(void);

/* From here on, interrupts are held for host_wait(). */
FALLIBLE supervisor_start(struct supervisor *supervisor);
void supervisor_free(struct supervisor *supervisor);

bool host_has_children(void);
bool supervisor_has_stranger(const struct supervisor *supervisor, pid_t pid); /* or guardian */

/* In a child, just before its exec: puts the limits and the signal state back. */
void supervisor_hand_back(const struct supervisor *supervisor);

enum {
	HOST_WAIT_MOST = 7,
};

struct wakeup {
	struct interrupt interrupt;
	bool child_ended; /* or stopped, or went on */
};

/* Sleeps until @deadline, a child's end, an interrupt, or an event on one of @others. */
struct wakeup host_wait(const struct supervisor *supervisor, uint64_t deadline,
			struct pollfd *others, size_t count);

/* Sleeps until @deadline in the way that host_wait() does, but leaves signals for that. */
void host_sleep(uint64_t deadline);

/* Ends this process by @signal, so that a calling shell knows to stop too. */
_Noreturn void host_die_of(int signal);
