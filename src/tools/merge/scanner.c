#include "tools/merge/scanner.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum {
	NUMBER_MAX = 64,   /* characters */
	WHOLE_DIGITS = 19, /* that always fit 64 bits */
};

static bool fail(struct scanner *scanner)
{
	scanner->at = scanner->end;
	scanner->failed = true;
	return false;
}

/* The next character that is no space, or 0. */
static char peek(struct scanner *scanner)
{
	const char *at = scanner->at, *end = scanner->end;
	while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	scanner->at = at;
	return (char)(at < end ? *at : 0);
}

static bool expect(struct scanner *scanner, char wanted)
{
	if (peek(scanner) != wanted)
		return fail(scanner);
	scanner->at++;
	return true;
}

bool scan_has_more(struct scanner *scanner)
{
	peek(scanner);
	return scanner->at < scanner->end;
}

bool scan_enter(struct scanner *scanner, char opener)
{
	return scanner->first = expect(scanner, opener);
}

static bool has_next(struct scanner *scanner, char closer)
{
	bool first = scanner->first;
	scanner->first = false;
	if (peek(scanner) != closer)
		return first || expect(scanner, ',');
	scanner->at++;
	return false;
}

bool scan_item(struct scanner *scanner)
{
	return has_next(scanner, ']');
}

static struct token scan_text(struct scanner *scanner)
{
	struct token token = { scanner->at, .kind = TOKEN_TEXT };
	for (const char *at = scanner->at; at < scanner->end && (unsigned char)*at >= ' '; at++) {
		if (*at == '"') {
			token.length = (size_t)(at - token.start);
			scanner->at = at + 1;
			return token;
		}
		if (*at == '\\' && at + 1 < scanner->end) {
			token.escaped = true;
			at++;
		}
	}
	fail(scanner);
	return (struct token){ 0 };
}

bool scan_member(struct scanner *scanner, struct token *key)
{
	if (!has_next(scanner, '}') || !expect(scanner, '"'))
		return false;
	*key = scan_text(scanner);
	return expect(scanner, ':');
}

static struct token scan_word(struct scanner *scanner)
{
	const char *at = scanner->at;
	while (at < scanner->end &&
	       (isalnum((unsigned char)*at) || *at == '.' || *at == '-' || *at == '+'))
		at++;
	struct token token = { scanner->at, (size_t)(at - scanner->at), TOKEN_TEXT };
	scanner->at = at;
	bool number = token.length && (isdigit((unsigned char)*token.start) || *token.start == '-');
	token.kind = number			? TOKEN_NUMBER
		     : token_is(token, "null")	? TOKEN_NULL
		     : token_is(token, "true")	? TOKEN_TRUE
		     : token_is(token, "false") ? TOKEN_FALSE
						: TOKEN_NONE;
	if (!token.kind)
		fail(scanner);
	return token;
}

static struct token scan_at_depth(struct scanner *scanner, unsigned depth)
{
	char opener = peek(scanner);
	const char *start = scanner->at;
	if (opener == '"') {
		scanner->at++;
		return scan_text(scanner);
	}
	if (opener != '[' && opener != '{')
		return scan_word(scanner);
	struct token key;
	if (depth < SCANNER_DEPTH_MAX ? scan_enter(scanner, opener) : fail(scanner))
		while (opener == '[' ? scan_item(scanner) : scan_member(scanner, &key))
			scan_at_depth(scanner, depth + 1);
	return (struct token){ start, (size_t)(scanner->at - start), TOKEN_NESTED };
}

struct token scan_value(struct scanner *scanner)
{
	return scan_at_depth(scanner, 0);
}

long double token_number(struct token token)
{
	if (token.kind != TOKEN_NUMBER || token.length >= NUMBER_MAX)
		return NAN;
	uint64_t whole = 0;
	size_t digits = 0;
	while (digits < token.length && digits < WHOLE_DIGITS &&
	       isdigit((unsigned char)token.start[digits]))
		whole = whole * 10 + (uint64_t)(token.start[digits++] - '0');
	if (digits == token.length)
		return whole;
	char copy[NUMBER_MAX] = "", *end;
	double number = strtod(memcpy(copy, token.start, token.length), &end);
	return !*end && isfinite(number) && !strpbrk(copy, "xX") ? number : NAN;
}

/* Of "uXXXX" at @at; or 0. */
static uint32_t code_unit(const char *at, const char *end)
{
	char digits[5] = "";
	if (end - at < 5 || *at != 'u')
		return 0;
	memcpy(digits, at + 1, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16)
							     : 0;
}

static char *put_utf8(char *out, uint32_t code)
{
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	*out++ = (char)(following ? 0xff80U >> following | code >> 6 * following : code);
	while (following--)
		*out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return out;
}

/* An escape that means nothing, or NUL, stays as it is written. */
size_t token_unescape(struct token token, char *text)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	char *out = text;
	for (const char *at = token.start, *end = at + token.length; at < end;) {
		bool escape = *at == '\\' && at + 1 < end;
		const char *letter = escape && at[1] ? strchr(letters, at[1]) : NULL;
		uint32_t code = escape ? code_unit(at + 1, end) : 0;
		if (letter) {
			*out++ = meanings[letter - letters];
			at += 2;
		} else if (code) {
			at += 6;
			uint32_t low = at < end && *at == '\\' ? code_unit(at + 1, end) : 0;
			if (code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
				code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
				at += 6;
			}
			out = put_utf8(out, code);
		} else {
			*out++ = *at++;
		}
	}
	*out = '\0';
	return (size_t)(out - text);
}
