#include "base/vec.h"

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
