/*
 * Reads JSON where it lies, one value after another. jansson would build each document in memory,
 * which for the files of a large job takes ten times as long as all the rest.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

enum {
	SCANNER_DEPTH_MAX = 32, /* of a value that is passed over */
};

/* Once it has failed, it gives nothing more. */
struct scanner {
	const char *at, *end;
	bool first, failed;
};

enum token_kind {
	TOKEN_NONE,
	TOKEN_NULL,
	TOKEN_FALSE,
	TOKEN_TRUE,
	TOKEN_NUMBER,
	TOKEN_TEXT,
	TOKEN_NESTED, /* a whole array or object */
};

struct token {
	const char *start; /* in the input; of a text, without the quotes */
	size_t length;
	enum token_kind kind;
	bool escaped;
};

/* Goes into the array or object that @opener begins. False, and a failure, for any other value. */
bool scan_enter(struct scanner *scanner, char opener);

/* Whether the array, or the object, has another value. If not, it is left. */
bool scan_item(struct scanner *scanner);
bool scan_member(struct scanner *scanner, struct token *key);

struct token scan_value(struct scanner *scanner);
bool scan_has_more(struct scanner *scanner);

static inline bool token_is(struct token token, const char *text)
{
	return token.kind == TOKEN_TEXT && token.length == strlen(text) &&
	       memcmp(token.start, text, token.length) == 0;
}

/* NaN for anything but a finite number. Whole numbers of 64 bits are kept exactly. */
long double token_number(struct token token);

/* Writes the text, terminated, in at most @token.length + 1 bytes, and gives its length. */
size_t token_unescape(struct token token, char *text);
