/* The words of a formula: numbers, names and literals. For the parser. */
#pragma once

#include "events/formula/formula.h"

struct scanner {
	struct arena *arena;
	const char *text, *at;
};

/* An error with a caret under @length bytes from the scanner's place. */
NEVER_NULL FALLIBLE scan_fault(const struct scanner *scanner, size_t length, const char *what);

/* These skip blanks, and then take @symbol or the whole word @keyword if it is next. */
bool scan_symbol(struct scanner *scanner, const char *symbol);
bool scan_keyword(struct scanner *scanner, const char *keyword);
void scan_blanks(struct scanner *scanner);

/* These fill in what @node stands for. An operand is a number, a literal or a name. */
FALLIBLE scan_name(struct scanner *scanner, struct formula_node *node);
FALLIBLE scan_operand(struct scanner *scanner, struct formula_node *node);
