#include "sample/hotspots/briefs.h"

#include <stdio.h>
#include <sys/param.h>

#define GAP "..."

enum {
	WIDTH = 60,
	WIDEST_WORD = 40,
};

/* Among the commands of one program. */
struct word_use {
	uint32_t commands, latest; /* how many have it, and the last of those, from 1 */
};

struct word {
	const char *text;
	size_t position;
	struct word_use *use;
	bool kept;
};

typedef VEC(struct word) word_vec;

void briefs_free(struct briefs *briefs)
{
	dictionary_free(&briefs->commands);
	dictionary_free(&briefs->words);
}

/* The program goes by its name, and a long word by its end, where a path has its file. */
static const char *shorten(struct arena *arena, const char *word, bool is_program)
{
	size_t length = strlen(word);
	const char *end = word + length - MIN(length, WIDEST_WORD);
	while ((*end & 0xc0) == 0x80) /* within a character */
		end++;
	return is_program ? basename(end) : end > word ? arena_printf(arena, GAP "%s", end) : word;
}

/* False without memory. */
static bool split(struct briefs *briefs, struct arena *arena, const char *command, word_vec *words)
{
	char *rest = arena_copy(arena, command);
	if (!rest)
		return false;
	for (const char *text; (text = strsep(&rest, " "));) {
		struct word word = { shorten(arena, text, !words->count), words->count };
		const char *key =
			arena_printf(arena, "%s %s", words->count ? words->items->text : "", text);
		if (!word.text || !key ||
		    !(word.use = dictionary_value(&briefs->words, key, strlen(key),
						  sizeof(*word.use))) ||
		    !VEC_PUSH(arena, words, word))
			return false;
	}
	return true;
}

struct tally_error *briefs_add(struct briefs *briefs, const char *command)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	word_vec words = { 0 };
	uint32_t number;
	if (!command || dictionary_find(&briefs->commands, command) != NO_INDEX)
		return NULL;
	TRY(dictionary_add(&briefs->commands, command, &number));
	TRY_ALLOC(split(briefs, &scratch, command, &words));
	VEC_EACH(word, &words) {
		word->use->commands += word->use->latest != number + 1;
		word->use->latest = number + 1;
	}
	return NULL;
}

static int most_telling_first(const void *first, const void *second)
{
	const struct word *a = first, *b = second;
	if (!a->position || !b->position) /* the program */
		return ORDER_OF(a->position, b->position);
	if (a->use->commands != b->use->commands)
		return ORDER_OF(a->use->commands, b->use->commands);
	return ORDER_OF(*a->text == '-', *b->text == '-') ?: ORDER_OF(a->position, b->position);
}

static int by_position(const void *first, const void *second)
{
	return ORDER_OF(((const struct word *)first)->position,
			((const struct word *)second)->position);
}

/* Each takes room for a gap after it too. */
static void choose(word_vec *words)
{
	VEC_SORT(words, most_telling_first);
	size_t width = 0;
	VEC_EACH(word, words) {
		bool repeats = false;
		for (const struct word *other = words->items; other < word; other++)
			repeats |= other->kept && !strcmp(other->text, word->text);
		if (repeats)
			continue;
		width += strlen(word->text) + 1 + sizeof(GAP);
		if (width > WIDTH)
			break;
		word->kept = true;
	}
	VEC_SORT(words, by_position);
}

const char *briefs_text(struct briefs *briefs, struct arena *arena, const char *command)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	word_vec words = { 0 };
	if (!split(briefs, &scratch, command, &words))
		return NULL;
	size_t width = 0;
	VEC_EACH(word, &words)
		width += strlen(word->text) + 1;
	if (width > WIDTH)
		choose(&words);
	char text[WIDTH + 1] = "";
	bool in_gap = false;
	VEC_EACH(word, &words) {
		bool kept = width <= WIDTH || word->kept;
		size_t length = strlen(text);
		if (kept || !in_gap)
			snprintf(text + length, sizeof(text) - length, "%s%s", length ? " " : "",
				 kept ? word->text : GAP);
		in_gap = !kept;
	}
	return arena_copy(arena, text);
}
