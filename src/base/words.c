#include "base/words.h"

#include "base/text.h"

static const char blanks[] = " \t\n";

/* Copies the word at *@at to @word, without its quotes. False if one is never closed. */
static bool take_word(const char **at, char *word, bool *needs_shell)
{
	const char *from = *at;
	char quote = 0;
	*needs_shell |= *from == '#' || *from == '~' || (*from == '!' && strchr(blanks, from[1]));
	for (; *from && (quote || !strchr(blanks, *from)); from++) {
		if (quote ? *from == quote : *from == '\'' || *from == '"') {
			quote = (char)(quote ? 0 : *from);
			continue;
		}
		if (*from == '\\' && quote != '\'' && from[1] &&
		    (!quote || strchr("$`\"\\\n", from[1]))) {
			if (*++from == '\n')
				continue;
		} else if (quote != '\'') {
			*needs_shell |= strchr(quote ? "$`" : "|&;<>()$`*?[", *from) != NULL;
		}
		*word++ = *from;
	}
	*word = '\0';
	*at = from;
	return !quote;
}

struct tally_error *words_split(struct arena *arena, const char *line, string_vec *words,
				bool *needs_shell)
{
	const char *at = line + strspn(line, blanks);
	/* NAME=VALUE before the command is for the shell to do. */
	size_t name = strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
	*needs_shell = name && at[name] == '=';
	char *word = arena_copy(arena, line);
	TRY_ALLOC(word);
	for (; *at; word += strlen(word) + 1) {
		if (!take_word(&at, word, needs_shell) && !*needs_shell)
			return error_new(TALLY_ERROR_INVALID, "a quote is never closed in: %.200s",
					 line);
		TRY_ALLOC(VEC_PUSH(arena, words, word));
		size_t gap = strspn(at, blanks);
		*needs_shell |= at[gap] && memchr(at, '\n', gap);
		at += gap;
	}
	if (!words->count)
		return error_new(TALLY_ERROR_INVALID, "a command is empty");
	TRY_ALLOC(VEC_PUSH(arena, words, NULL));
	words->count--;
	return NULL;
}

char *words_substitute(struct arena *arena, const char *text, const char *name, const char *value)
{
	const char *mark = arena_printf(arena, "{%s}", name);
	char *done = mark ? arena_copy(arena, "") : NULL;
	for (const char *found; done && (found = strstr(text, mark)); text = found + strlen(mark))
		done = arena_printf(arena, "%s%.*s%s", done, (int)(found - text), text, value);
	return done ? arena_printf(arena, "%s%s", done, text) : NULL;
}

/* Builtins that no system has as programs, and the words that start a compound command. */
static const char for_shell[] = ". : case cd command eval exec exit export for if read set source "
				"trap type ulimit umask unset until wait while {";

struct tally_error *words_add_shell_call(struct arena *arena, const char *shell, const char *line,
					 string_vec *argv)
{
	string_vec words = { 0 };
	bool unused, named = shell && !text_equal(shell, "default") && !text_equal(shell, "none");
	TRY(words_split(arena, named ? shell : "sh", &words, &unused));
	TRY_ALLOC(VEC_APPEND(arena, argv, &words));
	TRY_ALLOC(VEC_PUSH(arena, argv, "-c") && VEC_PUSH(arena, argv, line) &&
		  VEC_PUSH(arena, argv, NULL));
	return NULL;
}

struct tally_error *words_of_command(struct arena *arena, const char *shell, const char *line,
				     char *const **argv, bool *in_shell)
{
	string_vec words = { 0 };
	TRY(words_split(arena, line, &words, in_shell));
	*in_shell = shell ? !text_equal(shell, "none")
			  : *in_shell || word_is_listed(for_shell, words.items[0]);
	if (*in_shell) {
		words.count = 0;
		TRY(words_add_shell_call(arena, shell, line, &words));
	}
	*argv = (char *const *)words.items;
	return NULL;
}
