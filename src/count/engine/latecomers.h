/*
 * Gives later threads their own rows on kernels that keep no thread's counts apart; see lineage.h.
 * No bank is inherited. Each thread gets one as soon as its birth is recorded, which is in time
 * only if it has yet to run.
 */
#pragma once

#include "count/engine/site_rows.h"

/* For a thread that the tracker follows. */
FALLIBLE latecomers_add_root(struct sites *sites, pid_t pid, pid_t tid);

FALLIBLE latecomers_keep_up(struct sites *sites);
