/* The parts of a profile that only its HTML page shows. */
#include <sys/param.h>

#include "base/text.h"
#include "cli/profile/report_view.h"
#include "report/plot.h"
#include "tools/profile/budget.h"

enum {
	FUNCTIONS_SHOWN = 15,
	LOOPS_SHOWN = 8,
	LISTINGS_SHOWN = 3,
	LINES_AROUND = 3, /* one that has samples */
	LINES_SHOWN = 120,
	TEXT_SHOWN = 160, /* bytes */
};

#define LEAST_SHARE 0.5 /* percent */

static struct cell share_bar(const struct reading *share, enum tone tone)
{
	return cell_toned(cell_bar(value_or_zero(*share)), tone);
}

static void add_tree(struct report *report, const struct saved_profile *saved)
{
	static const struct column columns[] = {
		{ "node", FOR_PEOPLE },
		{ "share", FOR_PEOPLE, .right = true },
		{ "95%", FOR_PEOPLE, .right = true },
		{ "", FOR_PEOPLE },
		{ "status", FOR_PEOPLE },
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
			   (struct cell[]){
				   name, cell_amount(report, &node->share, "%"),
				   cell_margin(report, &node->share, "%"),
				   share_bar(&node->share, node->critical ? TONE_BAD : TONE_QUIET),
				   cell_status(&node->share),
				   cell_text(hybrid ? node->pmu : NULL) });
	}
}

/* Of a metric; or of an event, a second. What never happened gets no plot. */
static struct tally_error *add_plot(struct report *report, const struct saved_profile *saved,
				    const char *name, const char *title, const char *unit)
{
	double *values, *times, most = 0;
	size_t count = 0;
	TRY_ALLOC(ARENA_NEW(&report->arena, values, saved->timeline.count + 1) &&
		  ARENA_NEW(&report->arena, times, saved->timeline.count + 1));
	double before = 0;
	enum tally_status worst = TALLY_EXACT;
	VEC_EACH(moment, &saved->timeline) {
		bool is_rate = text_equal(unit, "/s");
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

static struct tally_error *add_flame(struct report *report, const struct sampling *sampling,
				     const char *title)
{
	if (!sampling->functions.count)
		return NULL;
	return stacks_draw(&sampling->stacks, report,
			   report_printf(report, "%s: %.0f samples of %s", title, sampling->samples,
					 sampling->event),
			   tally_status_name(sampling->functions.items[0].self.status));
}

static struct cell short_text(struct report *report, const char *text)
{
	return cell_text(text ? report_keep(report, text_shorten(&report->arena, text, TEXT_SHOWN))
			      : NULL);
}

static void add_functions(struct report *report, const hot_spot_vec *functions)
{
	static const struct column columns[] = {
		{ "self", FOR_PEOPLE, .right = true },
		{ "95%", FOR_PEOPLE, .right = true },
		{ "total", FOR_PEOPLE, .right = true },
		{ "function", FOR_PEOPLE },
		{ "module", FOR_PEOPLE },
	};
	struct table *table = report_table(report, (struct table){ "functions", "Hottest functions",
								   COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0; i < MIN(functions->count, FUNCTIONS_SHOWN); i++) {
		const struct hot_spot *function = &functions->items[i];
		if (value_or_zero(function->self) >= LEAST_SHARE)
			report_row(report, table,
				   (struct cell[]){ cell_amount(report, &function->self, "%"),
						    cell_margin(report, &function->self, "%"),
						    cell_amount(report, &function->total, "%"),
						    short_text(report, function->spot.function),
						    cell_text(function->spot.module) });
	}
}

static void add_loops(struct report *report, const hot_spot_vec *loops)
{
	static const struct column columns[] = {
		{ "self", FOR_PEOPLE, .right = true },
		{ "loop", FOR_PEOPLE, .wraps = true },
		{ "verdict", FOR_PEOPLE, .wraps = true },
	};
	struct table *table = report_table(
		report, (struct table){ "loops", "Hottest loops", COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0; i < MIN(loops->count, LOOPS_SHOWN); i++) {
		const struct hot_spot *loop = &loops->items[i];
		if (value_or_zero(loop->self) >= LEAST_SHARE)
			report_row(report, table,
				   (struct cell[]){ cell_amount(report, &loop->self, "%"),
						    cell_text(report_printf(
							    report, "%s: %.0f instructions from %s",
							    spot_text(report, &loop->spot),
							    loop->instructions, loop->address)),
						    cell_text(findings_loop_advice(loop->limit)) });
	}
}

static struct cell code_cell(struct report *report, const char *text)
{
	const char *spaced = "";
	for (text = short_text(report, text).text ?: ""; *text;) {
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
		report_printf(report, "%s: %s of the samples", spot_text(report, &function->spot),
			      amount_text(report, &function->share, "%"));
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
		report_row(
			report, table,
			(struct cell[]){
				cell_toned(share ? cell_amount(report, &lines[i].share, "%")
						 : CELL_NONE,
					   tone),
				cell_toned(
					cell_text(new_file || !lines[i].spot.line
							  ? spot_line_text(report, &lines[i].spot)
							  : report_printf(report, "%u",
									  lines[i].spot.line)),
					TONE_QUIET),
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

struct tally_error *profile_page_add(struct report *report, const struct saved_profile *saved)
{
	add_tree(report, saved);
	TRY(add_plot(report, saved, "cpus-used", "CPUs in use, over time", "CPUs"));
	TRY(add_plot(report, saved, "ipc", "Instructions a cycle, over time", ""));
	TRY(add_plot(report, saved, "page-faults", "Page faults, over time", "/s"));
	TRY(add_plot(report, saved, "context-switches", "Context switches, over time", "/s"));
	add_functions(report, &saved->time.functions);
	TRY(add_flame(report, &saved->time, "Where the time goes"));
	TRY(add_flame(report, &saved->cause, "Where the bottleneck is"));
	TRY(add_flame(report, &saved->faults, "Where pages are first touched"));
	TRY(add_flame(report, &saved->switches, "Where threads leave the CPU"));
	add_loops(report, &saved->loops);
	for (size_t i = 0; i < MIN(saved->annotated.count, LISTINGS_SHOWN); i++)
		add_listing(report, &saved->annotated.items[i]);
	add_setup(report, saved);
	return NULL;
}
