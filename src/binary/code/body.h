/* A function's instructions. */
#pragma once

#include "base/vec.h"
#include "binary/code/decoder.h"

#define NOWHERE UINT32_MAX

enum {
	LARGEST_BODY = 16 << 20 /* in bytes */
};

/* A zeroed body is empty, and can be freed. */
struct body {
	struct instruction *instructions; /* in the order of their addresses */
	uint32_t count;
	size_t capacity;
};

/* One iteration's instructions, in the order in which they run. */
typedef VEC(const struct instruction *) instruction_path;

/* Adds the @size @bytes at @start, of a @machine that the decoder knows. None may overlap. */
FALLIBLE body_add(struct body *body, struct decoder *decoder, unsigned machine,
		  const uint8_t *bytes, size_t size, uint64_t start);
void body_free(struct body *body);

/* The index of the instruction that has a byte at @address, or that starts there; or NOWHERE. */
uint32_t body_holder(const struct body *body, uint64_t address);
uint32_t body_index(const struct body *body, uint64_t address);
