/* Users' text stays text. Bytes that are not UTF-8 become U+FFFD in every form. */
#pragma once

#include <stdio.h>

enum escape {
	ESCAPE_NONE,
	ESCAPE_TERMINAL, /* control characters become \xNN */
	ESCAPE_LINES,	 /* the same, but for newlines */
	ESCAPE_CSV,	 /* for the inside of quotes */

	ESCAPE_MARKDOWN,
	ESCAPE_HTML,
	ESCAPE_JSON, /* inside quotes too, for layouts that a JSON library would not keep */
	/*
	 * Inside the quotes of a Prometheus label, where different texts must stay different. Each
	 * byte that is no UTF-8, or is of a control character or of U+FFFD, is U+FFFD and two
	 * digits.
	 */
	ESCAPE_LABEL,
};

/* Writes @text, unless @out is NULL, and gives the number of characters that takes. */
size_t escape_write(const char *text, enum escape escape, FILE *out);
size_t escape_write_n(const char *text, size_t length, enum escape escape, FILE *out);

/* Only @text is escaped. If it is NULL, nothing is written. */
void escape_between(const char *before, const char *text, const char *after, enum escape escape,
		    FILE *out);
