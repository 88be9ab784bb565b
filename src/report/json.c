/* One JSON document. */
#include "host/load.h"
#include "report/jansson.h"
#include "report/render.h"

LIBRARY_DEFINE_BIND(jansson, JANSSON_FUNCTIONS, "libjansson.so.4", "libjansson4", "JSON")

struct tally_error *jansson_load(struct jansson *call)
{
	return jansson_bind(call);
}

struct tally_error *json_prepare(void)
{
	struct jansson call;
	return jansson_load(&call);
}

static json_t *string_of(struct json_builder *builder, const char *text)
{
	json_t *string = builder->call.json_string(text);
	if (string)
		return string;
	/* It is not UTF-8. */
	AUTO_FREE char *repaired = NULL;
	size_t size;
	FILE *stream = open_memstream(&repaired, &size);
	if (!stream)
		return NULL;
	escape_write(text, ESCAPE_NONE, stream);
	return fclose(stream) == 0 ? builder->call.json_string(repaired) : NULL;
}

json_t *json_add(struct json_builder *builder, json_t *array, json_t *value)
{
	bool failed = builder->call.json_array_append_new(array, value);
	builder->failed |= failed;
	return failed ? NULL : value;
}

json_t *json_set(struct json_builder *builder, json_t *object, const char *key, json_t *value)
{
	bool failed = builder->call.json_object_set_new(object, key, value);
	builder->failed |= failed;
	return failed ? NULL : value;
}

static void add_table(struct json_builder *builder, json_t *object, const char *key,
		      const struct table *table);

void json_set_cell(struct json_builder *builder, json_t *object, const char *key, struct cell cell)
{
	const struct jansson *call = &builder->call;
	json_t *array;
	switch ((enum cell_type)cell.type) {
	case CELL_ABSENT:
	case CELL_BAR:
		break;
	case CELL_NULL:
		json_set(builder, object, key, call->json_null());
		break;
	case CELL_TEXT:
		json_set(builder, object, key, string_of(builder, cell.text));
		break;
	case CELL_NUMBER:
		json_set(builder, object, key,
			 number_is_whole(cell.number) ? call->json_integer((json_int_t)cell.number)
						      : call->json_real((double)cell.number));
		break;
	case CELL_BOOLEAN:
		json_set(builder, object, key,
			 cell.boolean ? call->json_true() : call->json_false());
		break;
	case CELL_ROWS:
		add_table(builder, object, key, cell.rows);
		break;
	case CELL_LIST:
		array = json_set(builder, object, key, call->json_array());
		VEC_EACH(item, cell.list)
			json_add(builder, array, string_of(builder, *item));
	}
}

static void add_table(struct json_builder *builder, json_t *object, const char *key,
		      const struct table *table)
{
	json_t *rows = json_set(builder, object, key, builder->call.json_array());
	VEC_EACH(cells, &table->rows) {
		json_t *row = json_add(builder, rows, builder->call.json_object());
		for (size_t i = 0; i < table->column_count; i++)
			if (table->columns[i].audience & FOR_JSON)
				json_set_cell(builder, row, table->columns[i].key, (*cells)[i]);
	}
}

struct tally_error *jansson_read(const struct jansson *call, const char *path, size_t most,
				 json_t **document)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	char *text;
	size_t length;
	json_error_t why;
	TRY(host_load_text(&scratch, path, most, &text, &length));
	if ((*document = call->json_loadb(text, length, 0, &why)))
		return NULL;
	return error_new(TALLY_ERROR_INVALID, "%.200s, line %d: this is not whole JSON: %s", path,
			 why.line, why.text);
}

struct tally_error *json_begin(struct json_builder *builder)
{
	*builder = (struct json_builder){ 0 };
	TRY(jansson_load(&builder->call));
	TRY_ALLOC(builder->document = builder->call.json_object());
	return NULL;
}

struct tally_error *json_finish(struct json_builder *builder, bool one_line, FILE *out)
{
	size_t flags = (one_line ? JSON_COMPACT : JSON_INDENT(2)) | JSON_REAL_PRECISION(15);
	builder->failed |= builder->call.json_dumpf(builder->document, out, flags) != 0;
	fputc('\n', out);
	builder->call.json_delete(builder->document);
	TRY_ALLOC(!builder->failed);
	return NULL;
}

struct tally_error *render_json(const struct report *report, struct style style, FILE *out)
{
	struct json_builder builder;
	TRY(json_begin(&builder));
	json_t *document = builder.document;
	json_set_cell(&builder, document, "schema", cell_number(REPORT_SCHEMA, 0));
	VEC_EACH(field, &report->fields)
		json_set_cell(&builder, document, field->key, field->cell);
	VEC_EACH(table, &report->tables)
		if ((*table)->audience & FOR_JSON)
			add_table(&builder, document, (*table)->key, *table);
	json_t *notes = json_set(&builder, document, "notes", builder.call.json_array());
	VEC_EACH(note, &report->notes) {
		json_t *entry = json_add(&builder, notes, builder.call.json_object());
		json_set_cell(&builder, entry, "level",
			      cell_text(note->warning ? "warning" : "note"));
		json_set_cell(&builder, entry, "text", cell_text(note->text));
		json_set_cell(&builder, entry, "remedy", cell_text(note->remedy));
	}

	return json_finish(&builder, style.one_line, out);
}
