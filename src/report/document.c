#include "report/document.h"

#include <limits.h>
#include <math.h>

#include "host/storage/load.h"

void document_require(struct document *document, bool holds, const char *why)
{
	if (!holds && !document->damage)
		document->damage = why;
}

void document_close(struct document *document)
{
	arena_free(&document->parser.arena);
	arena_free(&document->input);
	document->top.json = NULL;
}

void document_start(struct document *document, struct arena *arena, char *text, size_t length)
{
	*document = (struct document){
		{ document }, arena, .parser = { text, text + length }, .input = document->input
	};
}

bool document_has_next(const struct document *document)
{
	return document->parser.at < document->parser.end;
}

static struct tally_error *open_next(struct document *document, bool alone)
{
	document->damage = NULL;
	document->top.json = parser_next(&document->parser);
	TRY_ALLOC(!document->parser.out_of_memory);
	if (document->top.json && (kind_in(document->top, NULL) < MEMBER_LIST ||
				   (alone && document_has_next(document)))) {
		document->parser.fault = "it is not one object";
		document->top.json = NULL;
	}
	double schema = number_in(document->top, "schema");
	document->newer = schema > REPORT_SCHEMA;
	document_require(document, document->top.json, "its JSON is cut short or malformed");
	document_require(document, !document->newer, "a newer perftally wrote it");
	document_require(document, schema == REPORT_SCHEMA, "perftally did not write it");
	return NULL;
}

struct tally_error *document_next(struct document *document)
{
	return open_next(document, false);
}

struct tally_error *document_parse(struct document *document, struct arena *arena, const char *text,
				   size_t length)
{
	document_close(document);
	char *copy = arena_copy_n(&document->input, text, length);
	TRY_ALLOC(copy);
	document_start(document, arena, copy, length);
	return open_next(document, true);
}

struct tally_error *document_read(struct document *document, struct arena *arena, const char *path,
				  size_t most)
{
	char *text;
	size_t length;
	document_close(document);
	TRY(host_load_text(&document->input, path, most, &text, &length));
	document_start(document, arena, text, length);
	TRY(open_next(document, true));
	if (document->top.json)
		return NULL;
	return error_new(TALLY_ERROR_INVALID, "%.200s, line %zu: this is not whole JSON: %s", path,
			 document->parser.lines + 1, document->parser.fault);
}

const char *document_keep(struct document *document, const char *allocated)
{
	document->out_of_memory |= !allocated;
	return allocated ?: "";
}

size_t length_in(struct document_row row, const char *table)
{
	const struct json_member *list = member_in(row, table);
	return list && list->kind == MEMBER_LIST ? list->length : 0;
}

struct document_row row_in(struct document_row row, const char *table, size_t index)
{
	row.json = member_in(row, table);
	row.json = row.json && index < length_in(row, NULL) ? &row.json->items[index] : NULL;
	return row;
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
	double value = (double)member_number(member_in(row, key));
	return fabs(value) < 0x1p64 ? value : NAN;
}

unsigned count_in(struct document_row row, const char *key)
{
	double value = number_in(row, key);
	return value >= 0 && value <= INT_MAX ? (unsigned)value : 0;
}

bool flag_in(struct document_row row, const char *key)
{
	return kind_in(row, key) == MEMBER_TRUE;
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
