/* Who has perf events open: processes, BPF objects, and parts of the kernel. */
#pragma once

#include "count/holders/holder.h"

/* Needs no privilege, changes nothing, and leaves out the calling process. */
FALLIBLE holders_find(struct holders *holders);
void holders_free(struct holders *holders);
