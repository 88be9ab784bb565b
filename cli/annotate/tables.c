/* One function's source and instructions, for people and for machines. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/annotate/annotate.h"

enum {
	CONTEXT_LINES = 2,
	WIDEST_SOURCE = 160,
	WIDEST_NAME = 100,
	DEEPEST_MARK = 6,
};

static const struct column source_columns[] = {
	{ "share", FOR_PEOPLE, .right = true },
	{ "with inlined", FOR_PEOPLE, .right = true },
	{ "line", FOR_PEOPLE, .right = true },
	{ "source", FOR_PEOPLE },
};

static const struct column code_columns[] = {
	{ "share", FOR_PEOPLE, .right = true },
	{ "address", FOR_PEOPLE, .right = true },
	{ "loop", FOR_PEOPLE },
	{ "instruction", FOR_PEOPLE },
	{ "line", FOR_PEOPLE },
	{ "inlined from", FOR_PEOPLE },
};

/* clang-format off */
#define SHARE_COLUMNS \
	{ "samples", FOR_MACHINES }, { "share", FOR_MACHINES }, { "low", FOR_MACHINES }, \
	{ "high", FOR_MACHINES }, { "status", FOR_MACHINES }
/* clang-format on */

static const struct column function_columns[] = {
	SHARE_COLUMNS,
	{ "name", FOR_MACHINES },
	{ "module", FOR_MACHINES },
	{ "start", FOR_MACHINES },
	{ "end", FOR_MACHINES },
	{ "undecoded", FOR_MACHINES },
	{ "lines", FOR_JSON },
	{ "instructions", FOR_JSON },
};

static const struct column line_columns[] = {
	SHARE_COLUMNS,
	{ "function", FOR_CSV },
	{ "file", FOR_MACHINES },
	{ "line", FOR_MACHINES },
	{ "inlined", FOR_MACHINES },
	{ "with_inlined", FOR_MACHINES },
	{ "source", FOR_MACHINES },
};

static const struct column instruction_columns[] = {
	SHARE_COLUMNS,
	{ "function", FOR_CSV },
	{ "address", FOR_MACHINES },
	{ "text", FOR_MACHINES },
	{ "target", FOR_MACHINES },
	{ "decoded", FOR_MACHINES },
	{ "file", FOR_MACHINES },
	{ "line", FOR_MACHINES },
	{ "inlined", FOR_MACHINES },
	{ "loop_depth", FOR_MACHINES },
};

static double percent(const struct annotation *annotation, struct weight weight)
{
	return 100 * (double)weight.period / (double)MAX(annotation->site->self.period, 1);
}

static enum tone heat(const struct annotation *annotation, struct weight weight)
{
	double share = percent(annotation, weight);
	return share >= 20 ? TONE_BAD : share >= 5 ? TONE_WARNING : TONE_PLAIN;
}

static struct cell share_cell(const struct annotation *annotation, struct weight weight)
{
	if (!weight.samples)
		return CELL_NONE;
	return cell_toned(
		cell_text(report_printf(annotation->report, "%.1f%%", percent(annotation, weight))),
		heat(annotation, weight));
}

static struct cell quiet(const char *text)
{
	return cell_toned(cell_text(text), TONE_QUIET);
}

static const char *shortened(struct report *report, const char *text, size_t most)
{
	return text ? report_keep(report, text_shorten(&report->arena, text, most)) : NULL;
}

static const char *line_text(const struct source_file *file, unsigned number)
{
	return number <= file->lines.count ? file->lines.items[number - 1] : NULL;
}

/* Its indentation becomes the cell's depth, which every format keeps. */
static struct cell source_cell(struct report *report, const char *text)
{
	size_t indent = 0;
	for (; text && (*text == ' ' || *text == '\t'); text++)
		indent += *text == '\t' ? 4 : 1;
	char *copy =
		text ? (char *)report_printf(report, "%s", shortened(report, text, WIDEST_SOURCE))
		     : NULL;
	for (char *tab = copy; tab && (tab = strchr(tab, '\t'));)
		*tab = ' ';
	struct cell cell = cell_text(copy);
	cell.depth = copy && *copy ? MIN(indent / 2, 20) : 0;
	return cell;
}

static void show_line(const struct annotation *annotation, struct table *table,
		      const struct listed_line *line)
{
	struct report *report = annotation->report;
	struct cell text = source_cell(report, line_text(line->file, line->number));
	if (!line->within.samples)
		text.tone = TONE_QUIET;
	report_row(report, table,
		   (struct cell[]){
			   share_cell(annotation, line->self),
			   line->within.samples > line->self.samples
				   ? share_cell(annotation, line->within)
				   : CELL_NONE,
			   quiet(report_printf(report, "%u", line->number)),
			   text,
		   });
}

