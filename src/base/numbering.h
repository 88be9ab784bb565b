/* Numbers keys 0, 1, 2... as they are first seen. For millions of them, where uthash is too slow.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct __attribute__((packed, aligned(4))) numbering_slot {
	uint64_t key;
	uint32_t after; /* the number plus 1, or 0 while the slot is free */
};

/* A zeroed one is empty. */
struct numbering {
	struct numbering_slot *slots;
	size_t size; /* a power of two */
	uint32_t count;
};

bool numbering_grow(struct numbering *numbering);
void numbering_free(struct numbering *numbering);

static inline uint64_t key_of_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline struct numbering_slot *numbering_slot(const struct numbering *numbering, uint64_t key)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;
	uint64_t mixed = key * golden;
	size_t at = (mixed ^ mixed >> 32) * golden >> (64 - __builtin_ctzll(numbering->size));
	while (numbering->slots[at].after && numbering->slots[at].key != key)
		at = (at + 1) & (numbering->size - 1);
	return &numbering->slots[at];
}

/* A new key gets the count of those before it. False without memory. */
static inline bool numbering_find(struct numbering *numbering, uint64_t key, uint32_t *number)
{
	if (numbering->count >= numbering->size / 4 * 3 && !numbering_grow(numbering))
		return false;
	struct numbering_slot *slot = numbering_slot(numbering, key);
	if (!slot->after)
		*slot = (struct numbering_slot){ key, ++numbering->count };
	*number = slot->after - 1;
	return true;
}
