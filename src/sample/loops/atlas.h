/* One event's samples, by function and by address. */
#pragma once

#include "sample/samples/sums.h"

struct weight {
	uint64_t samples, period;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

struct spot {
	uint64_t address;
	uint32_t place;
	struct weight self; /* none, where it only calls */
};

/* A function with samples, named or not; or the rest of a module. */
struct site {
	struct module *module;
	const struct symbol *symbol; /* NULL for the rest */
	uint32_t function;	     /* the sums' */
	VEC(struct spot) spots;
	struct weight self;
	uint64_t reach; /* no less than the period of the samples that have it on their stack */
};

struct atlas {
	VEC(struct site) sites;
	struct weight *of_stack; /* the samples that have exactly it */
};

FALLIBLE atlas_take(struct atlas *atlas, struct arena *arena, const struct sample_sums *sums,
		    uint32_t event);

/* NULL if it has no samples. */
struct site *atlas_find(const struct atlas *atlas, const struct module *module,
			const struct symbol *symbol);

/* Pointers to the sites, by falling self or reach. NULL without memory. */
struct site **atlas_rank(const struct atlas *atlas, struct arena *arena, bool by_reach);
