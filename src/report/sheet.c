#include <inttypes.h>

#include "base/memstream.h"
#include "report/sheet.h"

bool sheet_next_row(const struct sheet *sheet, struct sheet_row *row)
{
	struct table *const *before = row->table;
	for (row->table = before ?: sheet->first; row->table < sheet->end;
	     row->table++, row->next = 0) {
		const struct table *table = *row->table;
		while (table->audience & sheet->audience && row->next < table_length(table)) {
			row->cells = table_row(table, row->next++);
			row->after_break = before && before != row->table;
			if (row->cells)
				return true;
		}
	}
	return false;
}

/* Keeps those that have a least width, or something to show in any row. */
static void drop_empty_columns(struct sheet *sheet)
{
	bool filled[COLUMNS_MAX] = { 0 };
	for (struct sheet_row row = { 0 }; sheet->shown_count && sheet_next_row(sheet, &row);) {
		for (size_t i = 0; i < sheet->shown_count; i++) {
			const struct cell *cell = &row.cells[sheet->shown[i]];
			filled[i] |= cell->type == CELL_TEXT
					     ? *cell->text != '\0'
					     : cell->type != CELL_ABSENT &&
						       !(cell->style & NUMBER_UNSEEN);
		}
	}
	size_t kept = 0;
	for (size_t i = 0; i < sheet->shown_count; i++)
		if (filled[i] || sheet->head->outputs.items[sheet->shown[i]].width)
			sheet->shown[kept++] = sheet->shown[i];
	sheet->shown_count = kept;
}

static void order_columns(struct sheet *sheet)
{
	const struct column *columns = sheet->head->outputs.items;
	for (size_t i = 1; i < sheet->shown_count; i++) {
		size_t moved = sheet->shown[i], at = i;
		for (; at && columns[sheet->shown[at - 1]].order > columns[moved].order; at--)
			sheet->shown[at] = sheet->shown[at - 1];
		sheet->shown[at] = moved;
	}
}

bool sheet_next(struct sheet *sheet, const struct report *report, enum audience audience)
{
	if (!report->tables.count)
		return false;
	struct table *const *end = report->tables.items + report->tables.count;
	sheet->audience = audience;
	for (sheet->first = sheet->end ?: report->tables.items; sheet->first < end;
	     sheet->first = sheet->end) {
		sheet->head = *sheet->first;
		for (sheet->end = sheet->first + 1; sheet->end < end && (*sheet->end)->continues;)
			sheet->end++;
		sheet->shown_count = 0;
		for (size_t i = 0;
		     sheet->head->audience & audience && i < sheet->head->outputs.count; i++)
			if (sheet->head->outputs.items[i].audience & audience &&
			    sheet->shown_count < COLUMNS_MAX)
				sheet->shown[sheet->shown_count++] = i;
		if (audience == FOR_PEOPLE) {
			drop_empty_columns(sheet);
			order_columns(sheet);
		}
		if (sheet->shown_count)
			return true;
	}
	return false;
}

/* The same in every locale. */
static size_t show_number(const struct cell *cell, FILE *out)
{
	char plain[64];
	long double number = cell->size > 1 ? (double)cell->number / cell->size : cell->number;
	if (number_is_whole(number) && !cell->decimals)
		snprintf(plain, sizeof(plain), "%" PRId64, (int64_t)number);
	else
		snprintf(plain, sizeof(plain), number > -1e30 && number < 1e30 ? "%.*f" : "%.*e",
			 cell->decimals, (double)number);
	size_t sign = *plain == '-', length = strlen(plain),
	       digits = cell->style == NUMBER_GROUPED ? strspn(plain + sign, "0123456789") : 1;
	const char *before = cell->style & NUMBER_MARGIN	    ? "±"
			     : cell->style & NUMBER_SIGNED && !sign ? "+"
								    : NULL;
	if (cell->style & NUMBER_PERCENT && length < sizeof(plain))
		plain[length++] = '%';
	if (out && before)
		fputs(before, out);
	for (size_t i = 0; out && i < length; i++) {
		if (i > sign && i < sign + digits && (sign + digits - i) % 3 == 0)
			putc_unlocked(',', out);
		putc_unlocked(plain[i], out);
	}
	return (before != NULL) + length + (digits - 1) / 3;
}

/* In eighths of a character, of which 20 make the whole. */
static size_t show_bar(double percent, FILE *out)
{
	static const char blocks[][4] = { "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	size_t width = 0;
	for (int left = (int)(percent * 20 * 8 / 100 + 0.5); left > 0; left -= 8)
		width += escape_write(blocks[left < 8 ? left - 1 : 7], ESCAPE_NONE, out);
	return width;
}

static size_t show_content(const struct cell *cell, enum escape escape, FILE *out)
{
	size_t width = 0;
	switch (cell->style & NUMBER_UNSEEN ? CELL_ABSENT : (enum cell_type)cell->type) {
	case CELL_ABSENT:
	case CELL_ROWS:
	case CELL_READING:
		break;
	case CELL_NULL:
		return escape_write("-", ESCAPE_TERMINAL, out);
	case CELL_TEXT:
		return escape_write(cell->text, escape, out);
	case CELL_NUMBER:
		return show_number(cell, out);
	case CELL_BAR:
		return show_bar((double)cell->number, out);
	case CELL_BOOLEAN:
		return escape_write(cell->boolean ? "yes" : "no", escape, out);
	case CELL_LIST:
		VEC_EACH(item, cell->list) {
			if (item != cell->list->items)
				width += escape_write(", ", escape, out);
			width += escape_write(*item, escape, out);
		}
	}
	return width;
}

size_t cell_show(const struct cell *cell, enum escape escape, FILE *out)
{
	const char *indent = escape == ESCAPE_HTML	 ? "<i></i>"
			     : escape == ESCAPE_MARKDOWN ? "&emsp;"
							 : "  ";
	for (unsigned i = 0; out && i < cell->depth; i++)
		fputs(indent, out);
	return 2 * (size_t)cell->depth + show_content(cell, escape, out);
}

const char *report_cell_text(struct report *report, const struct cell *cell)
{
	AUTO(memstream_free) struct memstream text = { 0 };
	show_content(cell, ESCAPE_NONE, memstream_open(&text));
	return report_keep(report,
			   memstream_text(&text) ? arena_copy(&report->arena, text.bytes) : NULL);
}
