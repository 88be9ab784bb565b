/* One JSON document. */
#include "base/memstream.h"
#include "base/text.h"
#include "report/jansson.h"
#include "report/sheet.h"

enum {
	INDENT = 2
};

LIBRARY_DEFINE_BIND(jansson, JANSSON_FUNCTIONS, "libjansson.so.4", "libjansson4", "JSON")

struct tally_error *jansson_load(struct jansson *call)
{
	return jansson_bind(call);
}

static json_t *string_of(struct json_builder *builder, const char *text)
{
	json_t *string = builder->call.json_string(text);
	if (string)
		return string;
	/* It is not UTF-8. */
	AUTO(memstream_free) struct memstream repaired = { 0 };
	escape_write(text, ESCAPE_NONE, memstream_open(&repaired));
	return memstream_text(&repaired) ? builder->call.json_string(repaired.bytes) : NULL;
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
	case CELL_READING:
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

static json_t *object_of_row(struct json_builder *builder, const struct table *table,
			     const struct cell *cells)
{
	json_t *row = builder->call.json_object();
	for (size_t i = 0; i < table->outputs.count; i++)
		if (table->outputs.items[i].audience & FOR_JSON)
			json_set_cell(builder, row, table->outputs.items[i].key, cells[i]);
	return row;
}

static void add_table(struct json_builder *builder, json_t *object, const char *key,
		      const struct table *table)
{
	json_t *rows = json_set(builder, object, key, builder->call.json_array());
	VEC_EACH(cells, &table->rows)
		json_add(builder, rows, object_of_row(builder, table, *cells));
}

struct tally_error *json_begin(struct json_builder *builder)
{
	*builder = (struct json_builder){ 0 };
	TRY(jansson_load(&builder->call));
	TRY_ALLOC(builder->document = builder->call.json_object());
	return NULL;
}

/* Where in the document's text the next value goes. */
struct place {
	FILE *out;
	bool one_line;
	unsigned depth;
};

static void break_line(const struct place *place)
{
	if (place->one_line)
		return;
	putc_unlocked('\n', place->out);
	for (unsigned i = 0; i < INDENT * place->depth; i++)
		putc_unlocked(' ', place->out);
}

/* jansson's pieces are a few bytes each, for which fwrite() is slow. Strings hold no line ends. */
static int write_piece(const char *piece, size_t length, void *data)
{
	const struct place *place = data;
	for (size_t i = 0; i < length; i++) {
		if (piece[i] == '\n')
			break_line(place);
		else
			putc_unlocked(piece[i], place->out);
	}
	return ferror_unlocked(place->out) ? -1 : 0;
}

static void write_value(struct json_builder *builder, const json_t *value, struct place place)
{
	size_t flags = (place.one_line ? JSON_COMPACT : JSON_INDENT(INDENT)) | JSON_ENCODE_ANY |
		       JSON_REAL_PRECISION(15);
	builder->failed |= builder->call.json_dump_callback(value, write_piece, &place, flags) != 0;
}

/* The same, and frees @value: an object or a string, or NULL for want of memory. */
static void write_new(struct json_builder *builder, json_t *value, struct place place)
{
	write_value(builder, value, place);
	builder->call.json_delete(value);
}

static struct tally_error *end_document(struct json_builder *builder, FILE *out)
{
	fputc('\n', out);
	builder->call.json_delete(builder->document);
	TRY_ALLOC(!builder->failed);
	return NULL;
}

struct tally_error *json_finish(struct json_builder *builder, bool one_line, FILE *out)
{
	write_value(builder, builder->document, (struct place){ out, one_line, 0 });
	return end_document(builder, out);
}

/* A row at a time: as jansson's objects, a whole table takes several times the report's memory. */
static void write_table(struct json_builder *builder, const struct table *table, struct place place)
{
	struct place inside = { place.out, place.one_line, place.depth + 1 };
	bool any = false;
	for (size_t i = 0; i < table_length(table) && !builder->failed; i++) {
		const struct cell *cells = table_row(table, i);
		if (!cells)
			continue;
		fputc(any ? ',' : '[', place.out);
		any = true;
		break_line(&inside);
		write_new(builder, object_of_row(builder, table, cells), inside);
	}
	if (any)
		break_line(&place);
	fputs(any ? "]" : "[]", place.out);
}

/* The last table with @key, as it would replace the others in an object. */
static const struct table *table_called(const struct report *report, const char *key)
{
	const struct table *found = NULL;
	VEC_EACH(table, &report->tables)
		if ((*table)->audience & FOR_JSON && text_equal((*table)->key, key))
			found = *table;
	return found;
}

/* Writes the document, with the tables of @report in the places that it keeps for them. */
static void write_members(struct json_builder *builder, const struct report *report,
			  struct place place)
{
	const struct jansson *call = &builder->call;
	struct place inside = { place.out, place.one_line, place.depth + 1 };
	char before = '{';
	for (void *at = call->json_object_iter(builder->document); at;
	     at = call->json_object_iter_next(builder->document, at), before = ',') {
		const char *key = call->json_object_iter_key(at);
		const json_t *value = call->json_object_iter_value(at);
		const struct table *table = json_is_null(value) ? table_called(report, key) : NULL;
		fputc(before, place.out);
		break_line(&inside);
		write_new(builder, call->json_string(key), inside);
		fputs(place.one_line ? ":" : ": ", place.out);
		if (table)
			write_table(builder, table, inside);
		else
			write_value(builder, value, inside);
	}
	break_line(&place);
	fputc('}', place.out);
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
			json_set_cell(&builder, document, (*table)->key, CELL_NO_VALUE);
	json_t *notes = json_set(&builder, document, "notes", builder.call.json_array());
	VEC_EACH(note, &report->notes) {
		json_t *entry = json_add(&builder, notes, builder.call.json_object());
		json_set_cell(&builder, entry, "level",
			      cell_text(note->warning ? "warning" : "note"));
		json_set_cell(&builder, entry, "text", cell_text(note->text));
		json_set_cell(&builder, entry, "remedy", cell_text(note->remedy));
	}

	write_members(&builder, report, (struct place){ out, style.one_line, 0 });
	return end_document(&builder, out);
}
