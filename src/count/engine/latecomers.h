/*
 * Gives later threads their own rows on kernels that keep no thread's counts apart; see lineage.h.
 * No bank is inherited. Each thread gets one as soon as its birth is recorded, which is in time
 * only if it has yet to run.
 */
#pragma once

#include "count/engine/sites.h"

FALLIBLE latecomers_new(struct sites *sites, struct latecomers **latecomers);

/* These two accept NULL. */
void latecomers_clear(struct latecomers *latecomers);
void latecomers_free(struct latecomers *latecomers);

/* For a thread that the tracker follows. Its own banks are those from @first_bank on. */
FALLIBLE latecomers_add_root(struct latecomers *latecomers, pid_t pid, pid_t tid, const char *comm,
			     size_t first_bank);

FALLIBLE latecomers_keep_up(struct latecomers *latecomers);
