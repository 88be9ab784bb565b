#include "binary/jit/outline.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

#define BLANKS " \t\r\n"

enum {
	DEEPEST_NESTING = 32,
	LONGEST_PARAMETERS = 2048,
	MOST_CALLS = 200,
};

/* Gives what follows @closer, or the line's end if that comes first and @in_one_line. */
static char *blank_until(char *at, const char *closer, bool escapes, bool in_one_line)
{
	size_t length = strlen(closer);
	for (bool escaped = false; *at; at++) {
		if (!escaped && !strncmp(at, closer, length))
			return at + length;
		if (!escaped && in_one_line && *at == '\n')
			break;
		escaped = escapes && !escaped && *at == '\\';
		/* V8 counts columns in UTF-16, so a character's further bytes must stay known. */
		if (*at != '\n' && isascii(*at))
			*at = ' ';
	}
	return at;
}

void outline_prepare(char *text, enum jit_language language)
{
	bool python = language == JIT_PYTHON, javascript = language == JIT_JAVASCRIPT;
	char last = ';'; /* that is no blank, nor in a comment */
	for (char *at = text; *at;) {
		char first = *at, triple[] = { first, first, first, 0 };
		if (python ? first == '#' : first == '/' && at[1] == '/') {
			at = blank_until(at, "\n", false, false);
			continue;
		}
		if (!python && first == '/' && at[1] == '*') {
			memset(at, ' ', 2);
			at = blank_until(at, "*/", false, false);
			if (at[-1] == '/')
				memset(at - 2, ' ', 2);
			continue;
		}
		bool quote = first == '"' || first == '\'';
		bool pattern = javascript && first == '/' &&
			       (strchr("(,=:[!&|?{;>", last) ||
				(at - text >= 7 && text_after(at - 7, "return ")));
		if (quote && !javascript && !strncmp(at, triple, 3))
			at = blank_until(at + 3, triple, true, false);
		else if (quote || pattern || (javascript && first == '`'))
			at = blank_until(at + 1, triple + 2, true, first != '`');
		else
			at++;
		if (!strchr(BLANKS, first))
			last = first;
	}
}

static unsigned line_at(const char *text, const char *at)
{
	unsigned line = 1;
	for (; text < at; text++)
		line += *text == '\n';
	return line;
}

static bool is_in_word(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || !isascii(byte);
}

static const char *skip_blanks(const char *at)
{
	return at + strspn(at, BLANKS);
}

static const char *skip_word(const char *at)
{
	while (is_in_word(*at))
		at++;
	return at;
}

static bool is_word(const char *at, const char *word, size_t length)
{
	return (size_t)(skip_word(at) - at) == length && !strncmp(at, word, length);
}

/* What follows @keyword and its blanks, if that is at @at; or NULL. */
static const char *after_keyword(const char *at, const char *keyword)
{
	return is_word(at, keyword, strlen(keyword)) ? skip_blanks(at + strlen(keyword)) : NULL;
}

/* The first of @stops outside brackets, or the bracket that closes around @at, or the end. */
static const char *skip_balanced(const char *at, const char *stops)
{
	for (size_t depth = 0; *at && (depth || !strchr(stops, *at)); at++)
		if (strchr("([{", *at))
			depth++;
		else if (strchr(")]}", *at) && !depth--)
			break;
	return at;
}

/* What follows the brackets that open at @at. */
static const char *skip_group(const char *at)
{
	at = skip_balanced(at + 1, "");
	return at + !!*at;
}

/* The name that the statement at @at defines, or NULL. */
static const char *python_definition(const char *at)
{
	return after_keyword(after_keyword(at, "async") ?: at, "def") ?: after_keyword(at, "class");
}

unsigned outline_python_line(const char *text, const char *qualified_name)
{
	struct {
		size_t indent;
		const char *rest; /* of the name, within this definition; or NULL */
	} scopes[DEEPEST_NESTING];
	size_t depth = 0;
	for (const char *line = text; *line; line = skip_balanced(line, "\n"), line += !!*line) {
		size_t indent = strspn(line, " \t");
		const char *at = line + indent;
		if (strchr("\r\n\"'", *at) || !isascii(*at))
			continue;
		while (depth && scopes[depth - 1].indent >= indent)
			depth--;
		const char *name = python_definition(at);
		if (!name || depth == DEEPEST_NESTING)
			continue;
		const char *rest = depth ? scopes[depth - 1].rest : qualified_name;
		size_t length = rest ? strcspn(rest, ".") : 0;
		rest = rest && is_word(name, rest, length) ? rest + length : NULL;
		if (rest && (!*rest || rest[1] == '<'))
			return line_at(text, at);
		scopes[depth].indent = indent;
		scopes[depth++].rest = rest ? rest + 1 : NULL;
	}
	return 0;
}

