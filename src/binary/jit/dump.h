/* jit-PID.dump, in the jitdump format: code as it is loaded and moved, with times and lines. */
#pragma once

#include "binary/jit/code.h"

/* How a dump's times become a recording's. */
struct jit_clock {
	bool monotonic;	 /* the recording's is CLOCK_MONOTONIC, as runtimes' is */
	uint64_t opened; /* when by the recording's the runtime mapped the dump; or 0 */
};

bool jit_dump_is_at(const char *path); /* judged by its name */

/* Adds its pieces to @code, up to where it is cut off or damaged. */
FALLIBLE jit_dump_read(struct jit_code *code, const void *bytes, size_t size,
		       struct jit_clock clock);
