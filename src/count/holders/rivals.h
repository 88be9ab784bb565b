/* The holders that take core counters from a command that this process starts, in a few words. */
#pragma once

#include "count/holders/holders.h"

/*
 * Such as "hold (pid 96, 6 pinned) and the NMI watchdog", or NULL if none can be seen. The numbers
 * are counters on one CPU. "perhaps" marks a process whose events could not be looked into.
 * *@phrase holds users' text.
 */
FALLIBLE rivals_describe(const struct holders *holders, bool with_watchdog, struct arena *arena,
			 const char **phrase);

/* The same after a search of its own, which takes some 60 ms. A failure gives NULL as well. */
const char *rivals_phrase(struct arena *arena);
