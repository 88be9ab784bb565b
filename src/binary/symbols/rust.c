#include "binary/symbols/rust.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "report/utf8.h"

enum {
	DEPTH_LIMIT = 256,
	STEP_LIMIT = 100000, /* references back can make a name of exponential length */
	LONGEST_UNICODE_WORD = 256,
};

/* After a failure, all reading gives 0, so that callers need not check each step. */
struct parser {
	const char *start, *at, *end;
	char *text;
	size_t used, size;
	unsigned depth, steps, muted;
	uint64_t lifetimes; /* that are bound here */
	bool failed;
};

struct word {
	const char *text;
	size_t length;
	bool encoded; /* in Punycode */
};

static char peek(const struct parser *p)
{
	return p->failed || p->at == p->end ? '\0' : *p->at;
}

static char next(struct parser *p)
{
	char letter = peek(p);
	p->failed |= !letter;
	p->at += !p->failed;
	return letter;
}

static bool take(struct parser *p, char letter)
{
	return peek(p) == letter && next(p);
}

static void put_bytes(struct parser *p, const char *bytes, size_t length)
{
	if (p->muted || (p->failed |= length >= p->size - p->used))
		return;
	memcpy(p->text + p->used, bytes, length);
	p->text[p->used += length] = '\0';
}

static void put(struct parser *p, const char *text)
{
	put_bytes(p, text, strlen(text));
}

static void put_number(struct parser *p, uint64_t number)
{
	char digits[24];
	snprintf(digits, sizeof(digits), "%" PRIu64, number);
	put(p, digits);
}

static void put_character(struct parser *p, uint64_t code)
{
	char bytes[4];
	if (!(p->failed |= !code || code > 0x10ffff))
		put_bytes(p, bytes, utf8_write((uint32_t)code, bytes));
}

static size_t decimal(struct parser *p)
{
	size_t number = 0;
	p->failed |= !isdigit((unsigned char)peek(p));
	if (!take(p, '0'))
		while (isdigit((unsigned char)peek(p)))
			p->failed |= (number = number * 10 + (size_t)(next(p) - '0')) > INT32_MAX;
	return number;
}

static struct word bytes(struct parser *p, size_t length)
{
	if ((p->failed |= length > (size_t)(p->end - p->at)))
		return (struct word){ "" };
	p->at += length;
	return (struct word){ p->at - length, length };
}

/* Legacy names */

static void put_escape(struct parser *p, const char *code, size_t length)
{
	static const char escapes[][4] = { "@SP", "*BP", "&RF", "<LT", ">GT", "(LP", ")RP", ",C" };
	for (size_t i = 0; i < COUNT_OF(escapes); i++) {
		if (strlen(escapes[i] + 1) == length && !memcmp(escapes[i] + 1, code, length)) {
			put_bytes(p, escapes[i], 1);
			return;
		}
	}
	char *end = NULL;
	put_character(p, *code == 'u' ? strtoul(code + 1, &end, 16) : 0);
	p->failed |= end != code + length;
}

static void put_legacy_word(struct parser *p, struct word word)
{
	const char *at = word.text, *end = at + word.length, *close;
	at += word.length > 1 && at[0] == '_' && at[1] == '$';
	for (; at < end; at++) {
		if (*at == '$' && (close = memchr(at + 1, '$', (size_t)(end - at - 1)))) {
			put_escape(p, at + 1, (size_t)(close - at - 1));
			at = close;
		} else if (*at == '.' && at + 1 < end && at[1] == '.') {
			put(p, "::");
			at++;
		} else {
			put_bytes(p, at, 1);
		}
	}
}

/* Only the hash at the end tells it from a name of C++'s. */
static void legacy(struct parser *p)
{
	while (!p->failed) {
		struct word word = bytes(p, decimal(p));
		if (take(p, 'E')) {
			p->failed |= !p->used || word.length != 17 || word.text[0] != 'h' ||
				     strspn(word.text + 1, "0123456789abcdef") != 16;
			return;
		}
		put(p, p->used ? "::" : "");
		put_legacy_word(p, word);
	}
}

/* v0 names */

static uint64_t base62(struct parser *p)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	uint64_t number = 0;
	if (take(p, '_'))
		return 0;
	while (!p->failed && !take(p, '_')) {
		const char *digit = strchrnul(digits, next(p));
		p->failed |= !*digit;
		number = number * 62 + (uint64_t)(digit - digits);
	}
	return number + 1;
}

static uint64_t tagged_number(struct parser *p, char tag)
{
	return take(p, tag) ? base62(p) + 1 : 0;
}

static struct word identifier(struct parser *p)
{
	bool encoded = take(p, 'u');
	size_t length = decimal(p);
	take(p, '_');
	struct word word = bytes(p, length);
	word.encoded = encoded;
	return word;
}

