/* Aligned text for a terminal. */
#include <sys/param.h>

#include "report/render.h"
#include "report/sheet.h"

enum {
	WIDEST_COLUMN = 60, /* a longer cell pushes its own row out, and no other */
};

static void begin_tone(enum tone tone, struct style style, FILE *out)
{
	static const char codes[][5] = { "", "2", "1", "32", "1;33", "1;31" };
	if (style.colour && tone)
		fprintf(out, "\033[%sm", codes[tone]);
}

static void end_tone(enum tone tone, struct style style, FILE *out)
{
	if (style.colour && tone)
		fputs("\033[0m", out);
}

static void write_line(const char *text, enum tone tone, struct style style, FILE *out)
{
	begin_tone(tone, style, out);
	escape_write(text, ESCAPE_TERMINAL, out);
	end_tone(tone, style, out);
	fputc('\n', out);
}

static void write_row(const struct sheet *sheet, const struct cell *cells, const size_t *widths,
		      struct style style, FILE *out)
{
	/* Spaces wait for something to follow them, so that no line ends in any. */
	size_t spaces = 0;
	for (size_t i = 0; i < sheet->shown_count; i++) {
		const struct column *column = &sheet->head->outputs.items[sheet->shown[i]];
		struct cell cell = cells ? cells[sheet->shown[i]]
					 : cell_toned(cell_text(column_title(column)), TONE_STRONG);
		size_t width = cell_show(&cell, ESCAPE_TERMINAL, NULL),
		       padding = widths[i] - MIN(width, widths[i]);
		spaces += (column->joined ? 1 : 2) + (column->right ? padding : 0);
		for (; width && spaces; spaces--)
			putc_unlocked(' ', out);
		if (width) {
			begin_tone(cell.tone, style, out);
			cell_show(&cell, ESCAPE_TERMINAL, out);
			end_tone(cell.tone, style, out);
		}
		spaces += column->right ? 0 : padding;
	}
	fputc('\n', out);
}

static void write_sheet(const struct sheet *sheet, struct style style, FILE *out)
{
	size_t widths[COLUMNS_MAX] = { 0 };
	for (size_t i = 0; i < sheet->shown_count; i++) {
		const struct column *column = &sheet->head->outputs.items[sheet->shown[i]];
		widths[i] =
			MAX(column->width, sheet->head->bare ? 0 : strlen(column_title(column)));
	}
	for (struct sheet_row row = { 0 }; sheet_next_row(sheet, &row);) {
		for (size_t i = 0; i < sheet->shown_count; i++) {
			size_t width =
				cell_show(&row.cells[sheet->shown[i]], ESCAPE_TERMINAL, NULL);
			widths[i] = MAX(widths[i], MIN(width, WIDEST_COLUMN));
		}
	}
	if (sheet->head->title)
		write_line(sheet->head->title, TONE_STRONG, style, out);
	if (!sheet->head->bare && !style.continued)
		write_row(sheet, NULL, widths, style, out);
	for (struct sheet_row row = { 0 }; sheet_next_row(sheet, &row);) {
		if (row.after_break)
			fputc('\n', out);
		write_row(sheet, row.cells, widths, style, out);
	}
}

/* "label: text", with further lines indented under the text. */
static void write_labelled(const char *label, enum tone tone, const char *text, struct style style,
			   FILE *out)
{
	begin_tone(tone, style, out);
	fputs(label, out);
	end_tone(tone, style, out);
	size_t indent = strlen(label), column = indent;
	while (*text) {
		size_t length = strcspn(text, " "),
		       width = escape_write_n(text, length, ESCAPE_TERMINAL, NULL);
		if (style.width && column > indent && column + 1 + width > style.width) {
			fprintf(out, "\n%*s", (int)indent, "");
			column = indent;
		}
		fputc(' ', out);
		column += 1 + escape_write_n(text, length, ESCAPE_TERMINAL, out);
		text += length + (text[length] == ' ');
	}
	fputc('\n', out);
}

static void write_notes(const struct report *report, bool warnings, struct style style, FILE *out)
{
	VEC_EACH(note, &report->notes) {
		if (note->warning != warnings)
			continue;
		if (style.rank && warnings)
			fprintf(out, "rank %u: ", *style.rank);
		write_labelled(warnings ? "warning:" : "note:",
			       warnings ? TONE_WARNING : TONE_QUIET, note->text, style, out);
		if (note->remedy)
			write_labelled(warnings ? "    try:" : " try:", TONE_QUIET, note->remedy,
				       style, out);
	}
}

void report_render_warnings(const struct report *report, struct style style, FILE *out)
{
	write_notes(report, true, style, out);
}

void render_text(const struct report *report, struct style style, FILE *out)
{
	const char *gap = "";
	if (report->title) {
		write_line(report->title, TONE_STRONG, style, out);
		gap = "\n";
	}
	for (struct sheet sheet = { 0 }; sheet_next(&sheet, report, FOR_PEOPLE); gap = "\n") {
		fputs(gap, out);
		write_sheet(&sheet, style, out);
	}
	VEC_EACH(paragraph, &report->paragraphs) {
		char label[32];
		snprintf(label, sizeof(label), "%10s%c", paragraph->label,
			 *paragraph->label ? ':' : ' ');
		fputs(paragraph->leads ? gap : "", out);
		write_labelled(label, paragraph->leads ? TONE_STRONG : TONE_QUIET, paragraph->text,
			       style, out);
		gap = "\n";
	}
	if (report->notes.count)
		fputs(gap, out);
	write_notes(report, false, style, out);
	write_notes(report, true, style, out);
}
