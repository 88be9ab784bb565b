#include "cli/annotate/tables.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"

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
	{ "inlined from", FOR_PEOPLE, .most = WIDEST_NAME },
};

static struct cell share_cell(const struct annotation_view *view, struct weight weight)
{
	double share = annotation_percent(view->function, weight);
	enum tone heat = share >= 20 ? TONE_BAD : share >= 5 ? TONE_WARNING : TONE_PLAIN;
	return weight.samples ? cell_toned(cell_percent(share, 1), heat) : CELL_NONE;
}

static struct cell quiet(const char *text)
{
	return cell_toned(cell_text(text), TONE_QUIET);
}

/* Its indentation becomes the cell's depth, which every format keeps. */
static struct cell source_cell(struct report *report, const char *text)
{
	size_t indent = 0;
	for (; text && (*text == ' ' || *text == '\t'); text++)
		indent += *text == '\t' ? 4 : 1;
	char *copy = text ? (char *)report_printf(report, "%s",
						  report_shorten(report, text, WIDEST_SOURCE))
			  : NULL;
	for (char *tab = copy; tab && (tab = strchr(tab, '\t'));)
		*tab = ' ';
	struct cell cell = cell_text(copy);
	cell.depth = copy && *copy ? MIN(indent / 2, 20) : 0;
	return cell;
}

static void show_line(const struct annotation_view *view, struct table *table,
		      const struct listed_line *line)
{
	struct report *report = view->report;
	struct cell text = source_cell(report, source_line(line->file, line->number));
	if (!line->within.samples)
		text.tone = TONE_QUIET;
	report_row(report, table,
		   (struct cell[]){
			   share_cell(view, line->self),
			   line->within.samples > line->self.samples
				   ? share_cell(view, line->within)
				   : CELL_NONE,
			   cell_toned(cell_id(line->number), TONE_QUIET),
			   text,
		   });
}

static bool line_is_shown(const struct annotation_view *view, const struct listed_line *line)
{
	return view->unfolded || listing_is_hot(view->function->site, line->within);
}

static void show_heading(const struct annotation_view *view, struct table *table,
			 const struct listed_line *line, bool new_file)
{
	struct report *report = view->report;
	const char *text = new_file ? line->file->path : "...";
	if (line->inlined)
		text = report_printf(report, "%s  inlined from %s", text,
				     report_shorten(report, line->inlined, WIDEST_NAME));
	report_row(report, table,
		   (struct cell[]){ CELL_NONE, CELL_NONE, CELL_NONE,
				    cell_toned(cell_text(text), TONE_STRONG) });
}

/* Shows the lines from @first to @last of a file, taking their samples from @next on. */
static const struct listed_line *show_lines(const struct annotation_view *view, struct table *table,
					    const struct listed_line *next, unsigned first,
					    unsigned last, struct weight *shown)
{
	const struct listed_line *end = VEC_LAST(&view->function->listing.lines) + 1;
	const struct source_file *file = next->file;
	for (unsigned number = first; number && number <= last; number++) {
		while (next < end && next->file == file && next->number < number)
			next++;
		bool sampled = next < end && next->file == file && next->number == number;
		if (sampled)
			weight_add(shown, next->self);
		if (sampled || source_line(file, number))
			show_line(view, table,
				  sampled ? next++ : &(struct listed_line){ file, number });
	}
	return next;
}

static void show_rest(const struct annotation_view *view, struct table *table, struct weight weight,
		      const char *what)
{
	if (weight.samples)
		report_row(view->report, table,
			   (struct cell[]){ share_cell(view, weight), CELL_NONE, CELL_NONE,
					    quiet(what) });
}

static void show_source(const struct annotation_view *view, const char *title)
{
	const struct listing *listing = &view->function->listing;
	struct table *table =
		report_table(view->report, (struct table){ "source", title, COLUMNS(source_columns),
							   FOR_PEOPLE });
	struct weight shown = listing->lineless;
	const struct listed_line *next = listing->lines.items, *before = NULL;
	unsigned last = 0;
	VEC_EACH(line, &listing->lines) {
		if (!line_is_shown(view, line))
			continue;
		bool new_file = !before || before->file != line->file;
		unsigned first = line->number - MIN(line->number - 1, CONTEXT_LINES);
		bool unbroken = view->unfolded && source_line(line->file, first) && before &&
				!before->inlined && !line->inlined;
		if (!new_file && (first <= last + 2 || unbroken))
			first = last + 1;
		else if (new_file || line->file->lines.count ||
			 !text_equal(line->inlined, before->inlined))
			show_heading(view, table, line, new_file);
		while (next < line && next->file != line->file)
			next++;
		last = line->number + CONTEXT_LINES;
		if (next <= VEC_LAST(&listing->lines) && next->file == line->file)
			next = show_lines(view, table, next, first, last, &shown);
		before = line;
	}
	struct weight all = view->function->site->self;
	show_rest(view, table,
		  (struct weight){ all.samples - shown.samples, all.period - shown.period },
		  "(other lines)");
	show_rest(view, table, listing->lineless, "(code without a line)");
}

static const char *loop_marks(struct report *report, const struct listed_instruction *at)
{
	static const char bars[] = "||||||";
	int depth = MIN(at->loop_depth, DEEPEST_MARK);
	return report_printf(report, "%.*s%s", depth - at->starts_loop, bars,
			     at->starts_loop ? ">" : "");
}

static void show_instruction(const struct annotation_view *view, struct table *table,
			     const struct listed_instruction *at, bool after_fold)
{
	struct report *report = view->report;
	const char *text = at->target
				   ? report_printf(report, "%s <%s>", at->text,
						   report_shorten(report, at->target, WIDEST_NAME))
				   : at->text;
	bool moved = after_fold || at->file != at[-1].file || at->line != at[-1].line;
	report_row(report, table,
		   (struct cell[]){
			   share_cell(view, at->self),
			   quiet(report_printf(report, "%" PRIx64, at->address)),
			   quiet(loop_marks(report, at)),
			   cell_text(text),
			   !moved     ? CELL_NONE
			   : at->file ? quiet(report_printf(report, "%s:%u",
							    basename(at->file->name), at->line))
			   : view->function->listing.lines.count ? CELL_NO_VALUE
								 : CELL_NONE,
			   quiet(moved ? at->inlined : NULL),
		   });
}

static void show_code(const struct annotation_view *view, const char *title)
{
	struct report *report = view->report;
	const struct listing *listing = &view->function->listing;
	struct table *table = report_table(
		report, (struct table){ "code", title, COLUMNS(code_columns), FOR_PEOPLE });
	struct weight folded = { 0 };
	size_t count = 0;
	VEC_EACH(at, &listing->instructions) {
		if (at->shown) {
			show_instruction(view, table, at,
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
			   (struct cell[]){ share_cell(view, folded), CELL_NONE, CELL_NONE,
					    quiet(text), CELL_NONE, CELL_NONE });
		folded = (struct weight){ 0 };
		count = 0;
	}
}

void annotation_show(const struct annotation_view *view)
{
	const struct site *site = view->function->site;
	const char *title =
		report_printf(view->report, "%s, in %s: %" PRIu64 " sample%s, %.2f%% of all",
			      view->function->name, module_name(site->module), site->self.samples,
			      plural(site->self.samples), (double)view->function->share.value);
	bool has_source = view->function->listing.lines.count && !view->no_source;
	if (has_source)
		show_source(view, title);
	if (!view->no_disassembly)
		show_code(view, has_source ? NULL : title);
}
