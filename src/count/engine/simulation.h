/*
 * Counts without a PMU, from Valgrind's Callgrind. Its Cachegrind would count a forked process's
 * past twice, and lose what a process did before an exec.
 */
#pragma once

#include <pthread.h>

#include "events/event.h"
#include "host/storage/scratch.h"

enum {
	SIMULATED_COSTS = 13, /* the columns of Callgrind's totals */
};

/* A zeroed simulation can be freed. */
struct simulation {
	struct arena arena;
	const char *valgrind;
	struct scratch_folder folder;
	const char *environment_shape; /* runs are comparable only if this is the same */
	char **environment;	       /* as it was before the padding */
	bool caches, branches;

	int changes; /* inotify, on the folder */
	pthread_t collector;
	pthread_mutex_t lock;
	bool collecting;
	uint64_t costs[SIMULATED_COSTS];
	size_t processes; /* that have ended and reported */
};

/* What `-e` is with --simulate, unless it is given. */
extern const char simulation_default_events[], simulation_cache_events[];

/* NULL, or what to say after the name of an event that the simulator does not have. */
const char *simulation_objection(const struct event *event);

/*
 * Refuses events that cannot be simulated. It pads this process's environment, which commands
 * inherit, to a fixed number of variables and bytes. @simulation must not move afterwards.
 */
FALLIBLE simulation_start(struct simulation *simulation, const struct event_list *events);
void simulation_free(struct simulation *simulation);

/* The command that runs @argv under the simulator. */
FALLIBLE simulation_wrap(struct simulation *simulation, char *const *argv, char *const **wrapped);

/* Takes the counts of all that has ended since the last call. @readings has one for each event. */
void simulation_take(struct simulation *simulation, const struct event_list *events,
		     int wait_status, struct reading *readings);
