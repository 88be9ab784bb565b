/* The processes that commands have left behind. As a subreaper, we are an ancestor of them all. */
#pragma once

#include "host/process/supervisor.h"
#include "host/processes.h"

/* Whether any is alive. Cheap, unless there are strangers. */
bool descendants_remain(const struct supervisor *supervisor);

/*
 * In order of pid, as their first threads, and each described before its children. The time grows
 * only with the descendants' threads. The kernel may leave out some while others end.
 */
FALLIBLE descendants_list(const struct supervisor *supervisor, struct arena *arena,
			  process_vec *living);

/* Signals those in our session, and counts them. A daemon that left it was meant to live on. */
size_t descendants_signal(const struct supervisor *supervisor, int signal);
