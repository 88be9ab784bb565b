/* Small string questions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

bool text_equal(const char *a, const char *b); /* NULL equals only NULL */
bool text_equal_any_case(const char *a, const char *b);

bool texts_have(const string_vec *texts, const char *text);
const char *texts_find_any_case(const string_vec *texts, const char *text); /* or NULL */

/* Whether @word, which may be NULL, is in @list, where blanks or bars set the words apart. */
bool word_is_listed(const char *list, const char *word);

/* What follows @prefix in @text, whatever the letter case, or NULL. @text may be NULL. */
const char *text_after(const char *text, const char *prefix);

/* All of @text as a number without a sign. Base 0 means decimal, or hexadecimal after 0x. */
bool text_to_u64(const char *text, int base, uint64_t *value);

/* The number that @text starts with, or @otherwise. *@rest stays as it is for NULL. */
double text_leading_number(const char *text, char **rest, double otherwise);

/* Joins at most @most of @words and counts the rest: "a, b and 3 more". NULL without memory. */
char *text_list(struct arena *arena, const string_vec *words, size_t most);

/* The @names nearest to @typed as "a, b or c", or NULL when none is near. */
char *text_nearest(struct arena *arena, const char *typed, const string_vec *names);

/* @text, or its start and "...", in at most @most bytes. NULL without memory. */
const char *text_shorten(struct arena *arena, const char *text, size_t most);

/* The ending of a plural noun. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
