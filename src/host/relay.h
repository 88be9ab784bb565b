/* A thread that answers a bell at once with a little work, whatever the main thread is busy with.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* A zeroed one can be stopped. It must not move while it runs. */
struct relay {
	int bell; /* of host_bell_create() */
	void (*work)(void *state);
	void *state;
	bool runs;
	int done; /* while it runs: is readable after the work, until relay_silence() */
	int stop;
	pthread_t thread;
};

/* The first three members are set. False if the system has no thread or descriptor to spare. */
bool relay_start(struct relay *relay);
void relay_silence(const struct relay *relay);
void relay_stop(struct relay *relay);
