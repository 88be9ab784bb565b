#include "tools/imports/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "host/storage/storage.h"
#include "report/utf8.h"

enum {
	CHUNK = 64 << 10,
};

static struct tally_error *too_large(const struct lines *lines)
{
	return error_advise(error_new(TALLY_ERROR_INVALID, "%s is larger than %d GiB", lines->name,
				      IMPORT_FILE_MAX >> 30),
			    "import it in parts");
}

static struct tally_error *not_text(const struct lines *lines)
{
	return error_advise(error_new(TALLY_ERROR_INVALID, "%s is not text", lines->name),
			    "give what `perf stat` printed, uncompressed and in UTF-8");
}

enum encoding {
	ENCODING_UTF8,
	ENCODING_UTF16_LITTLE,
	ENCODING_UTF16_BIG,
};

static uint32_t unit_at(const char *bytes, enum encoding encoding)
{
	bool big = encoding == ENCODING_UTF16_BIG;
	return (uint32_t)(unsigned char)bytes[!big] << 8 | (unsigned char)bytes[big];
}

/* Writes @chunk as UTF-8, and leaves in it the start of a character that its end cuts. */
static bool convert(enum encoding encoding, char *chunk, size_t *length, FILE *out)
{
	size_t at = 0;
	for (; at + 2 <= *length; at += 2) {
		uint32_t code = unit_at(chunk + at, encoding);
		if (UTF16_IS_SURROGATE(code)) {
			if (at + 4 > *length)
				break;
			if (!(code = utf16_join(code, unit_at(chunk + (at += 2), encoding))))
				return false;
		}
		char bytes[4];
		for (size_t i = 0, count = utf8_write(code, bytes); i < count; i++)
			putc_unlocked(bytes[i], out);
	}
	memmove(chunk, chunk + at, *length -= at);
	return true;
}

/* A pipe cannot be read twice, and UTF-16 is converted only once: both go to a temporary file. */
static struct tally_error *spool(struct lines *lines, FILE *in, char *chunk, size_t length,
				 enum encoding encoding)
{
	int fd = host_scratch_file();
	if (fd >= 0 && !(lines->file = fdopen(fd, "w+")))
		release_descriptor(&fd);
	if (!lines->file)
		return error_system(errno, "cannot make a temporary copy of %s", lines->name);
	for (size_t added = length; added; length += added) {
		if (encoding == ENCODING_UTF8) {
			fwrite(chunk, 1, length, lines->file);
			length = 0;
		} else if (!convert(encoding, chunk, &length, lines->file)) {
			return not_text(lines);
		}
		if (ferror(lines->file) || (lines->end = ftello(lines->file)) > IMPORT_FILE_MAX)
			break;
		added = fread(chunk + length, 1, CHUNK - length, in);
	}
	if (ferror(in) || ferror(lines->file) || fflush(lines->file))
		return error_system(errno, "cannot make a temporary copy of %s", lines->name);
	return NULL;
}

static struct tally_error *take_in(struct lines *lines, FILE **in)
{
	struct stat status;
	off_t start = ftello(*in);
	size_t length = fread(lines->buffer, 1, CHUNK, *in);
	if (ferror(*in) || fstat(fileno(*in), &status))
		return error_system(errno, "cannot read %s", lines->name);
	if (status.st_size > IMPORT_FILE_MAX)
		return too_large(lines);
	if (length >= 2 &&
	    (!memcmp(lines->buffer, "\xff\xfe", 2) || !memcmp(lines->buffer, "\xfe\xff", 2))) {
		bool big = lines->buffer[0] == '\xfe';
		memmove(lines->buffer, lines->buffer + 2, length -= 2);
		return spool(lines, *in, lines->buffer, length,
			     big ? ENCODING_UTF16_BIG : ENCODING_UTF16_LITTLE);
	}
	if (memchr(lines->buffer, 0, MIN(length, 64)))
		return not_text(lines);
	if (!S_ISREG(status.st_mode))
		return spool(lines, *in, lines->buffer, length, ENCODING_UTF8);
	lines->file = TAKE(*in);
	lines->start = start;
	lines->end = status.st_size;
	return NULL;
}

struct tally_error *lines_open(struct lines *lines, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	*lines = (struct lines){ standard ? "standard input" : path, .size = 2 * CHUNK };
	TRY_ALLOC(lines->buffer = malloc(lines->size + 1));
	FILE *in = standard ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
	if (!in)
		return error_system(errno, "cannot read %s", lines->name);
	struct tally_error *error = take_in(lines, &in);
	if (in)
		fclose(in);
	lines_rewind(lines);
	return error ?: lines->end > IMPORT_FILE_MAX ? too_large(lines) : NULL;
}

void lines_close(struct lines *lines)
{
	if (lines->file)
		fclose(lines->file);
	free(lines->buffer);
	*lines = (struct lines){ 0 };
}

void lines_rewind(struct lines *lines)
{
	lines->offset = lines->start;
	lines->used = lines->filled = lines->number = 0;
	lines->buffer[0] = '\0';
	lines->after_return = lines->again = false;
}

