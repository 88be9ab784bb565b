/*
 * Reads the JSON that perftally has written.
 *
 *	AUTO(document_close) struct document document = { 0 };
 *	TRY(document_read(&document, arena, path, MOST_BYTES));
 *	EACH_ROW(row, document.top, "counts")
 *		DOCUMENT_PUSH(&document, &counts, (struct count){ name_in(row, "event"), ... });
 *	TRY_ALLOC(!document.out_of_memory);
 *	if (document.damage) ...
 *
 * Reading never fails: what is missing or of the wrong type is NULL, NaN, 0 or false. The document
 * remembers a lack of memory and the first damage, for the caller to look at once, at the end.
 */
#pragma once

#include "base/reading.h"
#include "report/parser.h"
#include "report/report.h"

/* An object in a document: a row of a table, or the top. One that is missing has no members. */
struct document_row {
	struct document *document;
	const struct json_member *json; /* NULL if it is missing */
};

/* It must not move. A zeroed one can be closed, and an open one can be opened again. */
struct document {
	struct document_row top; /* is missing if the text is not JSON, or has a key twice */
	struct arena *arena;	 /* of the texts that are copied out */
	const char *damage; /* or NULL: "a row has no name". Lacking our schema is damage too */
	bool newer;	    /* it has a later schema */
	bool out_of_memory;
	struct json_parser parser;
	struct arena input;
};

/* Fails only without memory. Whatever is wrong with @text is damage. */
FALLIBLE document_parse(struct document *document, struct arena *arena, const char *text,
			size_t length);

/* Also fails for a file that cannot be read, has over @most bytes, or is not JSON. */
FALLIBLE document_read(struct document *document, struct arena *arena, const char *path,
		       size_t most);

/*
 * For documents that follow one another in @text, which is terminated, and is written over. Each
 * call of document_next() opens one in the closed @document, as document_parse() does.
 */
void document_start(struct document *document, struct arena *arena, char *text, size_t length);
FALLIBLE document_next(struct document *document);
bool document_has_next(const struct document *document);

void document_close(struct document *document);

/* For the caller's own checks. @why is borrowed. */
void document_require(struct document *document, bool holds, const char *why);

/* Gives @allocated, or "" for NULL, which is a lack of memory. */
const char *document_keep(struct document *document, const char *allocated);
#define DOCUMENT_PUSH(document, vec, ...)                                                          \
	((document)->out_of_memory |= !VEC_PUSH((document)->arena, vec, __VA_ARGS__))

/* NULL if there is none. With a NULL @key, this and all those below read an item of a list. */
static inline const struct json_member *member_in(struct document_row row, const char *key)
{
	if (!key)
		return row.json;
	return row.json && row.json->keys & key_bit(key) ? member_find(row.json, key) : NULL;
}

static inline enum member_kind kind_in(struct document_row row, const char *key)
{
	const struct json_member *member = member_in(row, key);
	return member ? member->kind : MEMBER_NONE;
}

size_t length_in(struct document_row row, const char *table);

struct document_row row_in(struct document_row row, const char *table, size_t index);
#define EACH_ROW(row, within, table)                                                               \
	for (struct document_row row##_table = { (within).document, member_in(within, table) };    \
	     row##_table.json; row##_table.json = NULL)                                            \
		for (struct document_row row = row_in(row##_table, NULL, 0); (row).json;           \
		     (row) = row_in(row##_table, NULL,                                             \
				    (size_t)((row).json - row##_table.json->items) + 1))

/* Lasts as long as the document is open. */
static inline const char *peek_in(struct document_row row, const char *key)
{
	const struct json_member *member = member_in(row, key);
	return member && member->kind == MEMBER_TEXT ? member->text : NULL;
}

const char *text_in(struct document_row row, const char *key); /* a copy */
const char *name_in(struct document_row row, const char *key); /* likewise, or "" and damage */

/* Adds copies of the items of a list to @texts, and "" for each that is no text. */
void texts_in(struct document_row row, const char *key, string_vec *texts);

double number_in(struct document_row row, const char *key);  /* NaN for none, and from 2^64 on */
unsigned count_in(struct document_row row, const char *key); /* 0 for none, and beyond INT_MAX */
bool flag_in(struct document_row row, const char *key);

/*
 * The number @key with the row's "status", which it is damage to lack, and with the interval of
 * @prefix "low" and @prefix "high". Without a number it is not counted. Its coverage is 1.
 */
struct reading reading_in(struct document_row row, const char *key, const char *prefix);