/* The brace that opens the class, or NULL. */
static const char *find_java_class(const char *at, const char *end, const char *name, size_t length)
{
	for (; at < end; at = is_in_word(*at) ? skip_word(at) : at + 1) {
		const char *found = after_keyword(at, "class")	?: after_keyword(at, "interface")
				    ?: after_keyword(at, "enum") ?: after_keyword(at, "record");
		if (found && is_word(found, name, length))
			return strchr(found, '{');
	}
	return NULL;
}

bool outline_java_has_class(const char *text, const char *name, size_t length)
{
	return find_java_class(text, strchr(text, '\0'), name, length);
}

/* How well the declared parameters from @at to @end agree with a signature's @types. */
static int likeness(const char *at, const char *end, const char *types)
{
	int score = 0, surplus = *skip_blanks(at) != ')', angles = 0;
	for (const char *byte = at; byte < end; byte++) {
		angles += (*byte == '<') - (*byte == '>');
		surplus += *byte == ',' && !angles;
	}
	for (; *types; types += strspn(types, "[], "), surplus--) {
		const char *simple = types;
		for (; *types && !strchr("[], ", *types); types++)
			if (*types == '.' || *types == '$')
				simple = types + 1;
		const char *found =
			memmem(at, (size_t)(end - at), simple, (size_t)(types - simple));
		score += found != NULL;
		at = found ? found + (types - simple) : at;
	}
	return score - abs(surplus) * 256;
}

/* The best declaration of @name in the class that opens at @at. @anywhere: or in one inside it. */
static const char *find_java_method(const char *at, const char *name, size_t length,
				    const char *types, bool anywhere)
{
	const char *best = NULL, *end = skip_balanced(++at, "");
	int best_score = 0;
	while (at < end) {
		const char *open = skip_blanks(skip_word(at));
		const char *close = is_word(at, name, length) && *open == '('
					    ? memchr(open, ')', strnlen(open, LONGEST_PARAMETERS))
					    : NULL;
		const char *next = close ? skip_blanks(close + 1) : "";
		if (close && (*next == '{' || after_keyword(next, "throws"))) {
			int score = likeness(open + 1, close, types);
			if (!best || score > best_score) {
				best = at;
				best_score = score;
			}
		}
		at = is_in_word(*at)	       ? skip_word(at)
		     : *at == '{' && !anywhere ? skip_group(at)
					       : at + 1;
	}
	return best;
}

unsigned outline_java_line(const char *text, const struct jit_function *method)
{
	const char *name = strrchr(method->name, '.') + 1, *class = name - 1;
	while (class > method->name && class[-1] != '.')
		class --;
	const char *body = text, *end = strchr(text, '\0'), *own = NULL;
	bool anonymous = false;
	for (size_t length; class < name; class += length + 1) {
		length = strcspn(class, "$.");
		if (!length) /* some tool has made it */
			return 0;
		/* A class in a method has a number before its name, or in place of one. */
		size_t digits = strspn(class, "0123456789");
		anonymous = digits == length;
		if (anonymous)
			continue;
		own = class + digits;
		if (!(body = find_java_class(body, end, own, length - digits)))
			return 0;
		end = skip_balanced(body + 1, "");
	}
	if (!own)
		return 0;
	const char *lambda = text_after(name, "lambda$");
	name = lambda ?: name;
	if (text_equal(name, "<init>") || text_after(name, "new$"))
		name = own;
	const char *found = find_java_method(body, name, strcspn(name, "$."),
					     lambda ? "" : method->parameters, anonymous);
	return found ? line_at(text, found) : 0;
}

/* The UTF-16 units of the character that starts with @byte. */
static unsigned width_of(char byte)
{
	unsigned char value = (unsigned char)byte;
	return value >= 0xf0 ? 2 : (value & 0xc0) != 0x80;
}

