/* RFC 4180, with a header, and safe to open in a spreadsheet. */
#include <inttypes.h>

#include "base/text.h"
#include "report/sheet.h"

static void write_texts(const char *const *texts, size_t count, FILE *out)
{
	/* A spreadsheet runs what starts like a formula, unless an apostrophe comes first. */
	const char *start = count ? texts[0] + strspn(texts[0], " \n") : "";
	bool formula = *start && strchr("=+-@\t\r", *start), quoted = formula || count > 1;
	for (size_t i = 0; i < count; i++)
		quoted |= strpbrk(texts[i], ",;\"\n\r\t") != NULL;
	fputs(formula ? "\"'" : quoted ? "\"" : "", out);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ", " : "", out);
		escape_write(texts[i], ESCAPE_CSV, out);
	}
	fputs(quoted ? "\"" : "", out);
}

static void write_cell(const struct cell *cell, FILE *out)
{
	if (cell->type == CELL_TEXT)
		write_texts(&cell->text, 1, out);
	else if (cell->type == CELL_LIST)
		write_texts(cell->list->items, cell->list->count, out);
	else if (cell->type == CELL_BOOLEAN)
		fputs(cell->boolean ? "true" : "false", out);
	else if (cell->type == CELL_NUMBER && number_is_whole(cell->number))
		fprintf(out, "%" PRId64, (int64_t)cell->number);
	else if (cell->type == CELL_NUMBER)
		fprintf(out, "%.15g", (double)cell->number);
}

void render_csv(const struct report *report, struct style style, FILE *out)
{
	const char *gap = "";
	for (struct sheet sheet = { 0 }; sheet_next(&sheet, report, FOR_CSV); gap = "\n") {
		fputs(gap, out);
		if (style.rank && (!style.continued || *gap))
			fputs(text_equal(sheet.head->outputs.items->key, "rank") ? "job_rank,"
										 : "rank,",
			      out);
		for (size_t i = 0; i < sheet.shown_count && (!style.continued || *gap); i++)
			fprintf(out, "%s%c", sheet.head->outputs.items[sheet.shown[i]].key,
				i + 1 < sheet.shown_count ? ',' : '\n');
		for (struct sheet_row row = { 0 }; sheet_next_row(&sheet, &row);) {
			if (style.rank)
				fprintf(out, "%u,", *style.rank);
			for (size_t i = 0; i < sheet.shown_count; i++) {
				write_cell(&row.cells[sheet.shown[i]], out);
				fputc(i + 1 < sheet.shown_count ? ',' : '\n', out);
			}
		}
	}
}
