/* One JSON document, through jansson. */
#include <jansson.h>

#include "base/library.h"
#include "report/render.h"

enum {
	SCHEMA = 1,
};

#define JANSSON_FUNCTIONS(X)                                                                       \
	X(json_object)                                                                             \
	X(json_array)                                                                              \
	X(json_string)                                                                             \
	X(json_integer)                                                                            \
	X(json_real)                                                                               \
	X(json_true)                                                                               \
	X(json_false)                                                                              \
	X(json_null)                                                                               \
	X(json_object_set_new)                                                                     \
	X(json_array_append_new)                                                                   \
	X(json_dumpf)                                                                              \
	X(json_delete)

LIBRARY_DEFINE(jansson, JANSSON_FUNCTIONS, "libjansson.so.4", "libjansson4", "JSON")

struct builder {
	struct jansson call;
	bool failed;
};

/* The library stays loaded, so that the next call finds it at once. */
struct tally_error *json_prepare(void)
{
	struct jansson call;
	return jansson_bind(&call);
}

static json_t *string_of(struct builder *builder, const char *text)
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

/* These two take @value over, and give it back for filling in. */
static json_t *append(struct builder *builder, json_t *array, json_t *value)
{
	bool failed = builder->call.json_array_append_new(array, value);
	builder->failed |= failed;
	return failed ? NULL : value;
}

static json_t *set(struct builder *builder, json_t *object, const char *key, json_t *value)
{
	bool failed = builder->call.json_object_set_new(object, key, value);
	builder->failed |= failed;
	return failed ? NULL : value;
}

static void add_table(struct builder *builder, json_t *object, const char *key,
		      const struct table *table);

static void set_cell(struct builder *builder, json_t *object, const char *key, struct cell cell)
{
	const struct jansson *call = &builder->call;
	json_t *array;
	switch ((enum cell_type)cell.type) {
	case CELL_ABSENT:
		break;
	case CELL_NULL:
		set(builder, object, key, call->json_null());
		break;
	case CELL_TEXT:
		set(builder, object, key, string_of(builder, cell.text));
		break;
	case CELL_NUMBER:
		set(builder, object, key,
		    number_is_whole(cell.number) ? call->json_integer((json_int_t)cell.number)
						 : call->json_real((double)cell.number));
		break;
	case CELL_BOOLEAN:
		set(builder, object, key, cell.boolean ? call->json_true() : call->json_false());
		break;
	case CELL_ROWS:
		add_table(builder, object, key, cell.rows);
		break;
	case CELL_LIST:
		array = set(builder, object, key, call->json_array());
		VEC_EACH(item, cell.list)
			append(builder, array, string_of(builder, *item));
	}
}

static void add_table(struct builder *builder, json_t *object, const char *key,
		      const struct table *table)
{
	json_t *rows = set(builder, object, key, builder->call.json_array());
	VEC_EACH(cells, &table->rows) {
		json_t *row = append(builder, rows, builder->call.json_object());
		for (size_t i = 0; i < table->column_count; i++)
			if (table->columns[i].audience & FOR_JSON)
				set_cell(builder, row, table->columns[i].key, (*cells)[i]);
	}
}

struct tally_error *render_json(const struct report *report, struct style style, FILE *out)
{
	struct builder builder = { 0 };
	TRY(jansson_bind(&builder.call));
	json_t *document = builder.call.json_object();
	TRY_ALLOC(document);
	set_cell(&builder, document, "schema", cell_number(SCHEMA, 0));
	VEC_EACH(field, &report->fields)
		set_cell(&builder, document, field->key, field->cell);
	VEC_EACH(table, &report->tables)
		if ((*table)->audience & FOR_JSON)
			add_table(&builder, document, (*table)->key, *table);
	json_t *notes = set(&builder, document, "notes", builder.call.json_array());
	VEC_EACH(note, &report->notes) {
		json_t *entry = append(&builder, notes, builder.call.json_object());
		set_cell(&builder, entry, "level", cell_text(note->warning ? "warning" : "note"));
		set_cell(&builder, entry, "text", cell_text(note->text));
		set_cell(&builder, entry, "remedy", cell_text(note->remedy));
	}

	builder.failed |= builder.call.json_dumpf(document, out,
						  (style.one_line ? JSON_COMPACT : JSON_INDENT(2)) |
							  JSON_REAL_PRECISION(15)) != 0;
	fputc('\n', out);
	builder.call.json_delete(document);
	library_close(builder.call.handle);
	TRY_ALLOC(!builder.failed);
	return NULL;
}
