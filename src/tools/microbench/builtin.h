/* The built-in micro-benchmarks, and what any CPU should count of them. */
#pragma once

#include "tools/microbench/microbench.h"

enum {
	BUILTIN_COUNT = 9,
	BUILTIN_MOST_EXPECTATIONS = 4,
	BEYOND_CACHES = 9, /* as a cache level */
};

/* In an iteration. With both ends 0, it is the count that was computed. */
struct expectation {
	char event[24];
	double low, high;
};

/* Holds no pointers, so that a program has nothing to relocate for it at its start. */
struct builtin {
	char name[16], summary[72];
	char code[16];	      /* the recipe, which several can share */
	unsigned cache_level; /* that its memory is sized for, or 0 */
	struct expectation expectations[BUILTIN_MOST_EXPECTATIONS];
};

extern const struct builtin builtins[BUILTIN_COUNT];

FALLIBLE builtin_find(const char *name, const struct builtin **builtin);
FALLIBLE builtin_recipe(const struct builtin *builtin, enum arch arch, struct arena *arena,
			struct recipe *recipe);
