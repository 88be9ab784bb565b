#include "events/catalog/reader.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "host/storage/claims.h"

enum {
	MEBIBYTE = 1 << 20,
	LARGEST_INPUT = 32 * MEBIBYTE,
	MOST_INPUT = 512 * MEBIBYTE, /* in all files together */
	LEAST_INPUT = 16 * 1024,     /* what a file counts for, however small */
	LONGEST_TEXT = 256 * 1024,
	LONGEST_NAME = 255,
};

struct tally_error *vendor_reader_start(struct vendor_reader *reader, struct collection *collection)
{
	reader->collection = collection;
	reader->arena = &collection->arena;
	return jansson_load(&reader->call);
}

void vendor_reader_end(struct vendor_reader *reader)
{
	VEC_EACH(root, &reader->standard_documents)
		reader->call.json_delete(*root);
	reader->standard_documents.count = reader->standards.count = 0;
}

static struct tally_error *too_large(const char *path)
{
	return error_new(TALLY_ERROR_LIMIT, "%s is larger than %d MiB", path,
			 LARGEST_INPUT / MEBIBYTE);
}

static struct tally_error *read_bytes(const struct vendor_reader *reader, const char *path,
				      char **text, size_t *length)
{
	struct stat file;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY |
					       (reader->takes_pipes ? 0 : O_NONBLOCK));
	if (fd < 0 || fstat(fd, &file))
		return error_system(errno, "cannot read %s", path);
	if (!S_ISREG(file.st_mode) && (!reader->takes_pipes || S_ISDIR(file.st_mode)))
		return error_new(TALLY_ERROR_INVALID, "%s is not a regular file", path);
	claim_open_input(&file);
	if (file.st_size > LARGEST_INPUT)
		return too_large(path);
	/* Of the room for a pipe, only what is filled takes memory. */
	size_t room = (file.st_size ? (size_t)file.st_size : LARGEST_INPUT) + 1;
	AUTO_FREE char *bytes = malloc(room + 1);
	TRY_ALLOC(bytes);
	*length = 0;
	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, bytes + *length, room - *length)));
	     *length += (size_t)got)
		if (got < 0)
			return error_system(errno, "cannot read %s", path);
	bytes[*length] = '\0';
	*text = TAKE(bytes);
	return *length > LARGEST_INPUT ? too_large(path) : NULL;
}

struct tally_error *vendor_reader_spend(struct vendor_reader *reader, size_t bytes)
{
	reader->bytes_read += bytes + LEAST_INPUT;
	if (reader->bytes_read > MOST_INPUT)
		return error_new(TALLY_ERROR_LIMIT, "%s has more than %d MiB, or too many files",
				 reader->names.source, MOST_INPUT / MEBIBYTE);
	return NULL;
}

struct tally_error *vendor_reader_load(struct vendor_reader *reader, const char *path, char **text,
				       size_t *length)
{
	TRY(read_bytes(reader, path, text, length));
	TRY(vendor_reader_spend(reader, *length));
	if (text_after(*text, "\xff\xfe") || text_after(*text, "\xfe\xff"))
		return error_advise(error_new(TALLY_ERROR_INVALID, "%s is in UTF-16", path),
				    "save it as UTF-8");
	const char *rest = text_after(*text, "\xef\xbb\xbf");
	if (rest) {
		*length -= (size_t)(rest - *text);
		memmove(*text, rest, *length + 1);
	}
	return NULL;
}

struct tally_error *vendor_json_load(struct vendor_json *document, struct vendor_reader *reader,
				     const char *path)
{
	AUTO_FREE char *text = NULL;
	size_t length;
	json_error_t why;
	TRY(vendor_reader_load(reader, path, &text, &length));
	*document = (struct vendor_json){ reader, path,
					  reader->call.json_loadb(text, length, 0, &why) };
	if (document->root)
		return NULL;
	return error_new(TALLY_ERROR_INVALID, "%s:%d: not valid JSON: %s", path, why.line,
			 why.text);
}

void vendor_json_free(struct vendor_json *document)
{
	if (document->root)
		document->reader->call.json_delete(TAKE(document->root));
}

const json_t *vendor_member(const struct vendor_json *document, const json_t *object,
			    const char *key)
{
	return document->reader->call.json_object_get(object, key);
}

