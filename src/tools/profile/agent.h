/* Has a JVM load binary/jit/jvm_agent.c, for lines and inlined methods. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/*
 * Puts the agent in the cache, and gives the JVM's option for it. A JVM that cannot load an agent
 * does not start, so *@option is NULL unless @program itself is one that can, when run as @argv.
 */
FALLIBLE agent_option(struct arena *arena, const char *program, char *const *argv,
		      const char **option);