static bool line_is_shown(const struct annotation *annotation, const struct listed_line *line)
{
	return annotation->request->unfolded || listing_is_hot(annotation->site, line->within);
}

static void show_heading(const struct annotation *annotation, struct table *table,
			 const struct listed_line *line, bool new_file)
{
	struct report *report = annotation->report;
	const char *text = new_file ? line->file->path : "...";
	if (line->inlined)
		text = report_printf(report, "%s  inlined from %s", text,
				     shortened(report, line->inlined, WIDEST_NAME));
	report_row(report, table,
		   (struct cell[]){ CELL_NONE, CELL_NONE, CELL_NONE,
				    cell_toned(cell_text(text), TONE_STRONG) });
}

/* Shows the lines from @first to @last of a file, taking their samples from @next on. */
static const struct listed_line *show_lines(const struct annotation *annotation,
					    struct table *table, const struct listed_line *next,
					    unsigned first, unsigned last, struct weight *shown)
{
	const struct listed_line *end = VEC_LAST(&annotation->listing.lines) + 1;
	const struct source_file *file = next->file;
	for (unsigned number = first; number && number <= last; number++) {
		while (next < end && next->file == file && next->number < number)
			next++;
		bool sampled = next < end && next->file == file && next->number == number;
		if (sampled)
			weight_add(shown, next->self);
		if (sampled || line_text(file, number))
			show_line(annotation, table,
				  sampled ? next++ : &(struct listed_line){ file, number });
	}
	return next;
}

static void show_rest(const struct annotation *annotation, struct table *table,
		      struct weight weight, const char *what)
{
	if (weight.samples)
		report_row(annotation->report, table,
			   (struct cell[]){ share_cell(annotation, weight), CELL_NONE, CELL_NONE,
					    quiet(what) });
}

static void show_source(const struct annotation *annotation, const char *title)
{
	const struct listing *listing = &annotation->listing;
	struct table *table = report_table(
		annotation->report,
		(struct table){ "source", title, COLUMNS(source_columns), FOR_PEOPLE });
	struct weight shown = listing->lineless;
	const struct listed_line *next = listing->lines.items, *before = NULL;
	unsigned last = 0;
	VEC_EACH(line, &listing->lines) {
		if (!line_is_shown(annotation, line))
			continue;
		bool new_file = !before || before->file != line->file;
		unsigned first = line->number - MIN(line->number - 1, CONTEXT_LINES);
		bool unbroken = annotation->request->unfolded && line_text(line->file, first) &&
				before && !before->inlined && !line->inlined;
		if (!new_file && (first <= last + 2 || unbroken))
			first = last + 1;
		else if (new_file || line->file->lines.count ||
			 !text_equal(line->inlined, before->inlined))
			show_heading(annotation, table, line, new_file);
		while (next < line && next->file != line->file)
			next++;
		last = line->number + CONTEXT_LINES;
		if (next <= VEC_LAST(&listing->lines) && next->file == line->file)
			next = show_lines(annotation, table, next, first, last, &shown);
		before = line;
	}
	struct weight all = annotation->site->self;
	show_rest(annotation, table,
		  (struct weight){ all.samples - shown.samples, all.period - shown.period },
		  "(other lines)");
	show_rest(annotation, table, listing->lineless, "(code without a line)");
}

static const char *loop_marks(struct report *report, const struct listed_instruction *at)
{
	static const char bars[] = "||||||";
	int depth = MIN(at->loop_depth, DEEPEST_MARK);
	return report_printf(report, "%.*s%s", depth - at->starts_loop, bars,
			     at->starts_loop ? ">" : "");
}

static void show_instruction(const struct annotation *annotation, struct table *table,
			     const struct listed_instruction *at, bool after_fold)
{
	struct report *report = annotation->report;
	const char *text = at->target ? report_printf(report, "%s <%s>", at->text,
						      shortened(report, at->target, WIDEST_NAME))
				      : at->text;
	bool moved = after_fold || at->file != at[-1].file || at->line != at[-1].line;
	report_row(report, table,
		   (struct cell[]){
			   share_cell(annotation, at->self),
			   quiet(report_printf(report, "%" PRIx64, at->address)),
			   quiet(loop_marks(report, at)),
			   cell_text(text),
			   !moved			     ? CELL_NONE
			   : at->file			     ? quiet(report_printf(report, "%s:%u",
										   basename(at->file->name), at->line))
			   : annotation->listing.lines.count ? CELL_NO_VALUE
							     : CELL_NONE,
			   quiet(moved ? shortened(report, at->inlined, WIDEST_NAME) : NULL),
		   });
}

