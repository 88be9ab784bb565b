#include "report/parser.h"

#include <endian.h>
#include <math.h>

#include "report/utf8.h"

enum {
	WHOLE_DIGITS = 19,	/* that always fit 64 bits */
	KEYS_COMPARED_MAX = 64, /* of one object, in search of one that is there twice */
};

static bool fail(struct json_parser *parser, const char *why)
{
	parser->fault = parser->at == parser->end ? "it ends too soon" : why;
	return false;
}

/* The next character that is no space. */
static inline char peek(struct json_parser *parser)
{
	char *at = parser->at;
	while (*at <= ' ') {
		while (*at == ' ')
			at++;
		if (*at != '\n' && *at != '\r' && *at != '\t')
			break;
		parser->lines += *at++ == '\n';
	}
	return *(parser->at = at);
}

static inline bool take(struct json_parser *parser, char wanted)
{
	bool there = peek(parser) == wanted;
	parser->at += there;
	return there;
}

/* Takes "\uXXXX", or gives 0. */
static uint32_t take_code_unit(char **at)
{
	char digits[5] = "";
	if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4)
		return 0;
	memcpy(digits, *at + 2, 4);
	*at += 6;
	return (uint32_t)strtoul(digits, NULL, 16);
}

/* Takes a character of a text, escaped or not; or gives 0. */
static uint32_t take_character(struct json_parser *parser)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	uint32_t code;
	if (*parser->at != '\\') {
		size_t length = utf8_decode(parser->at, (size_t)(parser->end - parser->at), &code);
		if (!length || code < ' ')
			return 0;
		parser->at += length;
		return code;
	}
	const char *letter = parser->at[1] ? strchr(letters, parser->at[1]) : NULL;
	if (letter) {
		parser->at += 2;
		return (uint32_t)meanings[letter - letters];
	}
	code = take_code_unit(&parser->at);
	return UTF16_IS_SURROGATE(code) ? utf16_join(code, take_code_unit(&parser->at)) : code;
}

/* Passes over ASCII that stands for itself, eight bytes at a time. Near @end it stops early. */
static char *skip_plain(char *at, const char *end)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	for (uint64_t word; end - at >= (ptrdiff_t)sizeof(word); at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		word = le64toh(word);
		uint64_t special = (word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
				    ((word ^ ones * '\\') - ones)) &
				   ones * 0x80;
		if (special)
			return at + __builtin_ctzll(special) / 8;
	}
	return at;
}

/* After its opening quote. No character is longer than its escape. */
static bool parse_text(struct json_parser *parser, struct json_member *member)
{
	char *start = parser->at, *out = skip_plain(start, parser->end);
	for (parser->at = out; *parser->at != '"';) {
		uint32_t code = take_character(parser);
		if (!code)
			return fail(
				parser,
				"a text is not UTF-8, or has a bad escape or control character");
		out += utf8_write(code, out);
	}
	parser->at++;
	*out = '\0';
	*member = (struct json_member){ NULL, { start }, (uint32_t)(out - start), MEMBER_TEXT };
	return true;
}

static bool take_digits(char **at)
{
	const char *start = *at;
	while (**at >= '0' && **at <= '9')
		++*at;
	return *at > start;
}

static bool parse_word(struct json_parser *parser, struct json_member *member)
{
	static const char words[][6] = { [MEMBER_NULL] = "null", "false", "true" };
	char *start = parser->at, *at = start + (*start == '-');
	bool number = *at == '0' ? *at++ : take_digits(&at);
	for (enum member_kind kind = MEMBER_NULL; !number && kind <= MEMBER_TRUE; kind++) {
		if (strncmp(start, words[kind], strlen(words[kind])) == 0) {
			parser->at += strlen(words[kind]);
			*member = (struct json_member){ .kind = kind };
			return true;
		}
	}
	if (*at == '.') {
		at++;
		number &= take_digits(&at);
	}
	if (*at == 'e' || *at == 'E') {
		at += 1 + (at[1] == '+' || at[1] == '-');
		number &= take_digits(&at);
	}
	parser->at = at;
	*member = (struct json_member){ NULL, { start }, (uint32_t)(at - start), MEMBER_NUMBER };
	bool utf16 = (unsigned char)*start >= 0xfe; /* by its byte order mark */
	return number ||
	       fail(parser, utf16 ? "it is in UTF-16, not UTF-8" : "a value is malformed");
}

