/* The modules in which samples went without names, for a reason that module_problem() gives. */
#pragma once

#include "sample/hotspots/share.h"

/* A sample counts as its period over the mean of its event's, so these are no whole numbers. */
struct nameless {
	struct module *module;
	double samples; /* in its code without names */
	double calls;	/* out of that code, over all samples' stacks */
};

typedef VEC(struct nameless) nameless_vec;

/* Over the samples of @events, the module with the most first. Each event has one of @wholes. */
FALLIBLE nameless_find(const struct sample_sums *sums, const struct whole *wholes,
		       const index_vec *events, struct arena *arena, nameless_vec *modules);
