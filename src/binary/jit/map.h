/* perf-PID.map: a line for each piece of code, with its address, size and name, but no time. */
#pragma once

#include "binary/jit/code.h"

/*
 * Adds the pieces in @text that @code lacks, as coming after all that it has. So the map completes
 * the jitdump of a runtime that was killed before it had written all of that.
 */
FALLIBLE jit_map_read(struct jit_code *code, const char *text);
