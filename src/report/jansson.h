/* jansson, loaded on first use: for the renderer, for other tools' layouts, and for the catalog. */
#pragma once

#include <jansson.h>

#include "base/library.h"
#include "report/report.h"

/* clang-format off */
#define JANSSON_FUNCTIONS(X) \
	X(json_object) X(json_array) X(json_string) X(json_integer) \
	X(json_real) X(json_true) X(json_false) X(json_null) \
	X(json_object_set_new) X(json_array_append_new) X(json_dump_callback) X(json_delete) \
	X(json_object_get) X(json_array_get) X(json_string_value) \
	X(json_number_value) X(json_loadb) X(json_object_iter) X(json_object_iter_next) \
	X(json_object_iter_key) X(json_object_iter_value)
/* clang-format on */

LIBRARY_DECLARE(jansson, JANSSON_FUNCTIONS);

/* The library stays loaded, so that the next call finds it at once. */
FALLIBLE jansson_load(struct jansson *call);

/* Builds one document. A failure is remembered, and told by json_finish(). */
struct json_builder {
	struct jansson call;
	json_t *document;
	bool failed;
};

FALLIBLE json_begin(struct json_builder *builder);

/* These two take @value over, and give it back for filling in. */
json_t *json_add(struct json_builder *builder, json_t *array, json_t *value);
json_t *json_set(struct json_builder *builder, json_t *object, const char *key, json_t *value);

void json_set_cell(struct json_builder *builder, json_t *object, const char *key, struct cell cell);

/* Writes the document, and frees it. */
FALLIBLE json_finish(struct json_builder *builder, bool one_line, FILE *out);
