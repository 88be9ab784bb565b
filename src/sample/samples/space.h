/*
 * An address space. Adding to one gives a new one and leaves the old as it was, at the cost of a
 * few nodes; so every state of every process can be kept, and a fork copies nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

struct space; /* NULL is the empty one */
struct mapped;

struct space_maker {
	struct arena *arena;
	uint64_t random;
	uint32_t edition; /* raise it to keep the spaces made so far: until then they are reused */
};

/* Puts @mapped from @start up to @end, over whatever was there. False without memory. */
bool space_add(struct space_maker *maker, struct space **space, uint64_t start, uint64_t end,
	       struct mapped *mapped);

struct mapped *space_find(const struct space *space, uint64_t address); /* or NULL */
