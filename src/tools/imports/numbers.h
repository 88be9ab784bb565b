/* Numbers as any locale writes them. */
#pragma once

#include <stdbool.h>

/* Bits, for the decimal marks with which a text is a number. */
enum {
	MARK_POINT = 1 << 0,
	MARK_COMMA = 1 << 1,
	MARK_EITHER = MARK_POINT | MARK_COMMA,
};

struct number {
	unsigned marks; /* 0 if it is no number, or is 2^63 or more */
	long double with_point, with_comma;
};

/* Digits may be grouped in threes, or as in India, by a space, an apostrophe or the other mark. */
struct number number_read(const char *text);

/* Of a number that is never grouped, so that either mark is the decimal one; otherwise NaN. */
double number_ungrouped(const char *text);

/* Whether @text has only what numbers are made of, well formed or not. */
bool number_like(const char *text);
