/* A function's instructions. */
#pragma once

#include "base/vec.h"
#include "binary/code/decoder.h"

#define NOWHERE UINT32_MAX

enum {
	LARGEST_BODY = 16 << 20 /* in bytes */
};

/* The binary that code is in. */
struct code_image {
	unsigned machine; /* one that the decoder knows */
	void *owner;
	/* The bytes from @address on, or NULL. */
	const uint8_t *(*bytes)(void *owner, uint64_t address, size_t *size);
	/* The linker's name for the function that starts at @address, or NULL. */
	struct tally_error *(*name)(void *owner, uint64_t address, const char **name);
};

/* A zeroed body is empty, and can be freed. */
struct body {
	struct instruction *instructions; /* in the order of their addresses */
	uint32_t count;
	size_t capacity;
};

/* One iteration's instructions, in the order in which they run. */
typedef VEC(const struct instruction *) instruction_path;

/* Adds the code from @start to @end, or as much as the image has. It must overlap no other. */
FALLIBLE body_add(struct body *body, struct decoder *decoder, const struct code_image *image,
		  uint64_t start, uint64_t end);
void body_free(struct body *body);

/* The index of the instruction that has a byte at @address, or that starts there; or NOWHERE. */
uint32_t body_holder(const struct body *body, uint64_t address);
uint32_t body_index(const struct body *body, uint64_t address);