static void advance(struct jit_position *position, char byte)
{
	position->line += byte == '\n';
	position->column = byte == '\n' ? 1 : position->column + width_of(byte);
}

/* An arrow's expression may go on in the next line, after an operator or before one. */
static const char *skip_expression(const char *at)
{
	for (;;) {
		const char *end = skip_balanced(at, ",;\n"), *last = end;
		while (last > at && strchr(BLANKS, last[-1]))
			last--;
		at = skip_blanks(end);
		if (*end != '\n' || !*at ||
		    !(strchr(".?:+*&|", *at) || strchr(".?:+-*/&|=<>", last[-1])))
			return end;
	}
}

static const char *find_column(const char *line, unsigned column)
{
	for (unsigned at = 1; *line && *line != '\n' && (at < column || !width_of(*line)); line++)
		at += width_of(*line);
	return line;
}

bool outline_javascript_has_token(const char *line, unsigned column)
{
	const char *at = find_column(line, column);
	return !strchr(BLANKS, *at) && (at == line || !is_in_word(*at) || !is_in_word(at[-1]));
}

struct jit_position outline_javascript_end(const char *line, struct jit_position start)
{
	struct jit_position position = start;
	const char *at = find_column(line, start.column);
	const char *end = after_keyword(at, "async") ?: at;
	end = skip_blanks(*end == '(' ? skip_group(end) : skip_word(end));
	bool arrow = !strncmp(end, "=>", 2);
	end = arrow ? skip_blanks(end + 2) : end;
	if (!arrow && *end != '{')
		return (struct jit_position){ 0 };
	for (end = *end == '{' ? skip_group(end) : skip_expression(end); at < end; at++)
		advance(&position, *at);
	return position;
}

static const char *find_line(const char *text, unsigned line)
{
	for (; *text && line > 1; line--)
		text = strchrnul(text, '\n'), text += !!*text;
	return text;
}

/* Those from @at, which is in @line, to @end. It stops at one more than the most. */
static bool add_calls(const char *at, const char *end, unsigned line, struct arena *arena,
		      named_call_vec *calls)
{
	for (const char *next; at < end && calls->count <= MOST_CALLS; at = next) {
		line += *at == '\n';
		next = is_in_word(*at) ? skip_word(at) : at + 1;
		if (!is_in_word(*at) || *next != '(')
			continue;
		size_t length = (size_t)(next - at), i = 0;
		while (i < calls->count && !is_word(calls->items[i].name, at, length))
			i++;
		if (i == calls->count) {
			struct named_call call = { arena_copy_n(arena, at, length), line };
			if (!call.name || !VEC_PUSH(arena, calls, call))
				return false;
		} else if (calls->items[i].line != line) {
			calls->items[i].line = 0;
		}
	}
	return true;
}

bool outline_python_calls(const char *text, unsigned line, struct arena *arena,
			  named_call_vec *calls)
{
	const char *head = find_line(text, line);
	size_t own = strspn(head, " \t"), nested = SIZE_MAX; /* the indents of definitions */
	bool whole = true, is_module = !line;
	line += is_module;
	for (const char *at = head, *end; whole && *at; at = end + !!*end) {
		size_t indent = strspn(at, " \t");
		end = skip_balanced(at, "\n");
		if (!strchr("\r\n\"'", at[indent]) && isascii(at[indent]) &&
		    (is_module || at != head)) {
			if (!is_module && indent <= own)
				break;
			if (indent <= nested)
				nested = python_definition(at + indent) ? indent : SIZE_MAX;
		}
		whole = nested != SIZE_MAX || add_calls(at, end, line, arena, calls);
		line += line_at(at, end + !!*end) - 1;
	}
	calls->count = calls->count > MOST_CALLS ? 0 : calls->count;
	return whole;
}

bool outline_javascript_calls(const char *text, unsigned line, unsigned last, struct arena *arena,
			      named_call_vec *calls)
{
	const char *start = find_line(text, line);
	bool whole = add_calls(start, strchrnul(find_line(start, last - line + 1), '\n'), line,
			       arena, calls);
	calls->count = calls->count > MOST_CALLS ? 0 : calls->count;
	return whole;
}