static struct tally_error *refill(struct lines *lines)
{
	lines->filled -= lines->used;
	memmove(lines->buffer, lines->buffer + lines->used, lines->filled);
	lines->used = 0;
	if (lines->filled >= IMPORT_LINE_MAX)
		return error_new(TALLY_ERROR_INVALID, "line %zu of %s is longer than %d MiB",
				 lines->number + 1, lines->name, IMPORT_LINE_MAX >> 20);
	if (lines->filled == lines->size) {
		char *larger = realloc(lines->buffer, 2 * lines->size + 1);
		TRY_ALLOC(larger);
		lines->buffer = larger;
		lines->size *= 2;
	}
	ssize_t got = pread(fileno(lines->file), lines->buffer + lines->filled,
			    MIN(lines->size - lines->filled, (size_t)(lines->end - lines->offset)),
			    lines->offset);
	if (got <= 0)
		return error_system(got ? errno : ENODATA, "cannot read %s", lines->name);
	lines->offset += got;
	lines->filled += (size_t)got;
	lines->buffer[lines->filled] = '\0';
	return NULL;
}

/* The length of the terminal's control sequence at @text. */
static size_t control_length(const char *text)
{
	if (text[1] == ']') {
		size_t length = 2 + strcspn(text + 2, "\a\033");
		return length + (text[length] == '\a');
	}
	size_t length =
		text[1] == '[' ? 2 + strspn(text + 2, "0123456789;:?") : 1 + strspn(text + 1, "()");
	return length + (text[length] != '\0');
}

/* Locales group digits with these, and web pages indent with them. */
static size_t replace_character(const char *text, bool after_ascii, char **out)
{
	static const struct {
		char bytes[4], plain;
	} replacements[] = {
		{ "\u00a0", ' ' }, { "\u2002", ' ' },  { "\u2003", ' ' },  { "\u2007", ' ' },
		{ "\u2008", ' ' }, { "\u2009", ' ' },  { "\u200a", ' ' },  { "\u202f", ' ' },
		{ "\u3000", ' ' }, { "\u2019", '\'' }, { "\u066c", '\'' }, { "\u066b", '.' },
		{ "\u200b", 0 },   { "\ufeff", 0 },
	};
	for (size_t i = 0; i < COUNT_OF(replacements); i++) {
		size_t length = strlen(replacements[i].bytes);
		if (strncmp(text, replacements[i].bytes, length) != 0)
			continue;
		if (replacements[i].plain)
			*(*out)++ = replacements[i].plain;
		return length;
	}
	/* Latin-1's no-break space. */
	*(*out)++ = after_ascii && *text == '\xa0' ? ' ' : *text;
	return 1;
}

/* Mail's quotation marks, and the time that CI services put before each line of a log. */
static char *skip_margin(char *text)
{
	int length = 0;
	if (isdigit((unsigned char)*text) && strspn(text, "0123456789-") == strlen("2000-01-01"))
		sscanf(text, "%*10[0-9-]T%*20[0-9:.]Z%n", &length);
	text += length;
	for (char *mark; *(mark = text + strspn(text, " \t")) == '>';)
		text = mark + 1;
	return text;
}

static char *tidy(char *text)
{
	char *in = text;
	while ((unsigned char)(*in - ' ') < 0x60)
		in++;
	char *out = in;
	while (*in) {
		if (*in == '\033')
			in += control_length(in);
		else if (*in & 0x80)
			in += replace_character(in, out == text || !(out[-1] & 0x80), &out);
		else
			*out++ = *in++;
	}
	while (out > text && (out[-1] == ' ' || out[-1] == '\x1a'))
		out--;
	*out = '\0';
	return skip_margin(text);
}

/* Leaves the next line at @lines->used, with its ending if it has one. */
static struct tally_error *find_end(struct lines *lines, size_t *length)
{
	lines->has_nul = false;
	for (*length = 0;;) {
		char *start = lines->buffer + lines->used;
		*length += strcspn(start + *length, "\r\n");
		if (lines->used + *length == lines->filled) {
			if (lines->offset >= lines->end)
				return NULL;
			TRY(refill(lines));
		} else if (!start[*length]) {
			start[*length] = '?';
			lines->has_nul = true;
		} else if (!*length && lines->after_return && *start == '\n') {
			lines->used++;
			lines->after_return = false;
		} else {
			return NULL;
		}
	}
}

struct tally_error *lines_next(struct lines *lines)
{
	if (lines->again) {
		lines->again = false;
		return NULL;
	}
	size_t length;
	TRY(find_end(lines, &length));
	char *text = lines->buffer + lines->used;
	lines->unended = !text[length];
	lines->after_return = text[length] == '\r';
	lines->used += length + !lines->unended;
	lines->text = NULL;
	if (lines->unended && !length)
		return NULL;
	text[length] = '\0';
	lines->text = tidy(text);
	lines->number++;
	return NULL;
}
