/* The processes that commands have left behind. As a subreaper, we are an ancestor of them all. */
#pragma once

#include "host/process/supervisor.h"

/* Whether any is alive. Cheap, unless there are strangers. */
bool descendants_remain(const struct supervisor *supervisor);

/*
 * Whether one that is alive ignores SIGCHLD, and may have had children: its id is not the @latest.
 * Its time grows only with their threads.
 */
bool descendants_hide_children(const struct supervisor *supervisor, pid_t latest);

/* Signals those in our session, and counts them. A daemon that left it was meant to live on. */
size_t descendants_signal(const struct supervisor *supervisor, int signal);
