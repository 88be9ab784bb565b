/*
 * Keeps one copy of each text, and numbers them from 0 in the order in which they first come.
 * A zeroed dictionary is empty. The copies are terminated, and stay where they are until it is
 * freed.
 */
#pragma once

#include "base/error.h"
#include "base/lookup.h"
#include "base/vec.h"

struct dictionary {
	string_vec texts;   /* by number */
	VEC(void *) values; /* by number, if all texts came through dictionary_value() */
	struct arena arena;
	struct lookup numbers;
};

FALLIBLE dictionary_add(struct dictionary *dictionary, const char *text, uint32_t *number);

/* For a key of any bytes, which need not be terminated. */
FALLIBLE dictionary_add_n(struct dictionary *dictionary, const void *key, size_t length,
			  uint32_t *number);

/* Replaces *@text by its copy, so that equal texts are the same pointer. NULL stays NULL. */
FALLIBLE dictionary_intern(struct dictionary *dictionary, const char **text);

/* The @size bytes that go with @key, zeroed at first. They never move. NULL without memory. */
void *dictionary_value(struct dictionary *dictionary, const void *key, size_t length, size_t size);

/* NO_INDEX if @text was never added. */
uint32_t dictionary_find(const struct dictionary *dictionary, const char *text);
uint32_t dictionary_find_n(const struct dictionary *dictionary, const void *key, size_t length);

void dictionary_free(struct dictionary *dictionary);
