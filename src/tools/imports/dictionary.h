/* Numbers texts in the order in which they first come. A zeroed dictionary is empty. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct dictionary {
	struct arena arena;
	struct entry *table;
	string_vec texts;
};

FALLIBLE dictionary_add(struct dictionary *dictionary, const char *text, uint32_t *number);
bool dictionary_has(const struct dictionary *dictionary, const char *text);
void dictionary_free(struct dictionary *dictionary);
