/* A function, decoded, with its loops and its samples. */
#pragma once

#include "binary/code/nest.h"
#include "sample/loops/atlas.h"

/* A zeroed one can be freed. */
struct routine {
	struct arena arena;
	struct module *module;
	const struct symbol *symbol;
	const struct symbol *cold;	/* the part that the compiler moved away, or NULL */
	const struct symbol *loaded_by; /* one of the two */
	struct body body;
	struct flow flow;
	struct nest nest;
	struct weight *weights; /* for each instruction */
};

/* Why the code of @site cannot be looked at, or NULL. */
const char *routine_obstacle(const struct site *site);

/* Either part of a function that was split gives the whole. There must be no obstacle. */
FALLIBLE routine_load(struct routine *routine, struct decoder *decoder, const struct atlas *atlas,
		      struct module *module, const struct symbol *symbol);
void routine_free(struct routine *routine);

/* The innermost cycle around an instruction, or NOWHERE. */
static inline uint32_t routine_cycle_at(const struct routine *routine, uint32_t instruction)
{
	return routine->nest.cycle_of[routine->flow.block_of[instruction]];
}

/* The @n'th block of @cycle. */
static inline const struct block *routine_member(const struct routine *routine,
						 const struct cycle *cycle, uint32_t n)
{
	return &routine->flow.blocks.items[routine->nest.members[cycle->first + n]];
}
