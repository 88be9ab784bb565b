/* The names that runtimes give their code, taken apart. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/vec.h"

#define JIT_TOP_LEVEL "(top level)" /* the name of a script's own code */

enum jit_language {
	JIT_UNKNOWN, /* or a runtime's own stub */
	JIT_JAVASCRIPT,
	JIT_JAVA,
	JIT_PYTHON,
};

struct jit_position {
	const char *file;      /* or NULL */
	unsigned line, column; /* from 1; or 0 */
};

/* A name that a function's source calls. */
struct named_call {
	const char *name;
	unsigned line; /* 0 if several lines call it */
};

typedef VEC(struct named_call) named_call_vec;

struct jit_function {
	enum jit_language language;
	const char *name;	/* for people, and the same in every tier; it may be empty */
	const char *parameters; /* of a Java method, which tell overloads apart; otherwise empty */
	struct jit_position start;
};

/*
 * Writes a JVM's own name for a method, as "Lapp/Main;scan([II)I", in the way of its map. False if
 * @name is none, or is too long.
 */
bool jit_name_from_descriptor(const char *name, char *text, size_t size);

/* The result's texts are constants, or parts of @name, which this changes. */
struct jit_function jit_name_parse(char *name);

/* Whether the Java method @name is the JDK's, or one that it has made to call a lambda. */
bool jit_is_of_jdk(const char *name);

/* A text that is the same only for the same function. */
void jit_function_identity(const struct jit_function *function, char *text, size_t size);

/* Turns a script's URL into its path, in place. */
char *jit_script_path(char *url);
