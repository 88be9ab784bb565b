#define ERROR_DEFINITIONS
#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static const struct tally_error no_memory = { TALLY_ERROR_MEMORY, ENOMEM, "out of memory", NULL };

struct tally_error *error_no_memory(void)
{
	return (struct tally_error *)&no_memory;
}

void tally_error_free(struct tally_error *error)
{
	if (!error || error == &no_memory)
		return;
	free((char *)error->cause);
	free((char *)error->remedy);
	free(error);
}

PRINTF_LIKE(3, 0)
static struct tally_error *set_text(struct tally_error *error, const char **field,
				    const char *format, va_list arguments)
{
	char *text;
	if (error == &no_memory || vasprintf(&text, format, arguments) < 0) {
		tally_error_free(error);
		return error_no_memory();
	}
	free((char *)*field);
	*field = text;
	return error;
}

static struct tally_error *blank(enum tally_error_code code, int number)
{
	struct tally_error *error = malloc(sizeof(*error));
	if (!error)
		return error_no_memory();
	*error = (struct tally_error){ .code = code, .system_error = number };
	return error;
}

#define SET_FROM_ARGUMENTS(error, field)                                                           \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		(error) = set_text(error, &(error)->field, format, arguments);                     \
		va_end(arguments);                                                                 \
	} while (0)

struct tally_error *error_new(enum tally_error_code code, const char *format, ...)
{
	struct tally_error *error = blank(code, 0);
	SET_FROM_ARGUMENTS(error, cause);
	return error;
}

struct tally_error *error_system(int number, const char *format, ...)
{
	struct tally_error *error = blank(TALLY_ERROR_SYSTEM, number);
	SET_FROM_ARGUMENTS(error, cause);
	return error_reword(error, "%s: %s", error->cause, strerror(number));
}

struct tally_error *error_advise(struct tally_error *error, const char *format, ...)
{
	SET_FROM_ARGUMENTS(error, remedy);
	return error;
}

struct tally_error *error_reword(struct tally_error *error, const char *format, ...)
{
	SET_FROM_ARGUMENTS(error, cause);
	return error;
}

struct tally_error *error_point_at(struct tally_error *error, const char *text, const char *fault,
				   size_t fault_length)
{
	enum {
		BEFORE = 30,
		SHOWN = 70
	};
	size_t offset = (size_t)(fault - text), skipped = offset > BEFORE ? offset - BEFORE : 0;
	char shown[SHOWN + 1] = "", underline[SHOWN + 1] = "^";
	size_t length = strnlen(text + skipped, SHOWN);
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = text[skipped + i];
		shown[i] = isgraph(byte) ? byte : isspace(byte) ? ' ' : '?';
	}
	for (size_t i = 1; i < MIN(fault_length, SHOWN - (offset - skipped)); i++)
		underline[i] = '~';
	const char *cut = skipped ? "..." : "";
	return error_reword(error, "%s\n    %s%s%s\n    %*s%s", error->cause, cut, shown,
			    text[skipped + length] ? "..." : "",
			    (int)(offset - skipped + strlen(cut)), "", underline);
}

struct tally_error *error_first(struct tally_error *first, struct tally_error *second)
{
	if (first)
		tally_error_free(second);
	return first ?: second;
}

bool error_is_memory(const struct tally_error *error)
{
	return error && (error->code == TALLY_ERROR_MEMORY || error->system_error == ENOMEM);
}

struct tally_error *error_ignore_unless_memory(struct tally_error *error)
{
	bool memory = error_is_memory(error);
	tally_error_free(error);
	return memory ? error_no_memory() : NULL;
}
