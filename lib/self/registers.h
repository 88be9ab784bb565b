/*
 * A reader's way to its hardware events without a system call. It goes by lanes: the groups of one
 * pass, one for each kind of core. At most one of them is on its counters, and the others' pages
 * hold all that they have counted. A lane is named by its first group.
 */
#pragma once

#include "lib/self/lanes.h"

/* False, with nothing mapped, if the kernel or the events do not allow direct reads. */
bool registers_map(struct thread_reader *reader, const struct group *lane);
void registers_unmap(struct thread_reader *reader, const struct group *lane);

/* Tries a lane that is on: whether its registers are right, and no slower than the kernel. */
bool registers_win(const struct thread_reader *reader, const struct group *lane);

/*
 * Fills in the lane's tallies of @snapshot, for the counted thread. Gives the group that is on its
 * counters, or NULL if the kernel must be asked. For the @start of a span, no system call follows
 * the reading of the registers; otherwise none comes before it.
 */
const struct group *registers_take(struct thread_reader *reader, const struct group *lane,
				   struct tally *snapshot, bool start);
