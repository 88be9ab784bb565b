/* One run of a command: a child that waits while we attach counters, then executes it. */
#pragma once

#include "host/process/supervisor.h"
#include "host/usage.h"

void usage_add(struct usage *total, const struct rusage *spent);

struct launch {
	const char *path;
	char *const *argv;
	int input; /* replaces standard input, unless it is -1 */
	/*
	 * Until the exec, the child can run in our memory, which is quicker than a copy. But then
	 * the kernel counts all of ours in the command's peak.
	 */
	bool needs_peak_memory;
	bool output_is_taken;	  /* so its standard output goes to standard error */
	char *const *environment; /* NULL for ours */
};

struct child {
	const struct supervisor *supervisor;
	struct launch launch;
	void *stack;
	pid_t pid; /* 0 once reaped */
	int channel, far_end;

	/* Valid once child_collect() has said that it ended. */
	int exec_error; /* an errno, if the command never started */
	int wait_status;
	bool ignored_child_signal;   /* at its end, and other processes were born meanwhile */
	uint64_t started, ended;     /* by host_now() */
	struct usage usage;	     /* with that of all its descendants that have ended */
	uint64_t memory_before_exec; /* the kernel counts this in the peak too */
};

/*
 * The file that the shell would run for @name. The error's system_error is ENOENT if there is none.
 */
FALLIBLE child_find_program(struct arena *arena, const char *name, const char **path);

/* Whether executing @path may change privileges, which makes the kernel drop our counters. */
bool child_program_is_privileged(const char *path);

/* Whether it is certain not to. A script's interpreter may. */
bool child_program_is_plain(const char *path);

/* The child dies with this process. @child must not move until it is freed. */
FALLIBLE child_create(struct child *child, const struct supervisor *supervisor,
		      struct launch launch);
void child_release(struct child *child);

/* Waits for a released child's exec. Gives 0, or the errno with which it failed. */
int child_await_exec(const struct child *child);

/* A child that loops in user mode until child_free(). */
FALLIBLE child_create_spinner(struct child *child, const struct supervisor *supervisor);

/*
 * As wait4() for any child, whose end was *@noticed at that time. If it is @command, this sets
 * @watched's .ignored_child_signal.
 */
pid_t child_reap(struct child *watched, pid_t command, int flags, int *status, struct rusage *spent,
		 uint64_t *noticed);

/* Reaps the child and any orphans that have ended, without waiting. True once the child has. */
bool child_collect(struct child *child);

void child_signal(const struct child *child, int signal);

/* Kills a child that is still there. Accepts a zeroed struct. */
void child_free(struct child *child);

/* Gives 0, or an errno; the channel is then shut, so that the child ends and does not wait. */
int child_tell(const struct child *child, const void *message, size_t size);
