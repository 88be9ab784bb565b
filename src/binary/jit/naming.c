#include "binary/jit/naming.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

static char *after(char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static void cut_out(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

char *jit_script_path(char *url)
{
	char *path = after(url, "file://"), *out = path;
	if (!path)
		return url;
	for (const char *in = path; *in && *in != '?' && *in != '#'; in++) {
		if (*in == '%' && isxdigit((unsigned char)in[1]) &&
		    isxdigit((unsigned char)in[2])) {
			*out++ = (char)strtoul((char[]){ in[1], in[2], 0 }, NULL, 16);
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return path;
}

/* Takes ":12" off the end of @text. Gives 0 if there is no such thing. */
static unsigned take_last_number(char *text)
{
	char *colon = strrchr(text, ':');
	uint64_t number;
	if (!colon || !text_to_u64(colon + 1, 10, &number) || !number || number > INT32_MAX)
		return 0;
	*colon = '\0';
	return (unsigned)number;
}

/* Both a function's name, as "get size", and a path can have blanks. */
static char *blank_before_script(char *text)
{
	return strstr(text, " file://") ?: strstr(text, " /") ?: strrchr(text, ' ');
}

/* WebAssembly's functions end in the name of their compiler. */
static void drop_compiler(char *name)
{
	char *dash = strrchr(name, '-');
	if (dash && word_is_listed("liftoff turbofan", dash + 1))
		*dash = '\0';
}

/* As "JS:*parse /app/main.js:12:15", where the star is the tier. */
static bool parse_v8(char *text, struct jit_function *function)
{
	char *name = after(text, "JS:")	      ?: after(text, "LazyCompile:")
		     ?: after(text, "Function:") ?: after(text, "InterpretedFunction:")
		     ?: after(text, "Script:")   ?: after(text, "Eval:");
	if (!name)
		return false;
	name += name[0] == 'o' && (name[1] == '*' || name[1] == '+');
	name += strspn(name, "~^+*'");
	struct jit_position *start = &function->start;
	start->column = take_last_number(name);
	start->line = take_last_number(name);
	if (!start->line)
		*start = (struct jit_position){ .line = start->column };
	char *blank = start->line ? blank_before_script(name) : NULL;
	if (blank) {
		*blank = '\0';
		start->file = blank[1] ? jit_script_path(blank + 1) : NULL;
	} else {
		drop_compiler(name);
	}
	function->language = JIT_JAVASCRIPT;
	function->name = !*name && start->line == 1 && start->column <= 1 ? JIT_TOP_LEVEL : name;
	return true;
}

/* As "py::Parser.parse.<locals>.step:/app/main.py". */
static bool parse_python(char *text, struct jit_function *function)
{
	char *name = after(text, "py::"), *colon = name ? strchr(name, ':') : NULL;
	if (!colon)
		return false;
	*colon = '\0';
	for (char *locals; (locals = strstr(name, "<locals>."));)
		cut_out(locals, locals + strlen("<locals>."));
	function->language = JIT_PYTHON;
	function->name = name;
	function->start.file = colon[1] ? colon + 1 : NULL;
	return true;
}

/* As "int app.Main$Inner.scan(java.util.List, int)". */
static bool parse_java(char *text, struct jit_function *function)
{
	char *blank = strchr(text, ' '), *open = strchr(text, '('), *close = strchr(text, ')');
	if (!blank || !open || !close || close[1] || open < blank ||
	    memchr(text, ':', (size_t)(blank - text)))
		return false;
	char *name = blank + 1;
	size_t length = (size_t)(open - name);
	if (!memchr(name, '.', length) || strcspn(name, " :[") < length)
		return false;
	*open = *close = '\0';
	/* A class that the JVM has made, as for a lambda, has an address that differs by the run.
	 */
	char *address = strstr(name, "/0x"), *method = strrchr(name, '.');
	if (address && address < method)
		cut_out(address, method);
	function->language = JIT_JAVA;
	function->name = name;
	function->parameters = open + 1;
	return true;
}

struct text_room {
	char *at;
	size_t left; /* 0 once something did not fit */
};

static void append(struct text_room *room, const char *text, size_t length)
{
	room->left = length < room->left ? room->left - length : 0;
	if (room->left)
		*(room->at = mempcpy(room->at, text, length)) = '\0';
}

/* Gives what follows the descriptor of a type at @at, or NULL. */
static const char *append_type(struct text_room *room, const char *at)
{
	static const char letters[] = "BCDFIJSZV",
			  primitives[][8] = { "byte", "char",  "double",  "float", "int",
					      "long", "short", "boolean", "void" };
	size_t dimensions = strspn(at, "[");
	at += dimensions;
	const char *letter = *at ? strchr(letters, *at) : NULL;
	if (letter) {
		append(room, primitives[letter - letters], strlen(primitives[letter - letters]));
	} else if (*at == 'L' && strchr(at, ';')) {
		/* A dot comes only before the address of a class that the JVM has made. */
		while (*++at != ';')
			append(room, *at == '/' ? "." : *at == '.' ? "/" : at, 1);
	} else {
		return NULL;
	}
	while (dimensions--)
		append(room, "[]", 2);
	return at + 1;
}

bool jit_name_from_descriptor(const char *name, char *text, size_t size)
{
	struct text_room room = { text, size };
	const char *method = *name == 'L' ? strchr(name, ';') : NULL,
		   *open = method ? strchr(method, '(') : NULL,
		   *close = open ? strchr(open, ')') : NULL,
		   *end = close ? append_type(&room, close + 1) : NULL;
	if (!end || *end)
		return false;
	append(&room, " ", 1);
	append_type(&room, name);
	append(&room, ".", 1);
	append(&room, method + 1, (size_t)(open - method));
	for (const char *at = open + 1; at != close;) {
		append(&room, ", ", at == open + 1 ? 0 : 2);
		if (!(at = append_type(&room, at)) || at > close)
			return false;
	}
	append(&room, ")", 1);
	return room.left;
}

struct jit_function jit_name_parse(char *name)
{
	struct jit_function function = { .name = name, .parameters = "" };
	if (!parse_v8(name, &function) && !parse_python(name, &function))
		parse_java(name, &function);
	return function;
}

bool jit_is_of_jdk(const char *name)
{
	return text_after(name, "java.") || text_after(name, "javax.") ||
	       text_after(name, "jdk.") || text_after(name, "sun.") ||
	       text_after(name, "com.sun.") || strstr(name, "$$Lambda");
}

void jit_function_identity(const struct jit_function *function, char *text, size_t size)
{
	snprintf(text, size, "%u:%u %s(%s)%s", function->start.line, function->start.column,
		 function->name, function->parameters, function->start.file ?: "");
}
