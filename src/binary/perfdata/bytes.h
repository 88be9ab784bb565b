/* Writes the bytes of a recording's parts. */
#pragma once

#include <stdio.h>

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
