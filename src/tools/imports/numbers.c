#include "tools/imports/numbers.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

/* Appends the digits at *@text to *@value, and says how many there were. */
static size_t take_digits(const char **text, long double *value)
{
	size_t count = 0;
	for (; is_digit(**text) && count < 40; count++)
		*value = *value * 10 + (*(*text)++ - '0');
	return count;
}

static bool read_with(const char *text, char mark, bool grouped, long double *value)
{
	*value = 0;
	bool leading_zero = *text == '0';
	size_t digits = take_digits(&text, value);
	if (!digits)
		return false;
	char separator = *text;
	if (grouped && separator && separator != mark && strchr(".,' ", separator)) {
		if (digits > 3 || leading_zero)
			return false;
		/* The groups between the first and the last are all alike. */
		size_t first = digits, inner = 0;
		while (*text == separator) {
			text++;
			digits = take_digits(&text, value);
			if (*text == separator && digits != (inner = inner ?: digits ?: 1))
				return false;
		}
		if (digits != 3 || (inner && (inner < 2 || inner > 3 || first > inner)))
			return false;
	}
	if (*text == mark) {
		text++;
		long double fraction = 0, divisor = 1;
		if (!(digits = take_digits(&text, &fraction)))
			return false;
		while (digits--)
			divisor *= 10;
		*value += fraction / divisor;
	}
	return !*text && *value < 0x1p63L;
}

struct number number_read(const char *text)
{
	struct number number = { 0 };
	number.marks = (read_with(text, '.', true, &number.with_point) ? MARK_POINT : 0) |
		       (read_with(text, ',', true, &number.with_comma) ? MARK_COMMA : 0);
	return number;
}

double number_ungrouped(const char *text)
{
	long double value;
	return read_with(text, strchr(text, ',') ? ',' : '.', false, &value) ? (double)value : NAN;
}

bool number_like(const char *text)
{
	if (!is_digit(*text))
		return false;
	while (is_digit(*text) || *text == '.' || *text == ',' || *text == '\'' || *text == ' ')
		text++;
	return !*text;
}
