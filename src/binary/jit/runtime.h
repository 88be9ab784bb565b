/* Which runtime a process has, judged by the files that it maps, and how that names its code. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum runtime {
	RUNTIME_NONE,
	RUNTIME_NODE,
	RUNTIME_JVM,
	RUNTIME_PYTHON,
	RUNTIME_OLD_PYTHON, /* before 3.12, and so without a way to name its functions */
};

enum runtime runtime_of_file(const char *path);

/* For people. */
const char *runtime_name(enum runtime runtime);

/* What gets names for its code. @living is its process, or 0 if that has ended. NULL without
 * memory. */
const char *runtime_advice(struct arena *arena, enum runtime runtime, int32_t living);
