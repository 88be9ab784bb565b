#include "tools/imports/record.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "events/generic.h"
#include "tools/imports/numbers.h"

#define DIGITS "0123456789"

void record_clear(struct record *record)
{
	memset(record, 0, offsetof(struct record, storage));
	record->time = record->percent = NAN;
	record->storage[record->stored++] = '\0';
}

char *record_keep(struct record *record, const char *text, size_t length)
{
	if (length >= sizeof(record->storage) - record->stored)
		return record->storage;
	char *copy = memcpy(record->storage + record->stored, text, length);
	copy[length] = '\0';
	record->stored += length + 1;
	return copy;
}

char *record_expand(struct record *record, char *text)
{
	if (!isdigit((unsigned char)text[0]) || !text[1] || !strchr(".Ee", text[1]))
		return text;
	size_t decimals = text[1] == '.' ? strspn(text + 2, DIGITS) : 0;
	char *letter = text + (text[1] == '.' ? 2 + decimals : 1), *end, plain[48];
	if (*letter != 'E' && *letter != 'e')
		return text;
	long exponent = strtol(letter + 1, &end, 10);
	long double value = strtold(text, NULL);
	if (*end || end == letter + 1 || exponent < -9 || exponent > 18 || decimals > 18 ||
	    (exponent > (long)decimals && value > 100))
		return text;
	int length = snprintf(plain, sizeof(plain), "%.*Lf", (int)MAX((long)decimals - exponent, 0),
			      value);
	return record_keep(record, plain, (size_t)length);
}

bool word_is_value(const char *word)
{
	return number_like(word) ||
	       (*word == '<' && (text_equal_any_case(word, "<not counted>") ||
				 text_equal_any_case(word, "<not supported>")));
}

/* What follows the digits that @text must start with, or NULL. */
static const char *after_digits(const char *text)
{
	return text && isdigit((unsigned char)*text) ? text + strspn(text, DIGITS) : NULL;
}

bool word_is_cpu(const char *word)
{
	return *word == 'C' && text_equal(after_digits(text_after(word, "CPU")), "");
}

bool word_is_cpu_group(const char *word)
{
	const char *rest = *word == 'S' || *word == 'N' ? after_digits(word + 1) : NULL;
	while (rest && *rest == '-' && isupper((unsigned char)rest[1]))
		rest = after_digits(rest + 1 + strspn(rest + 1, "CDILS"));
	return rest && !*rest;
}

bool word_is_thread(const char *word)
{
	const char *dash = strrchr(word, '-');
	return dash && dash > word && text_equal(after_digits(dash + 1), "");
}

bool word_is_unit(const char *word)
{
	static const char units[][8] = { "msec", "ns",	"us",	 "usec",  "ms",	    "sec", "MiB",
					 "MB",	 "KiB", "Bytes", "Watts", "Joules", "mJ",  "C" };
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (tolower((unsigned char)*word) == tolower(units[i][0]) &&
		    text_equal_any_case(word, units[i]))
			return true;
	return false;
}

bool word_may_be_event(const char *word)
{
	size_t slashes = 0;
	for (const char *letter = word; *letter; letter++) {
		if ((unsigned char)*letter < ' ' || *letter & 0x80 || *letter == '?')
			return false;
		slashes += *letter == '/';
	}
	/* A breakpoint's slash stands alone, and some tracepoints start with a digit. */
	return (slashes % 2 == 0 || text_after(word, "mem:")) &&
	       (isalpha((unsigned char)*word) || *word == '_' ||
		(isdigit((unsigned char)*word) && isalpha((unsigned char)word[1]) &&
		 strchr(word, ':')));
}

bool word_is_like_event(const char *word)
{
	const char *sign = strpbrk(word, "._/:-@");
	uint64_t code;
	return (sign && sign[1]) || generic_find(word) || text_equal_any_case(word, "slots") ||
	       (*word == 'r' && text_to_u64(word + 1, 16, &code));
}

const char *find_interval_time(const char *line)
{
	for (const char *point = line; (point = strchr(point, '.')); point++)
		if (point > line && isdigit((unsigned char)point[-1]) &&
		    strspn(point + 1, DIGITS) == 9)
			return point;
	return NULL;
}

/* Takes the quoted field at *@line, or gives NULL. */
static char *take_quoted(struct record *record, const char **line)
{
	const char *end = *line + 1;
	while ((end = strchr(end, '"')) && end[1] == '"')
		end += 2;
	if (!end)
		return NULL;
	const char *start = *line + 1 + strspn(*line + 1, " ");
	char *field = record_keep(record, start, (size_t)(end - start)), *out = field;
	for (const char *in = field; *in; in += 1 + (*in == '"'))
		*out++ = *in;
	*out = '\0';
	*line = end + 1;
	return field;
}

bool fields_split(struct fields *fields, struct record *record, const char *line,
		  const char *separator)
{
	size_t separator_length = strlen(separator);
	line += strspn(line, " ");
	for (fields->count = 0; line; fields->count++) {
		if (fields->count == FIELDS_MAX)
			return false;
		while (*line == ' ' && *separator != ' ')
			line++;
		char *quoted = *line == '"' ? take_quoted(record, &line) : NULL;
		const char *from = *line == '<' ? strchr(line, '>') ?: line : line;
		const char *next = strstr(from, separator), *end = next ?: strchr(from, '\0');
		while (end > line && end[-1] == ' ')
			end--;
		fields->items[fields->count] =
			quoted && end == line ? quoted
					      : record_keep(record, line, (size_t)(end - line));
		fields->items[fields->count] = record_expand(record, fields->items[fields->count]);
		line = next ? next + separator_length : NULL;
	}
	for (size_t i = 0; i < 4; i++)
		fields->items[fields->count + i] = record->storage;
	return true;
}
