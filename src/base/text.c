#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <sys/param.h>

bool text_equal(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

bool text_equal_any_case(const char *a, const char *b)
{
	return a && b && strcasecmp(a, b) == 0;
}

bool texts_have(const string_vec *texts, const char *text)
{
	VEC_EACH(each, texts)
		if (text_equal(*each, text))
			return true;
	return false;
}

const char *texts_find_any_case(const string_vec *texts, const char *text)
{
	VEC_EACH(each, texts)
		if (text_equal_any_case(*each, text))
			return *each;
	return NULL;
}

bool word_is_listed(const char *list, const char *word)
{
	for (size_t length; word && *list; list += length + (list[length] != '\0')) {
		length = strcspn(list, " |");
		if (length && length == strlen(word) && strncmp(list, word, length) == 0)
			return true;
	}
	return false;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return text && strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_to_u64(const char *text, int base, uint64_t *value)
{
	if (!isxdigit((unsigned char)*text))
		return false;
	if (!base)
		base = text_after(text, "0x") ? 16 : 10;
	char *end;
	errno = 0;
	uint64_t parsed = strtoull(text, &end, base);
	if (errno || *end)
		return false;
	*value = parsed;
	return true;
}

double text_leading_number(const char *text, char **rest, double otherwise)
{
	/* The C library's own locale, since a program that links us may have set another. */
	locale_t plain = text ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
	if (!plain)
		return otherwise;
	double number = strtod_l(text, rest, plain);
	freelocale(plain);
	return *rest == text ? otherwise : number;
}

static char *join(struct arena *arena, const char *const *words, size_t count, const char *last)
{
	char *text = arena_copy(arena, count ? words[0] : "");
	for (size_t i = 1; text && i < count; i++)
		text = arena_printf(arena, "%s%s%s", text, i + 1 < count ? ", " : last, words[i]);
	return text;
}

char *text_list(struct arena *arena, const string_vec *words, size_t most)
{
	if (words->count <= most)
		return join(arena, words->items, words->count, " and ");
	char *first = join(arena, words->items, most, ", ");
	return first ? arena_printf(arena, "%s and %zu more", first, words->count - most) : NULL;
}

enum {
	LONGEST_COMPARED = 96,
	MOST_SUGGESTED = 3,
};

static int fold(char letter)
{
	return letter == '_' || letter == '.' ? '-' : tolower((unsigned char)letter);
}

/* Insertions, deletions, changes and swaps of neighbours each cost one. Gives up past @most. */
static size_t edit_distance(const char *a, const char *b, size_t most)
{
	size_t a_length = strlen(a), b_length = strlen(b);
	if (a_length > LONGEST_COMPARED || b_length > LONGEST_COMPARED ||
	    a_length > b_length + most || b_length > a_length + most)
		return SIZE_MAX;
	size_t rows[3][LONGEST_COMPARED + 1] = { 0 };
	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *second = rows[(i + 1) % 3];
		size_t least = row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			size_t change = above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, change);
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				row[j] = MIN(row[j], second[j - 2] + 1);
			least = MIN(least, row[j]);
		}
		if (least > most)
			return SIZE_MAX;
	}
	return rows[a_length % 3][b_length];
}

char *text_nearest(struct arena *arena, const char *typed, const string_vec *names)
{
	const char *best[MOST_SUGGESTED];
	size_t length = strlen(typed), found = 0, farthest = 1 + length / 4;
	VEC_EACH(name, names) {
		size_t distance = edit_distance(typed, *name, farthest);
		if (length >= 4 && strcasestr(*name, typed))
			distance = MIN(distance, 2);
		if (distance < farthest) {
			farthest = distance;
			found = 0;
		}
		bool repeated = false;
		for (size_t i = 0; i < found; i++)
			repeated |= text_equal_any_case(best[i], *name);
		if (distance == farthest && !repeated && found < MOST_SUGGESTED)
			best[found++] = *name;
	}
	return found ? join(arena, best, found, " or ") : NULL;
}

const char *text_shorten(struct arena *arena, const char *text, size_t most)
{
	if (strnlen(text, most + 1) <= most)
		return text;
	/* Not within a character. */
	size_t length = most - strlen("...");
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return arena_printf(arena, "%.*s...", (int)length, text);
}
