#include "base/vec.h"

#include <stdint.h>

bool vec_make_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return true;
	size_t grown = count ? count * 2 : 4;
	void *old, *fresh = arena_array(arena, grown, size);
	if (!fresh)
		return false;
	memcpy(&old, items, sizeof(old));
	if (count)
		memcpy(fresh, old, count * size);
	memcpy(items, &fresh, sizeof(fresh));
	*capacity = grown;
	return true;
}

bool large_grow(void *items, size_t *capacity, size_t size)
{
	size_t grown = *capacity * 2 ?: 64;
	void *memory;
	memcpy(&memory, items, sizeof(memory));
	if (grown >= UINT32_MAX || !(memory = reallocarray(memory, grown, size)))
		return false;
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return true;
}
