#include "tools/bench/tap.h"

#include <math.h>
#include <stdio.h>

void taps_begin(struct tap_reader *reader)
{
	reader->length = 0;
	VEC_EACH(tap, &reader->taps) {
		(*tap)->total = 0;
		(*tap)->misfit[0] = '\0';
	}
}

/* "1,234" could be either of two numbers, so only the plain form is taken. */
static void add_number(struct tap *tap, const char *text, int length)
{
	char copy[sizeof(tap->misfit)], *end;
	bool whole = (size_t)snprintf(copy, sizeof(copy), "%.*s", length, text) < sizeof(copy);
	double number = strtod(copy, &end);
	if (whole && end != copy && !end[strspn(end, " \t")] && isfinite(number))
		tap->total += number;
	else
		snprintf(tap->misfit, sizeof(tap->misfit), "%s", *copy ? copy : " ");
}

static void match_line(struct tap *tap, const char *line)
{
	regmatch_t parts[2];
	for (int flags = 0; regexec(&tap->pattern.compiled, line, 2, parts, flags) == 0;
	     flags = REG_NOTBOL) {
		regmatch_t number = parts[parts[1].rm_so >= 0];
		tap->matches++;
		if (tap->sums)
			add_number(tap, line + number.rm_so, number.rm_eo - number.rm_so);
		else
			tap->total++;
		line += parts[0].rm_eo;
		if (!*line || parts[0].rm_so == parts[0].rm_eo)
			break;
	}
}

static void end_line(struct tap_reader *reader)
{
	reader->length -= reader->length && reader->line[reader->length - 1] == '\r';
	reader->line[reader->length] = '\0';
	reader->length = 0;
	VEC_EACH(tap, &reader->taps)
		match_line(*tap, reader->line);
}

void taps_read(void *state, const char *bytes, size_t length)
{
	struct tap_reader *reader = state;
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] != '\n')
			reader->line[reader->length++] = (char)(bytes[i] ?: ' ');
		if (bytes[i] == '\n' || reader->length == TAP_LINE_MAX)
			end_line(reader);
	}
}

void taps_end(struct tap_reader *reader)
{
	if (reader->length)
		end_line(reader);
}
