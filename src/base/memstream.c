#include "base/memstream.h"

#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>

static ssize_t append(void *cookie, const char *bytes, size_t size)
{
	struct memstream *memory = cookie;
	size_t needed = memory->size + size + 1;
	if (needed > memory->capacity) {
		char *grown = realloc(memory->bytes, 2 * needed);
		if (!grown)
			return 0;
		memory->bytes = grown;
		memory->capacity = 2 * needed;
	}
	memcpy(memory->bytes + memory->size, bytes, size);
	memory->size += size;
	memory->bytes[memory->size] = '\0';
	return (ssize_t)size;
}

FILE *memstream_open(struct memstream *memory)
{
	*memory = (struct memstream){ 0 };
	memory->stream = fopencookie(memory, "w", (cookie_io_functions_t){ .write = append });
	/* A lock for each of a renderer's small writes would show. */
	if (memory->stream)
		__fsetlocking(memory->stream, FSETLOCKING_BYCALLER);
	return memory->stream;
}

char *memstream_text(struct memstream *memory)
{
	if (!memory->stream || fflush(memory->stream) || ferror(memory->stream))
		return NULL;
	append(memory, "", 0); /* for a text that is empty */
	return memory->bytes;
}

void memstream_free(struct memstream *memory)
{
	if (memory->stream)
		fclose(memory->stream);
	free(memory->bytes);
	*memory = (struct memstream){ 0 };
}
