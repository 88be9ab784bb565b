#include "base/numbering.h"

bool numbering_grow(struct numbering *numbering)
{
	struct numbering grown = { NULL, 2 * numbering->size ?: 64, numbering->count };
	if (grown.size > UINT32_MAX || !(grown.slots = calloc(grown.size, sizeof(*grown.slots))))
		return false;
	for (size_t i = 0; i < numbering->size; i++)
		if (numbering->slots[i].after)
			*numbering_slot(&grown, numbering->slots[i].key) = numbering->slots[i];
	free(numbering->slots);
	*numbering = grown;
	return true;
}

void numbering_free(struct numbering *numbering)
{
	free(numbering->slots);
	*numbering = (struct numbering){ 0 };
}
