/* One page that needs no other file. */
#include "report/flame.h"
#include "report/plot.h"
#include "report/sheet.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n<style>\n"
	":root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }\n"
	"body { max-width: 64em; margin: 2em auto; padding: 0 1em }\n"
	"h1 { font-size: 1.3em; overflow-wrap: anywhere } h2 { font-size: 1.1em; overflow-wrap: "
	"anywhere }\n"
	"div { overflow-x: auto } table { border-collapse: collapse }\n"
	"th, td { padding: .2em .6em; text-align: left; border-bottom: 1px solid #8884;\n"
	" white-space: nowrap }\n"
	".right { text-align: right; font-variant-numeric: tabular-nums }\n"
	"td.wraps { white-space: normal; overflow-wrap: anywhere; min-width: 8em }\n"
	"td.code { white-space: pre; font-family: monospace }\n"
	"tr:has(.code) td { border: 0; padding-block: 0 }\n"
	"dl { display: grid; grid-template-columns: 5.5em 1fr; gap: .1em .6em; padding: .7em;\n"
	" background: #8881; border-left: 4px solid #3b7dd8; overflow-wrap: anywhere }\n"
	"dt { color: #888 } dd { margin: 0 } dl > :nth-child(-n+2) { font-weight: 600 }\n"
	".quiet { color: #888 } .strong, .warning, .bad { font-weight: 600 }\n"
	".good { color: #2a8a43 } .warning { color: #b87400 } .bad { color: #d33 }\n"
	"i { display: inline-block; width: .7em; height: 1.9em; margin: -.3em .2em -.3em .3em;\n"
	" border-left: 1px solid #888; vertical-align: middle }\n"
	".bar { width: 22vw; max-width: 18em; height: .8em; background: #8882 }\n"
	".bar div { height: 100%; background: currentColor } p { overflow-wrap: anywhere }\n"
	"@media (max-width: 30em) { table { font-size: 13px } th, td { padding: .2em .3em } }\n"
	"figure { display: grid; grid-template-columns: minmax(6em, 22%) 1fr; gap: 0 1.5em;\n"
	" align-items: center; margin: 0 1.5em 0 0; font-size: 13px; overflow-wrap: anywhere }\n"
	"svg { width: 100%; overflow: visible; fill: currentColor } .tall { margin-top: 1em }\n"
	"text { fill: #888; font-size: 11px } .grid { stroke: #8883 } .zero { stroke: #888 }\n"
	".margin { fill: #8882 } .span { stroke: currentColor; stroke-width: 3 }\n"
	".cut { stroke-dasharray: 3 3 }\n"
	".c0 { color: #3b7dd8 } .c1 { color: #e07b20 } .c2 { color: #8e5bd0 }\n"
	".c3 { color: #1a9e96 } .c4 { color: #c9508f } .c5 { color: #8a8f2b }\n"
	"</style>\n";

static void write_sheet(const struct sheet *sheet, FILE *out)
{
	static const char tones[][8] = { "plain", "quiet", "strong", "good", "warning", "bad" };
	const struct column *columns = sheet->head->outputs.items;
	escape_between("<h2>", sheet->head->title, "</h2>\n", ESCAPE_HTML, out);
	fputs("<div><table>\n<tr>", out);
	for (size_t i = 0; i < sheet->shown_count; i++) {
		const struct column *column = &columns[sheet->shown[i]];
		escape_between(column->right ? "<th class=\"right\">" : "<th>",
			       column_title(column), "</th>", ESCAPE_HTML, out);
	}
	for (struct sheet_row row = { 0 }; sheet_next_row(sheet, &row);) {
		fputs("</tr>\n<tr>", out);
		for (size_t i = 0; i < sheet->shown_count; i++) {
			const struct cell *cell = &row.cells[sheet->shown[i]];
			const struct column *column = &columns[sheet->shown[i]];
			fprintf(out, "<td class=\"%s%s\">", tones[cell->tone],
				column->right	? " right"
				: column->wraps ? " wraps"
				: column->code	? " code"
						: "");
			if (cell->type == CELL_BAR)
				fprintf(out,
					"<div class=\"bar\"><div style=\"width: "
					"%.1f%%\"></div></div>",
					(double)cell->number);
			else
				cell_show(cell, ESCAPE_HTML, out);
			fputs("</td>", out);
		}
	}
	fputs("</tr>\n</table></div>\n", out);
}

static void write_sheets_and_pictures(const struct report *report, FILE *out)
{
	size_t flame = 0, plot = 0;
	struct sheet sheet = { 0 };
	for (bool more = true; more;) {
		more = sheet_next(&sheet, report, FOR_PEOPLE);
		size_t tables = more ? (size_t)(sheet.first - report->tables.items) : SIZE_MAX;
		for (; plot < report->plots.count &&
		       report->plots.items[plot]->tables_before <= tables;
		     plot++)
			if (report->plots.items[plot]->kind == PLOT_TIMELINE)
				render_plot(report->plots.items[plot], out);
		while (flame < report->flames.count &&
		       report->flames.items[flame]->tables_before <= tables)
			render_flame(report->flames.items[flame++], out);
		if (more)
			write_sheet(&sheet, out);
	}
}

/* A box for each conclusion. */
static void write_boxes(const struct report *report, FILE *out)
{
	VEC_EACH(paragraph, &report->paragraphs) {
		fputs(paragraph == report->paragraphs.items ? "<dl>"
		      : paragraph->leads		    ? "</dl>\n<dl>"
							    : "",
		      out);
		escape_between("<dt>", paragraph->label, "</dt>", ESCAPE_HTML, out);
		escape_between("<dd>", paragraph->text, "</dd>\n", ESCAPE_HTML, out);
	}
	fputs(report->paragraphs.count ? "</dl>\n" : "", out);
}

static void write_paragraphs(const struct report *report, FILE *out)
{
	VEC_EACH(paragraph, &report->paragraphs) {
		fputs("<p>", out);
		escape_between("<b>", *paragraph->label ? paragraph->label : NULL, ":</b> ",
			       ESCAPE_HTML, out);
		escape_between("", paragraph->text, "</p>\n", ESCAPE_HTML, out);
	}
}

static void write_notes(const struct report *report, bool warnings, FILE *out)
{
	VEC_EACH(note, &report->notes) {
		if (note->warning != warnings)
			continue;
		escape_between(warnings ? "<p><span class=\"warning\">Warning:</span> "
					: "<p>Note: ",
			       note->text, "", ESCAPE_HTML, out);
		escape_between("<br>Try: ", note->remedy, "", ESCAPE_HTML, out);
		fputs("</p>\n", out);
	}
}

void render_html(const struct report *report, FILE *out)
{
	fputs(head, out);
	escape_between("<title>", report->title ?: "perftally", "</title>\n", ESCAPE_HTML, out);
	escape_between("<h1>", report->title, "</h1>\n", ESCAPE_HTML, out);
	if (report->leads_with_paragraphs) {
		write_boxes(report, out);
		write_notes(report, true, out);
		write_sheets_and_pictures(report, out);
		write_notes(report, false, out);
	} else {
		write_sheets_and_pictures(report, out);
		write_paragraphs(report, out);
		write_notes(report, false, out);
		write_notes(report, true, out);
	}
	VEC_EACH(plot, &report->plots)
		if ((*plot)->kind != PLOT_TIMELINE)
			render_plot(*plot, out);
	if (report->flames.count)
		render_flame_assets(out);
	fputs("</html>\n", out);
}
