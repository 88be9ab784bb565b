#include "report/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "report/utf8.h"

#define UNKNOWN_CHARACTER "\xef\xbf\xbd"

static bool is_control(uint32_t code, enum escape escape)
{
	if (escape == ESCAPE_NONE ||
	    ((escape == ESCAPE_LINES || escape == ESCAPE_LABEL) && code == '\n') ||
	    (escape == ESCAPE_CSV && (code == '\n' || code == '\r' || code == '\t')))
		return false;
	/* The last two ranges reverse the direction of what follows. */
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static bool takes_backslash(uint32_t code, enum escape escape)
{
	if (escape == ESCAPE_JSON || escape == ESCAPE_LABEL)
		return code == '"' || code == '\\';
	return escape == ESCAPE_MARKDOWN && code < 0x80 && strchr("\\`*_[]|#~$@!", (int)code);
}

/* What stands for @code, in @buffer, or NULL if it stands for itself. */
static const char *replacement(uint32_t code, enum escape escape, char buffer[static 16])
{
	if (is_control(code, escape))
		snprintf(buffer, 16, code > 0xff || escape == ESCAPE_JSON ? "\\u%04x" : "\\x%02x",
			 code);
	else if (takes_backslash(code, escape))
		snprintf(buffer, 16, "\\%c", (char)code);
	else if (escape == ESCAPE_LABEL && code == '\n')
		return "\\n";
	else if (escape == ESCAPE_CSV && code == '"')
		return "\"\"";
	else if ((escape == ESCAPE_MARKDOWN || escape == ESCAPE_HTML) && code < 0x80 &&
		 strchr("<>&", (int)code))
		return code == '<' ? "&lt;" : code == '>' ? "&gt;" : "&amp;";
	else if (escape == ESCAPE_HTML && (code == '"' || code == '\''))
		snprintf(buffer, 16, "&#%u;", code);
	else
		return NULL;
	return buffer;
}

static bool may_be_special(unsigned char byte)
{
	return ((unsigned char)(byte - ' ') > '~' - ' ') | (byte == '"') | (byte == '\\');
}

/* How many of the first @length bytes surely stand for themselves. Most texts are all such. */
static size_t plain_length(const char *text, size_t length, enum escape escape)
{
	enum {
		BLOCK = 16 /* which the compiler tests at once */
	};
	size_t plain = 0;
	if (escape == ESCAPE_MARKDOWN || escape == ESCAPE_HTML)
		return 0;
	for (; length - plain >= BLOCK; plain += BLOCK) {
		unsigned char special = 0;
		for (size_t i = 0; i < BLOCK; i++)
			special |= may_be_special((unsigned char)text[plain + i]);
		if (special)
			break;
	}
	while (plain < length && !may_be_special((unsigned char)text[plain]))
		plain++;
	return plain;
}

size_t escape_write_n(const char *text, size_t length, enum escape escape, FILE *out)
{
	size_t width = 0;
	for (const char *end = text + length; text < end;) {
		size_t plain = plain_length(text, (size_t)(end - text), escape);
		if (out && plain)
			fwrite_unlocked(text, 1, plain, out);
		width += plain;
		text += plain;
		if (text == end)
			break;
		char buffer[16];
		uint32_t code;
		size_t size = utf8_decode(text, (size_t)(end - text), &code);
		if (escape == ESCAPE_LABEL &&
		    (!size || code == 0xfffd || is_control(code, escape))) {
			if (out)
				fprintf(out, UNKNOWN_CHARACTER "%02x", (unsigned char)*text);
			width += 3;
			text++;
			continue;
		}
		const char *instead = size ? replacement(code, escape, buffer) : UNKNOWN_CHARACTER;
		width += size && instead ? strlen(instead) : 1;
		if (out && instead)
			fputs_unlocked(instead, out);
		for (size_t i = 0; out && !instead && i < size; i++)
			putc_unlocked(text[i], out);
		text += size ?: 1;
	}
	return width;
}

size_t escape_write(const char *text, enum escape escape, FILE *out)
{
	return escape_write_n(text, strlen(text), escape, out);
}

void escape_between(const char *before, const char *text, const char *after, enum escape escape,
		    FILE *out)
{
	if (!text)
		return;
	fputs(before, out);
	escape_write(text, escape, out);
	fputs(after, out);
}
