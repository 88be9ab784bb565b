#include "tools/report/annotation.h"

#include <sys/param.h>

#include "report/readings.h"
#include "tools/report/recorded.h"

static const struct column function_columns[] = {
	{ "samples", FOR_MACHINES },   { "share", FOR_MACHINES, SHARE_PARTS },
	{ "name", FOR_MACHINES },      { "module", FOR_MACHINES },
	{ "start", FOR_MACHINES },     { "end", FOR_MACHINES },
	{ "undecoded", FOR_MACHINES }, { "lines", FOR_JSON },
	{ "instructions", FOR_JSON },
};

static const struct column line_columns[] = {
	{ "samples", FOR_MACHINES },	  { "share", FOR_MACHINES, SHARE_PARTS },
	{ "function", FOR_CSV },	  { "file", FOR_MACHINES },
	{ "line", FOR_MACHINES },	  { "inlined", FOR_MACHINES },
	{ "with_inlined", FOR_MACHINES }, { "source", FOR_MACHINES },
};

static const struct column instruction_columns[] = {
	{ "samples", FOR_MACHINES },	{ "share", FOR_MACHINES, SHARE_PARTS },
	{ "function", FOR_CSV },	{ "address", FOR_MACHINES },
	{ "text", FOR_MACHINES },	{ "target", FOR_MACHINES },
	{ "decoded", FOR_MACHINES },	{ "file", FOR_MACHINES },
	{ "line", FOR_MACHINES },	{ "inlined", FOR_MACHINES },
	{ "loop_depth", FOR_MACHINES },
};

double annotation_percent(const struct annotation *annotation, struct weight weight)
{
	return 100 * (double)weight.period / (double)MAX(annotation->site->self.period, 1);
}

/* JSON has a function's lines and instructions within its row, and CSV those of all in a table. */
struct exporter {
	struct report *report;
	const struct annotation *annotation;
	struct table *lines, *instructions;
};

/* Adds a row to its function's own table and to that of all, with its share of the function. */
static void export_row(const struct exporter *exporter, struct table *own, struct table *all,
		       struct weight weight, struct cell *cells)
{
	cells[0] = cell_number(weight.samples, 0);
	cells[1] = cell_of_part(exporter->report, &exporter->annotation->whole, weight.period);
	cells[2] = cell_text(exporter->annotation->name);
	report_row(exporter->report, own, cells);
	report_row(exporter->report, all, cells);
}

static struct table *export_lines(const struct exporter *exporter)
{
	const struct annotation *annotation = exporter->annotation;
	struct table *own = report_inner_table(
		exporter->report, (struct table){ "lines", NULL, COLUMNS(line_columns), FOR_JSON });
	VEC_EACH(line, &annotation->listing.lines)
		export_row(exporter, own, exporter->lines, line->self,
			   (struct cell[]){
				   [3] = cell_text(line->file->name),
				   cell_number(line->number, 0),
				   cell_text_or_null(line->inlined),
				   cell_number(annotation_percent(annotation, line->within), 2),
				   cell_text_or_null(source_line(line->file, line->number)),
			   });
	return own;
}

static struct table *export_instructions(const struct exporter *exporter)
{
	struct report *report = exporter->report;
	struct table *own = report_inner_table(
		report, (struct table){ "instructions", COLUMNS(instruction_columns), FOR_JSON });
	VEC_EACH(at, &exporter->annotation->listing.instructions)
		if (at->text)
			export_row(exporter, own, exporter->instructions, at->self,
				   (struct cell[]){
					   [3] = cell_address(report, at->address),
					   cell_text(at->text),
					   cell_text_or_null(at->target),
					   cell_boolean(!at->undecoded),
					   cell_text_or_null(at->file ? at->file->name : NULL),
					   at->file ? cell_number(at->line, 0) : CELL_NO_VALUE,
					   cell_text_or_null(at->inlined),
					   cell_number(at->loop_depth, 0),
				   });
	return own;
}

void annotations_export(struct report *report, const struct annotation *annotations, size_t count)
{
	struct exporter exporter = { report };
	struct table *functions = report_table(
		report, (struct table){ "functions", COLUMNS(function_columns), FOR_MACHINES });
	exporter.lines =
		report_table(report, (struct table){ "lines", COLUMNS(line_columns), FOR_CSV });
	exporter.instructions = report_table(
		report, (struct table){ "instructions", COLUMNS(instruction_columns), FOR_CSV });
	for (size_t i = 0; i < count; i++) {
		const struct annotation *annotation = exporter.annotation = &annotations[i];
		const struct site *site = annotation->site;
		struct cell cells[] = {
			cell_number(site->self.samples, 0),
			cell_of_share(report, &annotation->share),
			cell_text(annotation->name),
			cell_text(module_path(site->module)),
			cell_address(report, site->symbol->start),
			cell_address(report, site->symbol->end),
			cell_number(annotation->listing.undecoded, 0),
			cell_rows(export_lines(&exporter)),
			cell_rows(export_instructions(&exporter)),
		};
		report_row(report, functions, cells);
	}
}
