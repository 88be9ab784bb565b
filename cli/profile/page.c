/* The parts of a profile that only its HTML page shows. */
#include <sys/param.h>

#include "base/text.h"
#include "cli/profile/figures.h"
#include "cli/profile/tables.h"
#include "report/plot.h"
#include "tools/profile/rules.h"

enum {
	FUNCTIONS_SHOWN = 15,
	LOOPS_SHOWN = 8,
	LISTINGS_SHOWN = 3,
	LINES_AROUND = 3, /* one that has samples */
	LINES_SHOWN = 120,
	TEXT_SHOWN = 160, /* bytes */
};

#define LEAST_SHARE 0.5 /* percent */

/* A share to a tenth of a percent, with a margin after it or without. */
#define SHARE .right = true, .show = show_amount
#define SHARE_AND_MARGIN .part = PART_SEVERAL, .parts = share_and_margin
static const struct column share_and_margin[] = {
	{ NULL, FOR_PEOPLE, SHARE },
	{ "95%", FOR_PEOPLE, .right = true, .part = PART_MARGIN, .show = show_margin },
	{ 0 },
};

static void add_tree(struct report *report, const struct saved_profile *saved)
{
	static const struct column columns[] = {
		{ "node", FOR_PEOPLE }, { "share", FOR_PEOPLE, SHARE_AND_MARGIN },
		{ "", FOR_PEOPLE },	{ "status", FOR_PEOPLE },
		{ "core", FOR_PEOPLE },
	};
	struct table *table = report_table(
		report, (struct table){ "nodes", "Top-down tree", COLUMNS(columns), FOR_PEOPLE });
	bool hybrid = saved->nodes.count &&
		      !text_equal(saved->nodes.items[0].pmu, VEC_LAST(&saved->nodes)->pmu);
	VEC_EACH(node, &saved->nodes) {
		struct cell name = cell_toned(cell_text(node->name),
					      node->critical ? TONE_STRONG : TONE_PLAIN);
		name.depth = (uint8_t)(node->level - 1);
		report_row(report, table,
			   (struct cell[]){ name, cell_of_reading(report, &node->share, "%"),
					    cell_toned(cell_bar(value_or_zero(node->share)),
						       node->critical ? TONE_BAD : TONE_QUIET),
					    cell_of_status(node->share.status),
					    cell_text(hybrid ? node->pmu : NULL) });
	}
}

/* Of a metric; or of an event, a second. What never happened gets no plot. */
static struct tally_error *add_plot(struct report *report, const struct saved_profile *saved,
				    const char *name, const char *title, const char *unit)
{
	double *values, *times, most = 0, before = 0;
	size_t count = 0;
	TRY_ALLOC(ARENA_NEW(&report->arena, values, saved->timeline.count + 1) &&
		  ARENA_NEW(&report->arena, times, saved->timeline.count + 1));
	bool is_rate = text_equal(unit, "/s");
	enum tally_status worst = TALLY_EXACT;
	VEC_EACH(moment, &saved->timeline) {
		struct reading reading =
			figure_named(is_rate ? &moment->counts : &moment->metrics, name);
		double length = moment->seconds - before;
		before = moment->seconds;
		if (!reading_has_value(&reading) || length < 1e-6)
			continue;
		times[count] = moment->seconds;
		values[count] = value_or_zero(reading) / (is_rate ? length : 1);
		most = MAX(most, values[count]);
		worst = MAX(worst, reading.status);
		count++;
	}
	if (count < 2 || most < 1e-6)
		return NULL;
	struct plot *plot = report_plot(report, PLOT_TIMELINE, title, unit);
	report_series(report, plot,
		      (struct plot_series){
			      report_printf(report, "%s (%s)", name, tally_status_name(worst)),
			      .values = values, .times = times, .count = count });
	return NULL;
}

static struct tally_error *add_flame(struct report *report, const struct saved_samples *sampling,
				     const char *title)
{
	if (!sampling->functions.count)
		return NULL;
	return stacks_draw(&sampling->stacks, report,
			   report_printf(report, "%s: %.0f samples of %s", title, sampling->samples,
					 sampling->event),
			   tally_status_name(sampling->functions.items[0].self.status));
}

