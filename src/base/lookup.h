/*
 * A hash table from a pair of numbers to an index, for look-ups that are made for every sample.
 * uthash would take 56 bytes and an allocation an entry; this takes 16. A zeroed one is empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

struct lookup_slot {
	uint64_t key;
	uint32_t subkey;
	uint32_t index_after; /* 0 in an empty slot */
};

struct lookup {
	struct lookup_slot *slots;
	size_t count, mask;
};

static inline size_t lookup_hash(uint64_t key, uint64_t subkey)
{
	uint64_t mixed =
		(key ^ subkey * UINT64_C(0xbf58476d1ce4e5b9)) * UINT64_C(0x9e3779b97f4a7c15);
	return (mixed ^ mixed >> 32) * UINT64_C(0x94d049bb133111eb) >> 32;
}

static inline struct lookup_slot *lookup_slot(const struct lookup *lookup, uint64_t key,
					      uint32_t subkey)
{
	for (size_t at = lookup_hash(key, subkey);; at++) {
		struct lookup_slot *slot = &lookup->slots[at & lookup->mask];
		if (!slot->index_after || (slot->key == key && slot->subkey == subkey))
			return slot;
	}
}

/* NO_INDEX if the pair is not there. */
static inline uint32_t lookup_find(const struct lookup *lookup, uint64_t key, uint32_t subkey)
{
	return lookup->slots ? lookup_slot(lookup, key, subkey)->index_after - 1 : NO_INDEX;
}

/* Adds or replaces. False when memory runs out, or indexes do. */
bool lookup_set(struct lookup *lookup, uint64_t key, uint32_t subkey, size_t index);
void lookup_free(struct lookup *lookup);

/* Numbers pairs 0, 1, 2... as they are first seen. False as lookup_set() is. */
static inline bool lookup_number(struct lookup *lookup, uint64_t key, uint32_t subkey,
				 uint32_t *number)
{
	*number = lookup_find(lookup, key, subkey);
	if (*number != NO_INDEX)
		return true;
	*number = (uint32_t)lookup->count;
	return lookup_set(lookup, key, subkey, *number);
}
