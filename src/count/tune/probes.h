/*
 * Makes the tracepoints that kprobes and uprobes are counted by, and removes them again. The
 * kernel's kprobe and uprobe PMUs would need no such change, but their events cannot be inherited:
 * the kernel reads the name again from each forking task's memory, and the fork fails.
 */
#pragma once

#include "events/event.h"
#include "host/guardian.h"

/* A zeroed set is empty. */
struct probes {
	struct guardian guardian;
	const struct event_list *events;
	char system[32]; /* of our own, so that no two runs meet */
};

/* Gives each event that has a probe its code. */
FALLIBLE probes_create(struct probes *probes, struct event_list *events);

/* After the events are closed. */
void probes_remove(struct probes *probes);
