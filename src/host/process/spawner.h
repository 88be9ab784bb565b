/*
 * A small process that runs the same few commands again and again. Counters that are opened on it
 * once serve every run, since commands inherit them. And it can lend them its memory until their
 * exec, which is quick, and shows only in the peak of the smallest: it has little.
 */
#pragma once

#include "host/process/child.h"

struct spawn {
	const char *path;
	char *const *argv;
};

struct spawner_setup {
	const struct spawn *commands;
	char *const *environment;
	char *padding; /* a value in it that each run cuts to a length of its own, or NULL */
	const struct cpus *cpus; /* to which the commands are confined, or NULL */
	int streams[3];		 /* their standard input, output and error */
	int quiet_output;	 /* their output in a run that asks for it */
};

struct spawn_request {
	size_t command, padding;
	bool quiet;
};

/* A zeroed spawner can be freed. */
struct spawner {
	struct child process;
	pid_t *command_pid; /* shared with it; 0 between runs */
};

/* It gets a copy of all that @setup refers to, as it is now. */
FALLIBLE spawner_start(struct spawner *spawner, const struct supervisor *supervisor,
		       const struct spawner_setup *setup);

void spawner_request(const struct spawner *spawner, struct spawn_request request);

/* Once process.channel is readable: fills what child_collect() would. */
FALLIBLE spawner_collect(const struct spawner *spawner, struct child *ended, bool *left_processes);

void spawner_free(struct spawner *spawner);
