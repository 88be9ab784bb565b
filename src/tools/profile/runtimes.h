/* Has node, the JVM and Python name their code in the runs that are sampled. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Ours, with what does that added to their variables, for the command whose program is @program. */
FALLIBLE runtimes_environment(struct arena *arena, const char *program, char *const **environment);
