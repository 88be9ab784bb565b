/* Where functions are in a source's text, as far as brackets and indentation tell. */
#pragma once

#include <stdbool.h>

#include "binary/jit/naming.h"

/* Puts blanks for all comments and for the insides of strings. The calls below need that done. */
void outline_prepare(char *text, enum jit_language language);

/*
 * Each gives the line that defines a function, or 0. One that has no definition of its own, such
 * as a lambda, gets that of the function around it.
 */
unsigned outline_python_line(const char *text, const char *qualified_name);
unsigned outline_java_line(const char *text, const struct jit_function *method);

bool outline_java_has_class(const char *text, const char *name, size_t length);

/* These take the text from the start of a position's @line on. */
bool outline_javascript_has_token(const char *line, unsigned column);
/* Of the function whose parameters are at @start. Its line is 0 if there is none. */
struct jit_position outline_javascript_end(const char *line, struct jit_position start);

/*
 * The names that a function calls, or none if they are very many. False without memory. Python's is
 * defined at @line, or is a module's own code if that is 0. JavaScript's has the lines up to @last.
 */
bool outline_python_calls(const char *text, unsigned line, struct arena *arena,
			  named_call_vec *calls);
bool outline_javascript_calls(const char *text, unsigned line, unsigned last, struct arena *arena,
			      named_call_vec *calls);
