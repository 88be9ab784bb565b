#include "binary/code/body.h"

static int by_address(const void *a, const void *b)
{
	const struct instruction *first = a, *second = b;
	return ORDER_OF(first->address, second->address);
}

struct tally_error *body_add(struct body *body, struct decoder *decoder, unsigned machine,
			     const uint8_t *bytes, size_t size, uint64_t start)
{
	bool in_order = !body->count || body->instructions->address < start;
	for (size_t at = 0; at < size;) {
		TRY_ALLOC(body->count < body->capacity ||
			  large_grow(&body->instructions, &body->capacity,
				     sizeof(*body->instructions)));
		struct instruction *instruction = &body->instructions[body->count++];
		TRY_ALLOC(decoder_read(decoder, machine, bytes + at, size - at, start + at,
				       instruction));
		at += instruction->size;
	}
	if (!in_order)
		qsort(body->instructions, body->count, sizeof(*body->instructions), by_address);
	return NULL;
}

void body_free(struct body *body)
{
	free(body->instructions);
	*body = (struct body){ 0 };
}

static int against_instruction(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct instruction *instruction = item;
	return address < instruction->address ? -1
					      : address - instruction->address >= instruction->size;
}

uint32_t body_holder(const struct body *body, uint64_t address)
{
	if (!body->count)
		return NOWHERE;
	const struct instruction *found = bsearch(&address, body->instructions, body->count,
						  sizeof(*found), against_instruction);
	return found ? (uint32_t)(found - body->instructions) : NOWHERE;
}

uint32_t body_index(const struct body *body, uint64_t address)
{
	uint32_t index = body_holder(body, address);
	return index != NOWHERE && body->instructions[index].address == address ? index : NOWHERE;
}