/* With its colon. The object's members so far are the pending ones from @first on. */
static bool parse_key(struct json_parser *parser, size_t first, uint64_t *keys,
		      struct json_member *key)
{
	if (!take(parser, '"'))
		return fail(parser, "a key is missing");
	if (!parse_text(parser, key))
		return false;
	uint64_t bit = key_bit(key->text);
	for (size_t i = first;
	     *keys & bit && i < parser->pending.count && i < first + KEYS_COMPARED_MAX; i++) {
		const char *earlier = parser->pending.items[i].key;
		if (*earlier == *key->text && strcmp(earlier, key->text) == 0)
			return fail(parser, "a key is there twice");
	}
	*keys |= bit;
	return take(parser, ':') || fail(parser, "a colon is missing");
}

static bool note_memory(struct json_parser *parser, bool had)
{
	parser->out_of_memory |= !had;
	return had || fail(parser, "out of memory");
}

static bool parse_value(struct json_parser *parser, unsigned depth, struct json_member *member)
{
	char opener = peek(parser), closer = opener == '[' ? ']' : '}';
	if (opener != '"' && opener != '[' && opener != '{')
		return parse_word(parser, member);
	parser->at++;
	if (opener == '"')
		return parse_text(parser, member);
	if (++depth > PARSER_DEPTH_MAX)
		return fail(parser, "it is nested too deep");
	parser->depth = depth > parser->depth ? depth : parser->depth;

	size_t first = parser->pending.count, count = 0;
	uint64_t keys = 0;
	for (; !take(parser, closer); count++) {
		struct json_member key = { 0 }, item;
		if (count && !take(parser, ','))
			return fail(parser, "a comma is missing");
		if ((opener == '{' && !parse_key(parser, first, &keys, &key)) ||
		    !parse_value(parser, depth, &item))
			return false;
		item.key = key.text;
		if (parser->pending.count < parser->pending.capacity)
			parser->pending.items[parser->pending.count++] = item;
		else if (!note_memory(parser, VEC_PUSH(&parser->arena, &parser->pending, item)))
			return false;
	}
	struct json_member *items = NULL;
	if (count && note_memory(parser, ARENA_NEW(&parser->arena, items, count)))
		memcpy(items, parser->pending.items + first, count * sizeof(*items));
	parser->pending.count = first;
	*member = (struct json_member){
		.items = items, (uint32_t)count, opener == '[' ? MEMBER_LIST : MEMBER_OBJECT, keys
	};
	return !parser->fault;
}

const struct json_member *parser_next(struct json_parser *parser)
{
	struct json_member *top;
	arena_free(&parser->arena);
	*parser = (struct json_parser){ parser->at, parser->end, parser->lines };
	if (!note_memory(parser, ARENA_NEW(&parser->arena, top, 1)) || !parse_value(parser, 0, top))
		return NULL;
	peek(parser);
	return top;
}

const struct json_member *member_find(const struct json_member *object, const char *key)
{
	for (const struct json_member *member = object->items;
	     member < object->items + object->length; member++)
		if (*member->key == *key && strcmp(member->key, key) == 0)
			return member;
	return NULL;
}

long double member_number(const struct json_member *member)
{
	if (!member || member->kind != MEMBER_NUMBER)
		return NAN;
	uint64_t whole = 0;
	size_t digits = 0;
	for (; digits < WHOLE_DIGITS && member->text[digits] >= '0' && member->text[digits] <= '9';
	     digits++)
		whole = whole * 10 + (uint64_t)(member->text[digits] - '0');
	if (digits == member->length)
		return whole;
	double number = strtod(member->text, NULL);
	return isfinite(number) ? number : NAN;
}
