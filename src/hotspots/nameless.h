/* The modules in which samples went without names, for a reason that module_problem() gives. */
#pragma once

#include "samples/profile.h"

bool function_is_nameless(const struct function *function);

struct nameless {
	struct module *module;
	uint64_t samples; /* in its code without names */
	uint64_t calls;	  /* out of that code, over all samples' stacks */
};

typedef VEC(struct nameless) nameless_vec;

/* Over the samples of @events, the module with the most first. */
FALLIBLE nameless_find(const struct profile *profile, const index_vec *events, struct arena *arena,
		       nameless_vec *modules);
