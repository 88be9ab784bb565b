/* Linkers' names for C++ and Rust, as people write them. */
#pragma once

#include "base/arena.h"

enum {
	NAME_LIMIT = 16384, /* a name that is or would be longer stays as it is */
};

/* A zeroed one can be used and freed. */
struct names {
	struct arena arena;
	char *(*demangle)(const char *name, char *buffer, size_t *length, int *status);
	void *library;
};

/*
 * Without parameters, return type or hash. @name itself if it cannot be made any plainer, and NULL
 * without memory.
 */
const char *names_readable(struct names *names, const char *name);
void names_free(struct names *names);
