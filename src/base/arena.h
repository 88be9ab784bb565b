/* Memory for things that die together. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/cleanup.h"

struct arena {
	struct arena_block *blocks;
	size_t used, size; /* of the first block */
};

/* All of these give NULL when memory runs out. Memory comes zeroed. */
void *arena_array(struct arena *arena, size_t count, size_t size);
char *arena_copy(struct arena *arena, const char *text);
char *arena_copy_n(struct arena *arena, const char *text, size_t length);
PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
PRINTF_LIKE(2, 0) char *arena_vprintf(struct arena *arena, const char *format, va_list arguments);

#define ARENA_NEW(arena, pointer, count)                                                           \
	((pointer) = arena_array(arena, count, sizeof(__typeof__(*(pointer)))))

void arena_free(struct arena *arena);
