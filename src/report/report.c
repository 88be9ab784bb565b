#include "report/report.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

enum {
	ROWS_KEPT_MAX = 1000, /* making a row again takes time, and keeping it up to a kilobyte */
};

struct row_source {
	row_maker *make;
	const void *state;
	size_t count;
	struct cell *cells, *outputs; /* of the latest row */
	struct report texts;	      /* of those */
};

struct cell cell_text(const char *text)
{
	return (struct cell){ .type = text ? CELL_TEXT : CELL_ABSENT, .text = text };
}

struct cell cell_number(long double number, unsigned decimals)
{
	return (struct cell){ .type = isfinite(number) ? CELL_NUMBER : CELL_NULL,
			      .decimals = (uint8_t)decimals,
			      .number = number };
}

struct cell cell_text_or_null(const char *text)
{
	return text && *text ? cell_text(text) : CELL_NO_VALUE;
}

struct cell cell_address(struct report *report, uint64_t address)
{
	return cell_printf(report, "0x%" PRIx64, address);
}

struct cell cell_bar(double percent)
{
	return (struct cell){ .type = CELL_BAR,
			      .number = percent > 100 ? 100
					: percent > 0 ? percent
						      : 0 };
}

struct cell cell_boolean(bool boolean)
{
	return (struct cell){ .type = CELL_BOOLEAN, .boolean = boolean };
}

struct cell cell_list(const string_vec *list)
{
	static const string_vec empty;
	return (struct cell){ .type = CELL_LIST, .list = list ?: &empty };
}

struct cell cell_append(struct report *report, struct cell list, const char *text)
{
	string_vec *longer;
	if (ARENA_NEW(&report->arena, longer, 1) && list.type == CELL_LIST)
		*longer = *list.list;
	report->out_of_memory |= !longer || !VEC_PUSH(&report->arena, longer, text);
	return cell_list(longer);
}

struct cell cell_rows(const struct table *table)
{
	return (struct cell){ .type = CELL_ROWS, .rows = table };
}

struct cell cell_toned(struct cell cell, enum tone tone)
{
	cell.tone = tone;
	return cell;
}

struct cell cell_styled(struct cell cell, unsigned style, unsigned decimals)
{
	cell.style = (uint8_t)style;
	cell.decimals = (uint8_t)decimals;
	return cell;
}

struct cell cell_scaled(struct cell cell, struct unit_scale scale)
{
	cell.size = (float)scale.size;
	cell.decimals = (uint8_t)scale.decimals;
	return cell;
}

struct cell cell_percent(long double percent, unsigned decimals)
{
	return cell_styled(cell_number(percent, 0), NUMBER_PERCENT, decimals);
}

struct cell cell_id(int64_t id)
{
	return cell_styled(cell_number(id, 0), NUMBER_PLAIN, 0);
}

struct cell cell_unseen_if(bool unseen, struct cell cell)
{
	cell.style |= unseen ? NUMBER_UNSEEN : 0;
	return cell;
}

struct cell cell_of_status(enum tally_status status)
{
	return cell_toned(cell_text(tally_status_name(status)), tone_of_status(status));
}

enum tone tone_of_status(enum tally_status status)
{
	return status == TALLY_EXACT	? TONE_QUIET
	       : status < TALLY_PARTIAL ? TONE_WARNING
					: TONE_BAD;
}

void report_free(struct report *report)
{
	VEC_EACH(table, &report->tables)
		if ((*table)->source)
			arena_free(&(*table)->source->texts.arena);
	arena_free(&report->arena);
	*report = (struct report){ 0 };
}

const char *report_keep(struct report *report, const char *allocated)
{
	report->out_of_memory |= !allocated;
	return allocated ?: "";
}

const char *report_printf(struct report *report, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&report->arena, format, arguments);
	va_end(arguments);
	return report_keep(report, text);
}

struct cell cell_printf(struct report *report, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *text = arena_vprintf(&report->arena, format, arguments);
	va_end(arguments);
	return cell_text(report_keep(report, text));
}

const char *report_shorten(struct report *report, const char *text, size_t most)
{
	return report_keep(report, text_shorten(&report->arena, text, most));
}

void report_field(struct report *report, const char *key, struct cell cell)
{
	REPORT_PUSH(report, &report->fields, (struct field){ key, cell });
}

void report_paragraph(struct report *report, struct paragraph paragraph)
{
	REPORT_PUSH(report, &report->paragraphs, paragraph);
}

void report_note(struct report *report, const char *text, const char *remedy)
{
	REPORT_PUSH(report, &report->notes, (struct note){ text, remedy, false });
}

void report_warn(struct report *report, const char *text, const char *remedy)
{
	REPORT_PUSH(report, &report->notes, (struct note){ text, remedy, true });
}

/* People get an output of their own where they see something else than machines do. */
static void add_outputs(struct report *report, struct table *table, struct column column)
{
	struct column for_machines = column;
	column.audience &= table->audience;
	if ((column.show || column.most) && column.audience & FOR_MACHINES) {
		for_machines.audience &= FOR_MACHINES;
		for_machines.show = NULL;
		for_machines.most = 0;
		add_outputs(report, table, for_machines);
		column.audience &= FOR_PEOPLE;
	}
	if (column.audience)
		REPORT_PUSH(report, &table->outputs, column);
}