/* The numbers in these three are those of RFC 3492. */
static uint64_t punycode_delta(struct parser *p, const char **at, const char *end, uint64_t bias)
{
	uint64_t delta = 0, weight = 1;
	for (uint64_t k = 36; *at < end && weight < UINT32_MAX; k += 36) {
		char letter = *(*at)++;
		uint64_t digit = (uint64_t)(letter >= 'a' ? letter - 'a' : letter - '0' + 26);
		uint64_t threshold = k <= bias ? 1 : k >= bias + 26 ? 26 : k - bias;
		if (digit >= 36)
			break;
		delta += digit * weight;
		if (digit < threshold)
			return delta;
		weight *= 36 - threshold;
	}
	p->failed = true;
	return 0;
}

static uint64_t punycode_bias(uint64_t delta, size_t count, bool first)
{
	uint64_t k = 0;
	delta /= first ? 700 : 2;
	for (delta += delta / count; delta > 455; k += 36)
		delta /= 35;
	return k + 36 * delta / (delta + 38);
}

static void put_punycode(struct parser *p, struct word word)
{
	uint64_t codes[LONGEST_UNICODE_WORD], code = 128, bias = 72, place = 0;
	if ((p->failed |= word.length > COUNT_OF(codes)))
		return;
	const char *mark = memrchr(word.text, '_', word.length), *end = word.text + word.length;
	size_t plain = mark ? (size_t)(mark - word.text) : 0, count = 0;
	for (; count < plain; count++)
		codes[count] = (unsigned char)word.text[count];
	for (const char *at = mark ? mark + 1 : word.text; at < end; place++) {
		uint64_t delta = punycode_delta(p, &at, end, bias);
		bias = punycode_bias(delta, count + 1, count == plain);
		code += (place + delta) / ++count;
		place = (place + delta) % count;
		memmove(codes + place + 1, codes + place, (count - 1 - place) * sizeof(*codes));
		codes[place] = code;
	}
	for (size_t i = 0; i < count; i++)
		put_character(p, codes[i]);
}

static void put_word(struct parser *p, struct word word)
{
	if (word.encoded)
		put_punycode(p, word);
	else
		put_bytes(p, word.text, word.length);
}

typedef void production(struct parser *p);
static production value_path, type_path, type, constant;

/* Reads one @what, here or where a reference points. All recursion passes through this. */
static void descend(struct parser *p, production *what)
{
	if ((p->failed |= p->depth == DEPTH_LIMIT || ++p->steps > STEP_LIMIT))
		return;
	p->depth++;
	const char *reference = p->at;
	if (take(p, 'B')) {
		uint64_t target = base62(p);
		const char *resume = p->at;
		if (!(p->failed |= target >= (uint64_t)(reference - p->start)) && !p->muted) {
			p->at = p->start + target;
			descend(p, what);
			p->at = resume;
		}
	} else {
		what(p);
	}
	p->depth--;
}

static size_t list(struct parser *p, production *item, const char *between)
{
	size_t count = 0;
	for (; !p->failed && !take(p, 'E'); count++) {
		put(p, count ? between : "");
		item(p);
	}
	return count;
}

static void put_lifetime(struct parser *p, uint64_t index)
{
	p->failed |= index > p->lifetimes;
	uint64_t depth = p->lifetimes - index;
	put(p, (char[]){ '\'', index && depth < 26 ? (char)('a' + depth) : '_', '\0' });
	if (index && depth >= 26)
		put_number(p, depth);
}

static void any_type(struct parser *p)
{
	descend(p, type);
}

static void generic_argument(struct parser *p)
{
	if (take(p, 'L'))
		put_lifetime(p, base62(p));
	else
		descend(p, take(p, 'K') ? constant : type);
}

static void nested_path(struct parser *p, production *outer)
{
	char space = next(p);
	descend(p, outer);
	uint64_t number = tagged_number(p, 's');
	struct word word = identifier(p);
	if (islower((unsigned char)space)) {
		put(p, word.length ? "::" : "");
		put_word(p, word);
		return;
	}
	put(p, "::{");
	put(p, space == 'C' ? "closure" : space == 'S' ? "shim" : (char[]){ space, '\0' });
	put(p, word.length ? ":" : "");
	put_word(p, word);
	put(p, "#");
	put_number(p, number);
	put(p, "}");
}

static void implementation(struct parser *p, char tag)
{
	if (tag != 'Y') {
		tagged_number(p, 's');
		p->muted++;
		descend(p, type_path);
		p->muted--;
	}
	put(p, "<");
	any_type(p);
	if (tag != 'M') {
		put(p, " as ");
		descend(p, type_path);
	}
	put(p, ">");
}

static void path(struct parser *p, production *self)
{
	char tag = next(p);
	if (tag == 'C') {
		tagged_number(p, 's');
		put_word(p, identifier(p));
	} else if (tag == 'N') {
		nested_path(p, self);
	} else if (tag == 'M' || tag == 'X' || tag == 'Y') {
		implementation(p, tag);
	} else if (tag == 'I') {
		descend(p, self);
		put(p, self == value_path ? "::<" : "<");
		list(p, generic_argument, ", ");
		put(p, ">");
	} else {
		p->failed = true;
	}
}

static void value_path(struct parser *p)
{
	path(p, value_path);
}

static void type_path(struct parser *p)
{
	path(p, type_path);
}