static void add_functions(struct report *report, const hot_spot_vec *functions)
{
	static const struct column columns[] = {
		{ "self", FOR_PEOPLE, SHARE_AND_MARGIN },
		{ "total", FOR_PEOPLE, SHARE },
		{ "function", FOR_PEOPLE, .most = TEXT_SHOWN },
		{ "module", FOR_PEOPLE },
	};
	struct table *table = report_table(report, (struct table){ "functions", "Hottest functions",
								   COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0; i < MIN(functions->count, FUNCTIONS_SHOWN); i++) {
		const struct hot_spot *function = &functions->items[i];
		if (value_or_zero(function->self) >= LEAST_SHARE)
			report_row(report, table,
				   (struct cell[]){ cell_of_reading(report, &function->self, "%"),
						    cell_of_reading(report, &function->total, "%"),
						    cell_text(function->spot.function),
						    cell_text(function->spot.module) });
	}
}

static void add_loops(struct report *report, const hot_spot_vec *loops)
{
	static const struct column columns[] = {
		{ "self", FOR_PEOPLE, SHARE },
		{ "loop", FOR_PEOPLE, .wraps = true },
		{ "verdict", FOR_PEOPLE, .wraps = true },
	};
	struct table *table = report_table(
		report, (struct table){ "loops", "Hottest loops", COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0; i < MIN(loops->count, LOOPS_SHOWN); i++) {
		const struct hot_spot *loop = &loops->items[i];
		if (value_or_zero(loop->self) >= LEAST_SHARE)
			report_row(report, table,
				   (struct cell[]){ cell_of_reading(report, &loop->self, "%"),
						    cell_printf(report,
								"%s: %.0f instructions from %s",
								spot_text(report, &loop->spot),
								loop->instructions, loop->address),
						    cell_text(loop_advice(loop->limit)) });
	}
}

static struct cell code_cell(struct report *report, const char *text)
{
	const char *spaced = "";
	for (text = report_shorten(report, text ?: "", TEXT_SHOWN); *text;) {
		int length = (int)strcspn(text, "\t");
		spaced = report_printf(report, "%s%.*s%s", spaced, length, text,
				       text[length] ? "    " : "");
		text += length + (text[length] == '\t');
	}
	return cell_text(spaced);
}

static bool is_near_samples(const struct source_line *lines, size_t count, size_t at)
{
	for (size_t i = at - MIN(at, LINES_AROUND); i <= at + LINES_AROUND && i < count; i++)
		if (value_or_zero(lines[i].share) >= LEAST_SHARE)
			return true;
	return false;
}

/* The source, or the instructions where that is not at hand. */
static void add_listing(struct report *report, const struct annotated *function)
{
	static const struct column columns[] = {
		{ "share", FOR_PEOPLE, .right = true },
		{ "line", FOR_PEOPLE, .right = true },
		{ "code", FOR_PEOPLE, .code = true },
	};
	bool has_source = false;
	VEC_EACH(line, &function->lines)
		has_source |= line->text != NULL;
	const struct source_line *lines =
		has_source ? function->lines.items : function->instructions.items;
	size_t count = has_source ? function->lines.count : function->instructions.count;
	const char *title =
		report_printf(report, "%s: %.1f%% of the samples",
			      spot_text(report, &function->spot), (double)function->share.value);
	struct table *table = report_table(
		report, (struct table){ "listing", title, COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0, shown = 0, next = 0; i < count && shown < LINES_SHOWN; i++) {
		if (!is_near_samples(lines, count, i))
			continue;
		double share = value_or_zero(lines[i].share);
		enum tone tone = share >= 20 ? TONE_BAD : share >= 5 ? TONE_WARNING : TONE_PLAIN;
		bool new_file = !shown || i != next ||
				!text_equal(lines[i].spot.file, lines[i - 1].spot.file);
		if (shown && i != next)
			report_row(report, table,
				   (struct cell[]){ CELL_NONE, CELL_NONE, cell_text("...") });
		const struct spot *spot = &lines[i].spot;
		struct cell place = new_file || !spot->line
					    ? cell_text(spot_line_text(report, spot))
					    : cell_printf(report, "%u", spot->line);
		report_row(report, table,
			   (struct cell[]){
				   cell_toned(share ? cell_percent(share, 1) : CELL_NONE, tone),
				   cell_toned(place, TONE_QUIET),
				   cell_toned(code_cell(report, lines[i].text), tone) });
		next = i + 1;
		shown++;
	}
}

static void add_setup(struct report *report, const struct saved_profile *saved)
{
	static const struct column columns[] = {
		{ "check", FOR_PEOPLE },
		{ "status", FOR_PEOPLE },
		{ "finding", FOR_PEOPLE, .wraps = true },
	};
	struct table *table =
		report_table(report, (struct table){ "setup", "What limits measuring here",
						     COLUMNS(columns), FOR_PEOPLE });
	VEC_EACH(check, &saved->checks)
		if (!text_equal(check->status, "ok"))
			report_row(report, table,
				   (struct cell[]){ cell_text(check->name),
						    cell_text(check->status),
						    cell_text(check->finding) });
}

struct tally_error *profile_add_page(const struct saved_profile *saved, struct report *report)
{
	add_tree(report, saved);
	TRY(add_plot(report, saved, "cpus-used", "CPUs in use, over time", "CPUs"));
	TRY(add_plot(report, saved, "ipc", "Instructions a cycle, over time", ""));
	TRY(add_plot(report, saved, "page-faults", "Page faults, over time", "/s"));
	TRY(add_plot(report, saved, "context-switches", "Context switches, over time", "/s"));
	add_functions(report, &saved->time.functions);
	TRY(add_flame(report, &saved->time, "Where the time goes"));
	TRY(stacks_draw(&saved->waits.stalls.stacks, report,
			"What it waits for, while nothing runs",
			tally_status_name(TALLY_ESTIMATED)));
	TRY(add_flame(report, &saved->cause, "Where the bottleneck is"));
	TRY(add_flame(report, &saved->faults, "Where pages are first touched"));
	TRY(add_flame(report, &saved->switches, "Where threads leave the CPU"));
	add_loops(report, &saved->loops);
	for (size_t i = 0; i < MIN(saved->annotated.count, LISTINGS_SHOWN); i++)
		add_listing(report, &saved->annotated.items[i]);
	add_setup(report, saved);
	return NULL;
}