static void show_code(const struct annotation *annotation, const char *title)
{
	struct report *report = annotation->report;
	const struct listing *listing = &annotation->listing;
	struct table *table = report_table(
		report, (struct table){ "code", title, COLUMNS(code_columns), FOR_PEOPLE });
	struct weight folded = { 0 };
	size_t count = 0;
	VEC_EACH(at, &listing->instructions) {
		if (at->shown) {
			show_instruction(annotation, table, at,
					 at == listing->instructions.items || !at[-1].shown);
			continue;
		}
		weight_add(&folded, at->self);
		count++;
		if (at != VEC_LAST(&listing->instructions) && !at[1].shown)
			continue;
		const char *text =
			report_printf(report, "... %zu instruction%s", count, plural(count));
		report_row(report, table,
			   (struct cell[]){ share_cell(annotation, folded), CELL_NONE, CELL_NONE,
					    quiet(text), CELL_NONE, CELL_NONE });
		folded = (struct weight){ 0 };
		count = 0;
	}
}

void annotation_show(const struct annotation *annotation)
{
	const struct site *site = annotation->site;
	const char *title =
		report_printf(annotation->report, "%s, in %s: %" PRIu64 " sample%s, %.2f%% of all",
			      annotation->name, module_name(site->module), site->self.samples,
			      plural(site->self.samples), (double)annotation->share.value);
	bool has_source = annotation->listing.lines.count && !annotation->request->no_source;
	if (has_source)
		show_source(annotation, title);
	if (!annotation->request->no_disassembly)
		show_code(annotation, has_source ? NULL : title);
}

void annotation_tables(struct report *report, struct table **functions, struct table **lines,
		       struct table **instructions)
{
	*functions =
		report_table(report, (struct table){ "functions", NULL, COLUMNS(function_columns),
						     FOR_MACHINES });
	*lines = report_table(report,
			      (struct table){ "lines", NULL, COLUMNS(line_columns), FOR_CSV });
	*instructions =
		report_table(report, (struct table){ "instructions", NULL,
						     COLUMNS(instruction_columns), FOR_CSV });
}

static void fill_share(struct cell *cells, uint64_t samples, const struct reading *share)
{
	cells[0] = cell_number(samples, 0);
	cells_of_share(cells + 1, share);
	cells[4] = cell_text(tally_status_name(share->status));
}

/* Adds a row to its function's own table and to that of all, with its share of the function. */
static void export_row(const struct annotation *annotation, struct table *own, struct table *all,
		       struct weight weight, struct cell *cells)
{
	struct reading share = whole_share(&annotation->whole, weight.period);
	fill_share(cells, weight.samples, &share);
	cells[5] = cell_text(annotation->name);
	report_row(annotation->report, own, cells);
	report_row(annotation->report, all, cells);
}

static struct table *export_lines(const struct annotation *annotation, struct table *all)
{
	struct table *own = report_inner_table(
		annotation->report,
		(struct table){ "lines", NULL, COLUMNS(line_columns), FOR_JSON });
	VEC_EACH(line, &annotation->listing.lines)
		export_row(annotation, own, all, line->self,
			   (struct cell[]){
				   [6] = cell_text(line->file->name),
				   cell_number(line->number, 0),
				   cell_text_or_null(line->inlined),
				   cell_number(percent(annotation, line->within), 2),
				   cell_text_or_null(line_text(line->file, line->number)),
			   });
	return own;
}

static struct table *export_instructions(const struct annotation *annotation, struct table *all)
{
	struct report *report = annotation->report;
	struct table *own = report_inner_table(
		report,
		(struct table){ "instructions", NULL, COLUMNS(instruction_columns), FOR_JSON });
	VEC_EACH(at, &annotation->listing.instructions)
		if (at->text)
			export_row(annotation, own, all, at->self,
				   (struct cell[]){
					   [6] = cell_address(report, at->address),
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

void annotation_export(const struct annotation *annotation, struct table *functions,
		       struct table *lines, struct table *instructions)
{
	struct report *report = annotation->report;
	const struct site *site = annotation->site;
	struct cell cells[] = {
		[5] = cell_text(annotation->name),
		cell_text(module_path(site->module)),
		cell_address(report, site->symbol->start),
		cell_address(report, site->symbol->end),
		cell_number(annotation->listing.undecoded, 0),
		cell_rows(export_lines(annotation, lines)),
		cell_rows(export_instructions(annotation, instructions)),
	};
	fill_share(cells, site->self.samples, &annotation->share);
	report_row(report, functions, cells);
}