/* Gives the number of lifetimes that it binds. */
static uint64_t binder(struct parser *p)
{
	uint64_t count = tagged_number(p, 'G');
	p->failed |= count > DEPTH_LIMIT;
	for (uint64_t i = 0; i < count && !p->failed; i++) {
		put(p, i ? ", " : "for<");
		p->lifetimes++;
		put_lifetime(p, 1);
	}
	put(p, count ? "> " : "");
	return count;
}

static void function_type(struct parser *p)
{
	uint64_t bound = binder(p);
	put(p, take(p, 'U') ? "unsafe " : "");
	if (take(p, 'K')) {
		struct word abi = take(p, 'C') ? (struct word){ "C", 1 } : identifier(p);
		put(p, "extern \"");
		for (size_t i = 0; i < abi.length; i++)
			put_bytes(p, abi.text[i] == '_' ? "-" : &abi.text[i], 1);
		put(p, "\" ");
	}
	put(p, "fn(");
	list(p, any_type, ", ");
	put(p, ")");
	if (!take(p, 'u')) {
		put(p, " -> ");
		any_type(p);
	}
	p->lifetimes -= bound;
}

/* Associated types join the trait's arguments, if it has any. */
static void trait_bound(struct parser *p)
{
	descend(p, type_path);
	while (take(p, 'p')) {
		bool reopened = !p->muted && p->used && p->text[p->used - 1] == '>';
		p->used -= reopened;
		put(p, reopened ? ", " : "<");
		put_word(p, identifier(p));
		put(p, " = ");
		any_type(p);
		put(p, ">");
	}
}

static void dynamic_type(struct parser *p)
{
	put(p, "dyn ");
	uint64_t bound = binder(p);
	list(p, trait_bound, " + ");
	p->lifetimes -= bound;
	uint64_t lifetime = tagged_number(p, 'L');
	p->failed |= !lifetime;
	if (lifetime > 1) {
		put(p, " + ");
		put_lifetime(p, lifetime - 1);
	}
}

static void compound_type(struct parser *p, char tag)
{
	if (tag == 'R' || tag == 'Q') {
		uint64_t lifetime = tagged_number(p, 'L');
		put(p, "&");
		if (lifetime > 1) {
			put_lifetime(p, lifetime - 1);
			put(p, " ");
		}
		put(p, tag == 'Q' ? "mut " : "");
		any_type(p);
	} else if (tag == 'P' || tag == 'O') {
		put(p, tag == 'P' ? "*const " : "*mut ");
		any_type(p);
	} else if (tag == 'A' || tag == 'S') {
		put(p, "[");
		any_type(p);
		if (tag == 'A') {
			put(p, "; ");
			descend(p, constant);
		}
		put(p, "]");
	} else if (tag == 'T') {
		put(p, "(");
		put(p, list(p, any_type, ", ") == 1 ? ",)" : ")");
	} else if (tag == 'F') {
		function_type(p);
	} else {
		dynamic_type(p);
	}
}

static void type(struct parser *p)
{
	static const char basic[26][6] = {
		"i8",	 "bool", "char", "f64", "str",	"f32",	"",    "u8", "isize",
		"usize", "",	 "i32",	 "u32", "i128", "u128", "_",   "",   "",
		"i16",	 "u16",	 "()",	 "...", "",	"i64",	"u64", "!",
	};
	char tag = peek(p);
	const char *name = tag >= 'a' && tag <= 'z' ? basic[tag - 'a'] : "";
	if (strlen(name) && take(p, tag))
		put(p, name);
	else if (tag && strchr("RQPOASTFD", tag))
		compound_type(p, next(p));
	else
		type_path(p);
}

/* Stable Rust has constants of integer types, bool and char only. */
static void constant(struct parser *p)
{
	char tag = next(p);
	if (tag == 'p') {
		put(p, "_");
		return;
	}
	p->failed |= !strchr("ahijlmnostxybc", tag);
	put(p, take(p, 'n') ? "-" : "");
	struct word digits = bytes(p, strspn(p->at, "0123456789abcdef"));
	p->failed |= !take(p, '_');
	uint64_t value = strtoull(digits.text, NULL, 16);
	if (tag == 'b') {
		put(p, value ? "true" : "false");
	} else if (tag == 'c' && value >= ' ') {
		put(p, "'");
		put_character(p, value);
		put(p, "'");
	} else if (digits.length > 16) {
		put(p, "0x");
		put_word(p, digits);
	} else {
		put_number(p, value);
	}
}

static void v0(struct parser *p)
{
	descend(p, value_path);
	p->muted++;
	if (isupper((unsigned char)peek(p)))
		descend(p, type_path); /* the crate that instantiated it */
}

bool rust_demangle(const char *name, size_t length, char *text, size_t size)
{
	struct parser p = { .at = name, .end = name + length, .text = text, .size = size };
	if (!take(&p, '_'))
		return false;
	p.start = p.at + 1;
	if (take(&p, 'R'))
		v0(&p);
	else if (take(&p, 'Z') && take(&p, 'N'))
		legacy(&p);
	/* Compilers add suffixes such as ".llvm.123" to copies of a function. */
	return !p.failed && p.used && (!peek(&p) || peek(&p) == '.' || peek(&p) == '$');
}
