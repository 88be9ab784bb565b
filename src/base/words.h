/* A command line as a shell would split it, where that takes no shell. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/*
 * Quotes and backslashes are understood. @words ends with NULL, which is not in its count.
 * *@needs_shell says whether a shell would have done more with @line than split it.
 */
FALLIBLE words_split(struct arena *arena, const char *line, string_vec *words, bool *needs_shell);

/* Appends the words of @shell, "-c", @line and NULL. NULL, "default" and "none" stand for sh. */
FALLIBLE words_add_shell_call(struct arena *arena, const char *shell, const char *line,
			      string_vec *argv);

/* How to run @line: in @shell; in none if that is "none"; or, for NULL, in sh if it needs one. */
FALLIBLE words_of_command(struct arena *arena, const char *shell, const char *line,
			  char *const **argv, bool *in_shell);

/* @text with each "{@name}" replaced by @value, or NULL without memory. */
char *words_substitute(struct arena *arena, const char *text, const char *name, const char *value);
