#include "host/relay.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "host/sched.h"
#include "host/tasks.h"

static void *answer(void *shared)
{
	const struct relay *relay = shared;
	struct pollfd fds[] = { { relay->bell, POLLIN }, { relay->stop, POLLIN } };
	host_begin_haste();
	while (!fds[1].revents) {
		if (poll(fds, COUNT_OF(fds), -1) <= 0 || !fds[0].revents)
			continue;
		host_bell_silence(relay->bell);
		relay->work(relay->state);
		eventfd_write(relay->done, 1);
	}
	return NULL;
}

bool relay_start(struct relay *relay)
{
	relay->done = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	relay->stop = eventfd(0, EFD_CLOEXEC);
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	relay->runs = relay->done >= 0 && relay->stop >= 0 &&
		      !pthread_create(&relay->thread, NULL, answer, relay);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!relay->runs) {
		release_descriptor(&relay->done);
		release_descriptor(&relay->stop);
	}
	return relay->runs;
}

void relay_silence(const struct relay *relay)
{
	eventfd_read(relay->done, &(eventfd_t){ 0 });
}

void relay_stop(struct relay *relay)
{
	if (!relay->runs)
		return;
	eventfd_write(relay->stop, 1);
	pthread_join(relay->thread, NULL);
	release_descriptor(&relay->done);
	release_descriptor(&relay->stop);
	relay->runs = false;
}
