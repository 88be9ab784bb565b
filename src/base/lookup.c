#include "base/lookup.h"

#include <stdlib.h>

enum {
	FEWEST_SLOTS = 64,
};

static bool grow(struct lookup *lookup)
{
	size_t before = lookup->slots ? lookup->mask + 1 : 0;
	size_t size = before ? before * 2 : FEWEST_SLOTS;
	struct lookup grown = { calloc(size, sizeof(*grown.slots)), lookup->count, size - 1 };
	if (!grown.slots)
		return false;
	for (size_t i = 0; i < before; i++) {
		const struct lookup_slot *slot = &lookup->slots[i];
		if (slot->index_after)
			*lookup_slot(&grown, slot->key, slot->subkey) = *slot;
	}
	free(lookup->slots);
	*lookup = grown;
	return true;
}

bool lookup_set(struct lookup *lookup, uint64_t key, uint32_t subkey, size_t index)
{
	bool full = !lookup->slots || lookup->count >= lookup->mask / 4 * 3;
	if (index >= NO_INDEX || (full && !grow(lookup)))
		return false;
	struct lookup_slot *slot = lookup_slot(lookup, key, subkey);
	lookup->count += !slot->index_after;
	*slot = (struct lookup_slot){ key, subkey, (uint32_t)index + 1 };
	return true;
}

void lookup_free(struct lookup *lookup)
{
	free(lookup->slots);
	*lookup = (struct lookup){ 0 };
}
