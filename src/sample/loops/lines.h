/* Which source line a loop is. */
#pragma once

#include "sample/loops/loop.h"
#include "sample/loops/routine.h"

/* @loops has an entry for each of the routine's cycles; those that are not NULL get their lines. */
FALLIBLE lines_assign(struct routine *routine, struct loop *const *loops, struct arena *arena);
