/* Markdown with GitHub's tables. */
#include "report/sheet.h"

static void write_head(const struct sheet *sheet, FILE *out)
{
	const struct column *columns = sheet->head->outputs.items;
	escape_between("**", sheet->head->title, "**\n\n", ESCAPE_MARKDOWN, out);
	for (size_t i = 0; i < sheet->shown_count; i++)
		escape_between("| ", column_title(&columns[sheet->shown[i]]), " ", ESCAPE_MARKDOWN,
			       out);
	fputs("|\n", out);
	for (size_t i = 0; i < sheet->shown_count; i++)
		fputs(columns[sheet->shown[i]].right ? "|---:" : "|---", out);
	fputs("|\n", out);
}

static void write_sheet(const struct sheet *sheet, struct style style, FILE *out)
{
	if (!style.continued)
		write_head(sheet, out);
	for (struct sheet_row row = { 0 }; sheet_next_row(sheet, &row);) {
		for (size_t i = 0; i < sheet->shown_count; i++) {
			const struct cell *cell = &row.cells[sheet->shown[i]];
			const char *stress = cell->tone >= TONE_WARNING && !cell->depth &&
							     cell_show(cell, ESCAPE_MARKDOWN, NULL)
						     ? "**"
						     : "";
			fprintf(out, "| %s", stress);
			cell_show(cell, ESCAPE_MARKDOWN, out);
			fprintf(out, "%s ", stress);
		}
		fputs("|\n", out);
	}
	if (!style.more_follows)
		fputc('\n', out);
}

void render_markdown(const struct report *report, struct style style, FILE *out)
{
	escape_between("### ", report->title, "\n\n", ESCAPE_MARKDOWN, out);
	for (struct sheet sheet = { 0 }; sheet_next(&sheet, report, FOR_PEOPLE);)
		write_sheet(&sheet, style, out);
	VEC_EACH(paragraph, &report->paragraphs) {
		escape_between("**", *paragraph->label ? paragraph->label : NULL, ":** ",
			       ESCAPE_MARKDOWN, out);
		escape_between("", paragraph->text, "\n\n", ESCAPE_MARKDOWN, out);
	}
	for (int warnings = 0; warnings < 2; warnings++) {
		VEC_EACH(note, &report->notes) {
			if (note->warning != warnings)
				continue;
			escape_between(warnings ? "- **Warning:** " : "- Note: ", note->text, "\n",
				       ESCAPE_MARKDOWN, out);
			escape_between("  - Try: ", note->remedy, "\n", ESCAPE_MARKDOWN, out);
		}
	}
}