void record_refuse(struct record *record, const char *format, ...)
{
	if (record->error)
		return;
	va_list arguments;
	va_start(arguments, format);
	const char *why = arena_vprintf(record->document->reader->arena, format, arguments);
	va_end(arguments);
	record->error =
		why ? error_new(TALLY_ERROR_INVALID, "%s: %.80s%s%s", record->document->path,
				record->name ?: "", record->name ? ": " : "", why)
		    : error_no_memory();
}

static bool had_memory(struct record *record, bool had)
{
	if (!had && !record->error)
		record->error = error_no_memory();
	return had;
}

const char *record_printf(struct record *record, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(record->document->reader->arena, format, arguments);
	va_end(arguments);
	return had_memory(record, text) ? text : "";
}

const char *record_lower(struct record *record, const char *prefix, const char *text)
{
	char *lower = arena_printf(record->document->reader->arena, "%s%s", prefix, text);
	for (char *at = lower; at && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return had_memory(record, lower) ? lower : "";
}

const char *record_peek(struct record *record, const char *key)
{
	const struct jansson *call = &record->document->reader->call;
	const json_t *value = call->json_object_get(record->object, key)
				      ?: call->json_object_get(record->standard, key);
	if (!value || json_is_null(value))
		return NULL;
	if (json_is_boolean(value))
		return json_is_true(value) ? "1" : "0";
	if (json_is_number(value))
		return record_printf(record, "%.15g", call->json_number_value(value));
	const char *text = call->json_string_value(value);
	if (text && strlen(text) <= LONGEST_TEXT)
		return *text && !text_equal(text, "null") && !text_equal(text, "#NA") ? text : NULL;
	record_refuse(record, text ? "%s is longer than 256 KiB" : "%s is not a text", key);
	return NULL;
}

const char *record_text(struct record *record, const char *key)
{
	const char *text = record_peek(record, key);
	const char *copy = text ? arena_copy(record->document->reader->arena, text) : NULL;
	had_memory(record, copy || !text);
	return copy;
}

uint64_t record_number(struct record *record, const char *key)
{
	const char *text = record_peek(record, key) ?: "0";
	text += strspn(text, " ");
	char first[32];
	size_t length = strcspn(text, ", ");
	uint64_t number = 0;
	const char *rest = text + length + strspn(text + length, " ");
	snprintf(first, sizeof(first), "%.*s", (int)length, text);
	if (text_equal_any_case(text, "na") || text_equal_any_case(text, "tbd"))
		return 0;
	if (length >= sizeof(first) || (*rest && *rest != ',') || !text_to_u64(first, 0, &number))
		record_refuse(record, "%s is '%.40s', not a whole number of at most 64 bits", key,
			      text);
	return number;
}

void record_leave_out(struct record *record, const char *why)
{
	struct vendor_reader *reader = record->document->reader;
	const char *line = record_printf(record, "%.255s in %s (%.60s)", record->name,
					 basename(record->document->path), why);
	had_memory(record, VEC_PUSH(reader->arena, &reader->collection->left_out, line));
}

static bool may_add(struct record *record, const char *name, size_t count, size_t most)
{
	if (count >= most)
		record_refuse(record, "one CPU can have at most %zu of these", most);
	if (!*name || strlen(name) > LONGEST_NAME)
		record_refuse(record, "a name has from 1 to %d bytes", LONGEST_NAME);
	for (; *name; name++)
		if (iscntrl((unsigned char)*name))
			record_refuse(record, "its name has a control character");
	return !record->error;
}

void record_add_event(struct record *record, struct collected *table,
		      const struct vendor_event *event)
{
	if (may_add(record, event->name, table->events.count, MOST_EVENTS))
		had_memory(record,
			   VEC_PUSH(record->document->reader->arena, &table->events, *event));
}

void record_add_metric(struct record *record, struct collected *table, const struct metric *metric)
{
	if (may_add(record, metric->name, table->metrics.count, MOST_METRICS))
		had_memory(record,
			   VEC_PUSH(record->document->reader->arena, &table->metrics, *metric));
}

struct tally_error *record_end(struct record *record)
{
	return TAKE(record->error);
}
