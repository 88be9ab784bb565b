#include "report/document.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

#include "host/storage/load.h"

static void set_state(struct document *document, enum document_state state, const char *why)
{
	if (document->state != DOCUMENT_SOUND)
		return;
	document->state = state;
	document->damage = why;
}

void document_require(struct document *document, bool holds, const char *why)
{
	if (!holds)
		set_state(document, DOCUMENT_DAMAGED, why);
}

void document_close(struct document *document)
{
	if (document->top.json)
		document->call.json_delete((json_t *)document->top.json);
	document->top.json = NULL;
}

static struct tally_error *parse(struct document *document, struct arena *arena, const char *text,
				 size_t length, json_error_t *why)
{
	document_close(document);
	*document = (struct document){ { document }, arena, .call = document->call };
	if (!document->call.json_loadb)
		TRY(jansson_load(&document->call));
	/* jansson takes most failures to allocate for errors of syntax. */
	errno = 0;
	document->top.json = document->call.json_loadb(text, length, JSON_REJECT_DUPLICATES, why);
	TRY_ALLOC(document->top.json || errno != ENOMEM);
	double schema = number_in(document->top, "schema");
	if (!document->top.json)
		set_state(document, DOCUMENT_MALFORMED, "its JSON is cut short or malformed");
	else if (schema > REPORT_SCHEMA)
		set_state(document, DOCUMENT_NEWER, "a newer perftally wrote it");
	else if (schema != REPORT_SCHEMA)
		set_state(document, DOCUMENT_FOREIGN, "perftally did not write it");
	return NULL;
}

struct tally_error *document_parse(struct document *document, struct arena *arena, const char *text,
				   size_t length)
{
	return parse(document, arena, text, length, &(json_error_t){ 0 });
}

struct tally_error *document_read(struct document *document, struct arena *arena, const char *path,
				  size_t most)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	char *text;
	size_t length;
	json_error_t why;
	TRY(host_load_text(&scratch, path, most, &text, &length));
	TRY(parse(document, arena, text, length, &why));
	if (document->top.json)
		return NULL;
	return error_new(TALLY_ERROR_INVALID, "%.200s, line %d: this is not whole JSON: %s", path,
			 why.line, why.text);
}

const char *document_keep(struct document *document, const char *allocated)
{
	document->out_of_memory |= !allocated;
	return allocated ?: "";
}

const json_t *member_in(struct document_row row, const char *key)
{
	return key ? row.document->call.json_object_get(row.json, key) : row.json;
}

struct document_row row_in(struct document_row row, const char *table, size_t index)
{
	row.json = row.document->call.json_array_get(member_in(row, table), index);
	return row;
}

const char *peek_in(struct document_row row, const char *key)
{
	return row.document->call.json_string_value(member_in(row, key));
}

const char *text_in(struct document_row row, const char *key)
{
	const char *text = peek_in(row, key);
	return text ? document_keep(row.document, arena_copy(row.document->arena, text)) : NULL;
}

const char *name_in(struct document_row row, const char *key)
{
	const char *text = text_in(row, key);
	document_require(row.document, text, "a row has no name");
	return text ?: "";
}

void texts_in(struct document_row row, const char *key, string_vec *texts)
{
	EACH_ROW(item, row, key)
		DOCUMENT_PUSH(row.document, texts, text_in(item, NULL) ?: "");
}

double number_in(struct document_row row, const char *key)
{
	const json_t *number = member_in(row, key);
	double value = json_is_number(number) ? row.document->call.json_number_value(number) : NAN;
	return fabs(value) < 0x1p64 ? value : NAN;
}

unsigned count_in(struct document_row row, const char *key)
{
	double value = number_in(row, key);
	return value >= 0 && value <= INT_MAX ? (unsigned)value : 0;
}

bool flag_in(struct document_row row, const char *key)
{
	const json_t *value = member_in(row, key);
	return json_is_true(value);
}

static double bound_in(struct document_row row, const char *prefix, const char *end)
{
	char key[64];
	snprintf(key, sizeof(key), "%s%s", prefix, end);
	return number_in(row, key);
}

struct reading reading_in(struct document_row row, const char *key, const char *prefix)
{
	struct reading reading = { number_in(row, key), bound_in(row, prefix, "low"),
				   bound_in(row, prefix, "high"), 1 };
	document_require(row.document, status_from_name(peek_in(row, "status"), &reading.status),
			 "a value has no status");
	if (reading_has_value(&reading) && isnan(reading.value))
		return reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
	reading.has_interval = reading.low <= reading.high;
	return reading;
}
