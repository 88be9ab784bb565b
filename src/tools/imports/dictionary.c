#include "tools/imports/dictionary.h"

#include "base/hash.h"

struct entry {
	UT_hash_handle hh;
	uint32_t number;
};

static struct entry *find(const struct dictionary *dictionary, const char *text)
{
	struct entry *entry;
	HASH_FIND(hh, dictionary->table, text, strlen(text), entry);
	return entry;
}

struct tally_error *dictionary_add(struct dictionary *dictionary, const char *text,
				   uint32_t *number)
{
	struct entry *entry = find(dictionary, text);
	if (!entry) {
		const char *copy = arena_copy(&dictionary->arena, text);
		TRY_ALLOC(copy && ARENA_NEW(&dictionary->arena, entry, 1));
		entry->number = (uint32_t)dictionary->texts.count;
		TRY_ALLOC(VEC_PUSH(&dictionary->arena, &dictionary->texts, copy));
		HASH_ADD_KEYPTR(hh, dictionary->table, copy, strlen(copy), entry);
		TRY_ALLOC(HASH_ADDED(entry));
	}
	*number = entry->number;
	return NULL;
}

bool dictionary_has(const struct dictionary *dictionary, const char *text)
{
	return find(dictionary, text);
}

void dictionary_free(struct dictionary *dictionary)
{
	HASH_CLEAR(hh, dictionary->table);
	arena_free(&dictionary->arena);
	*dictionary = (struct dictionary){ 0 };
}
