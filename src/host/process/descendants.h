/* The processes that commands have left behind. As a subreaper, we are an ancestor of them all. */
#pragma once

#include "host/process/supervisor.h"

/* Whether any is alive. Cheap, unless there are strangers. */
bool descendants_remain(const struct supervisor *supervisor);

/*
 * Sets *@found if one ignores SIGCHLD and has children. Unless @latest is 0, it is enough that it
 * may have had some: its id is not that one. The time grows only with the descendants' threads.
 */
FALLIBLE descendants_find_hidden(const struct supervisor *supervisor, pid_t latest, bool *found);

/* Signals those in our session, and counts them. A daemon that left it was meant to live on. */
size_t descendants_signal(const struct supervisor *supervisor, int signal);
