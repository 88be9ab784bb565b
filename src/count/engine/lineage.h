/*
 * Gives threads that are born later their own rows. A bank on a thread, its root, is inherited by
 * all that it starts, and a read gives only their sum. But a bank that is bound to a CPU can have a
 * ring, where the kernel leaves each thread's own counts as it ends. The root's are what remains;
 * where that is possible, they are also counted directly.
 */
#pragma once

#include "count/engine/site_rows.h"

/* Found by trying: Debian's Linux 6.1 and 6.12, for two, leave no such records. */
bool lineage_is_possible(void);

FALLIBLE lineage_new(struct sites *sites, struct lineage **lineage);

/* These two accept NULL. */
void lineage_clear(struct lineage *lineage);
void lineage_free(struct lineage *lineage);

/* Fails at once if so many roots would run out of descriptors, which trying takes long to show. */
FALLIBLE lineage_check_room(const struct lineage *lineage, size_t roots);

FALLIBLE lineage_add_root(struct lineage *lineage, pid_t pid, pid_t tid);

FALLIBLE lineage_keep_up(struct lineage *lineage);

/* In place of meter_read(). A root with living offspring is flagged, since it has their counts. */
FALLIBLE lineage_read(struct lineage *lineage);

/*
 * Makes roots of the living offspring, so that from now on each has its own counts. Meanwhile they
 * and their creators go uncounted, in an interval in which their rows are flagged already.
 */
FALLIBLE lineage_take_in_living(struct lineage *lineage);
