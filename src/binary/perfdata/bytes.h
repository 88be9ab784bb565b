/* Gathers the bytes of a recording's parts in memory. A zeroed gathering can be freed. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* It must not move. */
struct bytes {
	FILE *stream;
	char *start; /* these two are valid after bytes_settle() */
	size_t size;
};

/* Both give false when memory has run out. */
bool bytes_open(struct bytes *bytes);
bool bytes_settle(struct bytes *bytes);
void bytes_free(struct bytes *bytes);

/* A value, as it is in memory. */
#define PUT(out, ...)                                                                              \
	({                                                                                         \
		__auto_type put_ = (__VA_ARGS__);                                                  \
		fwrite(&put_, sizeof(put_), 1, out);                                               \
	})

/* @size bytes, and zeroes up to @padded. */
void put_padded(FILE *out, const void *start, size_t size, size_t padded);

/* A text as features have them. */
void put_text(FILE *out, const char *text);
