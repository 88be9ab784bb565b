/* Takes fields from bytes that cannot be trusted. Past the end all is zero, and it is @overrun. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

/* The next @count items of @size bytes, or NULL. */
static inline const void *take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	size_t total;
	if (__builtin_mul_overflow(count, size, &total) || total > cursor->left) {
		cursor->left = 0;
		cursor->overrun = true;
		return NULL;
	}
	const void *taken = cursor->at;
	cursor->at += total;
	cursor->left -= total;
	return taken;
}

static inline void take_copy(struct cursor *cursor, void *copy, size_t size)
{
	const void *bytes = take_array(cursor, 1, size);
	if (bytes)
		memcpy(copy, bytes, size);
	else
		memset(copy, 0, size);
}

static inline uint64_t take_u64(struct cursor *cursor)
{
	uint64_t value;
	take_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint32_t take_u32(struct cursor *cursor)
{
	uint32_t value;
	take_copy(cursor, &value, sizeof(value));
	return value;
}

static inline struct cursor take_part(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = take_array(cursor, size, 1);
	return (struct cursor){ bytes ?: cursor->at, bytes ? size : 0, !bytes };
}

/* Up to and with a zero byte. */
static inline const char *take_text(struct cursor *cursor)
{
	return take_array(cursor, strnlen((const char *)cursor->at, cursor->left) + 1, 1) ?: "";
}