static void add_parts(struct report *report, struct table *table, const struct column *whole)
{
	for (const struct column *declared = whole->parts; declared->audience; declared++) {
		struct column part = *declared;
		part.audience &= whole->audience;
		part.order = (int8_t)(part.order ?: whole->order);
		part.source = whole->source;
		part.title = part.title ?: part.key ?: whole->title;
		if (part.key && whole->prefixed)
			part.key = report_printf(report, "%s_%s", whole->key, part.key);
		part.key = part.key ?: whole->key;
		add_outputs(report, table, part);
	}
}

struct table *report_inner_table(struct report *report, struct table table)
{
	struct table *copy;
	if (!REPORT_NEW(report, copy, 1))
		return NULL;
	*copy = table;
	if (table.continues && report->tables.count)
		copy->audience = (*VEC_LAST(&report->tables))->audience;
	for (size_t i = 0; i < table.column_count; i++) {
		struct column column = table.columns[i];
		column.source = (uint16_t)i;
		if (column.part == PART_SEVERAL)
			add_parts(report, copy, &column);
		else
			add_outputs(report, copy, column);
	}
	return copy;
}

struct table *report_table(struct report *report, struct table table)
{
	struct table *copy = report_inner_table(report, table);
	return copy && REPORT_PUSH(report, &report->tables, copy) ? copy : NULL;
}

/* In the style, scale and tone of @cell. */
static struct cell number_like(struct cell cell, long double number)
{
	cell.type = CELL_NUMBER;
	cell.number = number;
	return isfinite(number) ? cell : CELL_NO_VALUE;
}

static struct cell part_of_reading(const struct column *column, struct cell cell)
{
	const struct reading *reading = cell.reading;
	bool bounded = reading->has_interval && reading_has_value(reading);
	switch (column->part) {
	case PART_UNIT:
		return cell_text(cell.unit);
	case PART_STATUS:
		return cell_of_status(reading->status);
	case PART_COVERAGE:
		return cell_number(reading->coverage, 0);
	case PART_LOW:
	case PART_HIGH:
		if (bounded)
			return number_like(cell,
					   column->part == PART_LOW ? reading->low : reading->high);
		if (column->lacking == LACKING_BY_STATUS)
			return reading->status == TALLY_ESTIMATED ? CELL_NO_VALUE : CELL_NONE;
		return column->lacking == LACKING_NULL ? CELL_NO_VALUE : CELL_NONE;
	case PART_MARGIN:
		if (!bounded)
			return CELL_NONE;
		cell = cell_styled(cell_toned(cell, TONE_QUIET), NUMBER_MARGIN, cell.decimals);
		return number_like(cell, reading_margin(reading));
	default:
		return number_like(cell, reading_has_value(reading) ? reading->value : NAN);
	}
}

static void fill_outputs(const struct table *table, const struct cell *cells, struct report *texts,
			 struct cell *output)
{
	VEC_EACH(column, &table->outputs) {
		const struct cell *cell = &cells[column->source];
		*output = cell->type == CELL_READING   ? part_of_reading(column, *cell)
			  : column->part == PART_VALUE ? *cell
						       : CELL_NONE;
		if (column->show && output->type != CELL_ABSENT && output->type != CELL_NULL)
			*output = column->show(texts, *cell);
		if (column->most && output->type == CELL_TEXT)
			output->text = report_shorten(texts, output->text, column->most);
		output++;
	}
}

void report_row(struct report *report, struct table *table, const struct cell *cells)
{
	struct cell *row;
	if (table && REPORT_NEW(report, row, table->outputs.count) &&
	    REPORT_PUSH(report, &table->rows, row))
		fill_outputs(table, cells, report, row);
}

static bool make_row(const struct table *table, const struct row_source *source, size_t index,
		     struct report *texts)
{
	memset(source->cells, 0, table->column_count * sizeof(*source->cells));
	return source->make(source->state, index, texts, source->cells);
}

void report_rows(struct report *report, struct table *table, size_t count, row_maker *make,
		 const void *state)
{
	struct row_source *source;
	struct cell *cells;
	if (!table || !count || report->out_of_memory || !REPORT_NEW(report, source, 1) ||
	    !REPORT_NEW(report, cells, table->column_count + table->outputs.count))
		return;
	*source = (struct row_source){ make, state, count, cells, cells + table->column_count };
	if (count > ROWS_KEPT_MAX)
		table->source = source;
	for (size_t i = 0; !table->source && i < count; i++)
		if (make_row(table, source, i, report))
			report_row(report, table, cells);
}

size_t table_length(const struct table *table)
{
	return table->rows.count + (table->source ? table->source->count : 0);
}

const struct cell *table_row(const struct table *table, size_t index)
{
	struct row_source *source = table->source;
	if (index < table->rows.count)
		return table->rows.items[index];
	arena_free(&source->texts.arena);
	if (!make_row(table, source, index - table->rows.count, &source->texts))
		return NULL;
	fill_outputs(table, source->cells, &source->texts, source->outputs);
	return source->texts.out_of_memory ? NULL : source->outputs;
}

bool report_lacked_memory(const struct report *report)
{
	VEC_EACH(table, &report->tables)
		if ((*table)->source && (*table)->source->texts.out_of_memory)
			return true;
	return report->out_of_memory;
}
