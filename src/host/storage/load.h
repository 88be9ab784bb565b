/* A user's text file, whole. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* *@text is terminated, and without a byte order mark. More than @most bytes are refused. */
FALLIBLE host_load_text(struct arena *arena, const char *path, size_t most, char **text,
			size_t *length);
