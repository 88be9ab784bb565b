#include "base/dictionary.h"

struct copy {
	size_t length;
	char text[];
};

static uint64_t hash_of(const char *key, size_t length)
{
	uint64_t hash = length, word;
	for (; length >= sizeof(word); key += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
	}
	for (word = 0; length; length--)
		word = word << 8 | (unsigned char)key[length - 1];
	return hash * UINT64_C(0xbf58476d1ce4e5b9) ^ word;
}

/* Keys with one hash are told apart by their turn. *@turn ends as that of @key, or the next. */
static uint32_t find(const struct dictionary *dictionary, const char *key, size_t length,
		     uint64_t hash, uint32_t *turn)
{
	uint32_t number;
	for (*turn = 0; (number = lookup_find(&dictionary->numbers, hash, *turn)) != NO_INDEX;
	     ++*turn) {
		const char *text = dictionary->texts.items[number];
		const struct copy *copy = (const void *)(text - offsetof(struct copy, text));
		if (copy->length == length && memcmp(text, key, length) == 0)
			break;
	}
	return number;
}

struct tally_error *dictionary_add_n(struct dictionary *dictionary, const void *key, size_t length,
				     uint32_t *number)
{
	uint64_t hash = hash_of(key, length);
	uint32_t turn;
	if ((*number = find(dictionary, key, length, hash, &turn)) != NO_INDEX)
		return NULL;
	struct copy *copy = arena_array(&dictionary->arena, 1, sizeof(*copy) + length + 1);
	TRY_ALLOC(copy && VEC_PUSH(&dictionary->arena, &dictionary->texts, copy->text));
	copy->length = length;
	memcpy(copy->text, key, length);
	*number = (uint32_t)dictionary->texts.count - 1;
	if (lookup_set(&dictionary->numbers, hash, turn, *number))
		return NULL;
	dictionary->texts.count--;
	return error_no_memory();
}

struct tally_error *dictionary_add(struct dictionary *dictionary, const char *text,
				   uint32_t *number)
{
	return dictionary_add_n(dictionary, text, strlen(text), number);
}

struct tally_error *dictionary_intern(struct dictionary *dictionary, const char **text)
{
	uint32_t number;
	if (!*text)
		return NULL;
	TRY(dictionary_add(dictionary, *text, &number));
	*text = dictionary->texts.items[number];
	return NULL;
}

void *dictionary_value(struct dictionary *dictionary, const void *key, size_t length, size_t size)
{
	uint32_t number;
	struct tally_error *error = dictionary_add_n(dictionary, key, length, &number);
	if (error) {
		tally_error_free(error);
		return NULL;
	}
	while (dictionary->values.count <= number)
		if (!VEC_PUSH(&dictionary->arena, &dictionary->values, NULL))
			return NULL;
	void **value = &dictionary->values.items[number];
	return *value ?: (*value = arena_array(&dictionary->arena, 1, size));
}

uint32_t dictionary_find_n(const struct dictionary *dictionary, const void *key, size_t length)
{
	uint32_t turn;
	return find(dictionary, key, length, hash_of(key, length), &turn);
}

uint32_t dictionary_find(const struct dictionary *dictionary, const char *text)
{
	return dictionary_find_n(dictionary, text, strlen(text));
}

void dictionary_free(struct dictionary *dictionary)
{
	lookup_free(&dictionary->numbers);
	arena_free(&dictionary->arena);
	*dictionary = (struct dictionary){ 0 };
}
