#include "cli/bench/report.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/common/progress.h"
#include "tools/bench/saved.h"

enum {
	NAME_SHOWN_MAX = 60,
};

enum tone bench_tone(const struct comparison *comparison)
{
	static const enum tone by_verdict[] = { TONE_WARNING, TONE_PLAIN, TONE_GOOD, TONE_BAD };
	if (comparison->measure->direction == DIRECTION_UNKNOWN &&
	    comparison->verdict >= VERDICT_BETTER)
		return TONE_STRONG;
	return by_verdict[comparison->verdict];
}

struct unit_scale bench_scale(const struct bench_view *view, const struct measure *metric,
			      double typical)
{
	if (metric->kind == METRIC_TIME && view->time_unit)
		return scale_called(view->time_unit, typical);
	/* A file's size is wanted to the byte. */
	if (metric->kind == METRIC_TIME || text_equal(metric->name, "peak-memory"))
		return scale_for(metric->unit, typical, SCALING_USUAL);
	return (struct unit_scale){ metric->unit, 1, decimals_for(typical) };
}

static struct cell amount(double value, struct unit_scale scale, double largest)
{
	bool whole = scale.size == 1 && (largest >= 1000 || value == (double)(int)value);
	unsigned decimals = largest / scale.size < 100 ? 3 : 1;
	/* A formula's values can be tiny. */
	if (scale.size == 1)
		decimals = MAX(decimals, scale.decimals);
	return cell_number(value / scale.size, whole ? 0 : decimals);
}

static const char *short_name(struct report *report, const struct trials *trials, size_t contender)
{
	return report_shorten(report, trials->contenders.items[contender].name, NAME_SHOWN_MAX);
}

static struct cell status_cell(const struct bench_view *view, const struct measure *metric)
{
	return cell_of_status(view->result->cut_short ? MAX(metric->status, TALLY_PARTIAL)
						      : metric->status);
}

/* One of the figures of @comparison, in percent or in points. */
static const char *change_text(struct report *report, const struct comparison *comparison,
			       double change)
{
	if (isnan(change))
		return "-";
	if (comparison->measure->in_points)
		return report_printf(report, "%+.1f", fabs(change) < 0.05 ? 0 : change);
	if (isinf(change))
		return change > 0 ? "+inf" : "-inf";
	double reach = MAX(fabs(comparison->low), fabs(comparison->high));
	int decimals = reach < 10 ? 2 + (reach && reach < 0.5) : 1;
	return change > 1e5 ? ">+100000%" : report_printf(report, "%+.*f%%", decimals, change);
}

static double seconds_needed(const struct trials *trials, const struct comparison *comparison)
{
	return comparison->rounds_needed * trials->seconds / (double)trials->rounds.count;
}

static const char *remark(const struct bench_view *view, const struct comparison *comparison)
{
	static const char *const outcomes[] = { NULL, "passes", "leaves open", "fails" };
	const struct measure *metric = comparison->measure;
	struct report *report = view->report;
	const char *text = "", *points = metric->margin == 1 ? " point" : " points";
	if (comparison->gate)
		text = report_printf(report, "%s the %g%s gate", outcomes[comparison->gate],
				     metric->gate, metric->in_points ? "-point" : "%");
	else if (comparison->verdict == VERDICT_EQUIVALENT)
		text = report_printf(report, "within %g%s", metric->margin,
				     metric->in_points ? points : "%");
	if (!comparison->rounds_needed)
		return text;
	return report_printf(report, "%s%sneeds about %s", text, *text ? "; " : "",
			     duration_text(seconds_needed(view->trials, comparison)).text);
}

static const char *headline(const struct bench_view *view, const struct comparison *comparison)
{
	const struct trials *references = view->result->references;
	struct report *report = view->report;
	const char *relation =
		comparison->obstacle ? "cannot be compared with" : "cannot yet be told from";
	if (comparison->verdict == VERDICT_EQUIVALENT)
		relation = "is equivalent to";
	else if (comparison->verdict >= VERDICT_BETTER)
		relation = report_printf(report, "is %s than", verdict_word(comparison));
	return report_printf(report, "'%s' %s %s'%s' in %s",
			     short_name(report, view->trials, comparison->contender), relation,
			     references == view->trials ? "" : "the saved ",
			     short_name(report, references, comparison->reference),
			     comparison->measure->name);
}

static struct cell name_cell(const struct bench_view *view, const struct comparison *comparison)
{
	const struct measure *metric = comparison->measure;
	const char *name = metric->in_points ? metric->node.name : metric->name;
	/* Blanks would not last in Markdown or HTML. */
	for (unsigned level = 1; level < metric->node.level; level++)
		name = report_printf(view->report, "· %s", name);
	bool stands_out = metric->in_points ? comparison->verdict >= VERDICT_BETTER
					    : comparison->metric == view->trials->primary;
	return cell_toned(cell_text(name), stands_out ? TONE_STRONG : TONE_PLAIN);
}

static void add_verdict(const struct bench_view *view, struct table *table,
			const struct comparison *comparison)
{
	const struct measure *metric = comparison->measure;
	double theirs = comparison->theirs, ours = comparison->ours,
	       largest = isnan(theirs) ? ours : MAX(theirs, ours);
	struct unit_scale scale = bench_scale(view, metric, largest);
	struct report *report = view->report;
	bool share = metric->in_points;
	report_row(report, table,
		   (struct cell[]){
			   cell_text(share ? metric->node.pmu : NULL),
			   name_cell(view, comparison),
			   share ? cell_number(theirs, 1) : amount(theirs, scale, largest),
			   share ? cell_number(ours, 1) : amount(ours, scale, largest),
			   cell_text(share ? "%" : scale.unit),
			   status_cell(view, metric),
			   cell_text(change_text(report, comparison, comparison->change)),
			   isnan(comparison->low)
				   ? CELL_NONE
				   : cell_printf(report, "%s to %s",
						 change_text(report, comparison, comparison->low),
						 change_text(report, comparison, comparison->high)),
			   cell_toned(cell_text(verdict_word(comparison)), bench_tone(comparison)),
			   cell_toned(cell_text(remark(view, comparison)),
				      comparison->gate == GATE_FAILED ? TONE_BAD : TONE_QUIET),
		   });
}

static struct table *verdict_table(struct report *report, const char *title, bool of_tree)
{
	const struct column columns[] = {
		{ "core", FOR_PEOPLE },
		{ of_tree ? "node" : "metric", FOR_PEOPLE },
		{ "reference", FOR_PEOPLE, .right = true },
		{ "this", FOR_PEOPLE, .right = true },
		{ "", FOR_PEOPLE, .joined = true },
		{ "status", FOR_PEOPLE },
		{ of_tree ? "points" : "change", FOR_PEOPLE, .right = true },
		{ "95% interval", FOR_PEOPLE, .right = true },
		{ "verdict", FOR_PEOPLE },
		{ "", FOR_PEOPLE },
	};
	return report_table(report, (struct table){ NULL, title, COLUMNS(columns), FOR_PEOPLE });
}

/* For JSON. Makes the table if *@table is NULL. */
static void add_node(const struct bench_view *view, struct table **table,
		     const struct comparison *comparison)
{
	static const struct column columns[] = {
		{ "command", FOR_JSON }, { "name", FOR_JSON },	 { "pmu", FOR_JSON },
		{ "level", FOR_JSON },	 { "parent", FOR_JSON }, { "reference", FOR_JSON },
		{ "value", FOR_JSON },	 { "status", FOR_JSON }, { "change", FOR_JSON },
		{ "low", FOR_JSON },	 { "high", FOR_JSON },	 { "verdict", FOR_JSON },
	};
	const struct measure *metric = comparison->measure;
	*table = *table
			 ?: report_table(view->report,
					 (struct table){ "nodes", COLUMNS(columns), FOR_JSON });
	report_row(view->report, *table,
		   (struct cell[]){
			   cell_text(view->trials->contenders.items[comparison->contender].name),
			   cell_text(metric->node.name),
			   cell_text_or_null(metric->node.pmu),
			   cell_number(metric->node.level, 0),
			   cell_text_or_null(metric->node.parent),
			   cell_number(comparison->theirs, 0),
			   cell_number(comparison->ours, 0),
			   status_cell(view, metric),
			   cell_number(comparison->change, 0),
			   cell_number(comparison->low, 0),
			   cell_number(comparison->high, 0),
			   cell_text(verdict_word(comparison)),
		   });
}

static void add_verdicts(const struct bench_view *view, const size_t *order)
{
	const struct trials *trials = view->trials;
	size_t unjudged = view->result->references == trials; /* the first, as the reference */
	const struct comparison *all = view->result->comparisons.items;
	struct report *report = view->report;
	struct table *nodes = NULL;
	for (size_t i = 0; i < trials->contenders.count; i++) {
		if (order[i] < unjudged)
			continue;
		const struct comparison *first =
			&all[(order[i] - unjudged) * trials->metrics.count];
		const char *title = headline(view, &first[trials->primary]);
		struct table *table = verdict_table(report, title, false), *tree = NULL;
		for (size_t metric = 0; metric < trials->metrics.count; metric++) {
			if (!trials->metrics.items[metric].in_points) {
				add_verdict(view, table, &first[metric]);
				continue;
			}
			tree = tree ?: verdict_table(report, "How the top-down tree moved", true);
			add_verdict(view, tree, &first[metric]);
			add_node(view, &nodes, &first[metric]);
		}
	}
}

/* For people: every metric of a lone command, or else the primary one of each. */
static void add_spreads(const struct bench_view *view, const size_t *order)
{
	static const struct column columns[] = {
		{ "command", FOR_PEOPLE },
		{ "metric", FOR_PEOPLE },
		{ "median", FOR_PEOPLE, .right = true },
		{ "mean", FOR_PEOPLE, .right = true },
		{ "deviation", FOR_PEOPLE, .right = true },
		{ "min", FOR_PEOPLE, .right = true },
		{ "max", FOR_PEOPLE, .right = true },
		{ "", FOR_PEOPLE, .joined = true },
		{ "status", FOR_PEOPLE },
	};
	const struct trials *trials = view->trials;
	bool alone = !view->result->comparisons.count;
	struct table *table =
		report_table(view->report, (struct table){ COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0; i < (alone ? trials->metrics.count : trials->contenders.count); i++) {
		size_t contender = alone ? 0 : order[i], index = alone ? i : trials->primary;
		const struct measure *metric = &trials->metrics.items[index];
		const struct summary *summary = bench_summary(view->result, contender, index);
		double size = bench_summary(view->result, 0, index)->median;
		struct unit_scale scale = bench_scale(view, metric, size);
		report_row(view->report, table,
			   (struct cell[]){
				   cell_text(alone ? NULL
						   : short_name(view->report, trials, contender)),
				   cell_text(metric->name),
				   cell_toned(amount(summary->median, scale, size), TONE_STRONG),
				   amount(summary->mean, scale, size),
				   amount(summary->deviation, scale, size),
				   amount(summary->least, scale, size),
				   amount(summary->most, scale, size),
				   cell_text(scale.unit),
				   status_cell(view, metric),
			   });
	}
}

static void add_comparisons(const struct bench_view *view)
{
	static const struct column columns[] = {
		{ "command", FOR_MACHINES },	{ "reference", FOR_MACHINES },
		{ "metric", FOR_MACHINES },	{ "status", FOR_MACHINES },
		{ "change", FOR_MACHINES },	{ "low", FOR_MACHINES },
		{ "high", FOR_MACHINES },	{ "verdict", FOR_MACHINES },
		{ "difference", FOR_MACHINES }, { "margin", FOR_MACHINES },
		{ "gate", FOR_MACHINES },	{ "seconds_needed", FOR_MACHINES },
		{ "cause", FOR_MACHINES },	{ "change_unit", FOR_MACHINES },
	};
	static const char *const gates[] = { NULL, "passed", "open", "failed" };
	const comparison_vec *comparisons = &view->result->comparisons;
	const struct contender *ours = view->trials->contenders.items,
			       *theirs = view->result->references->contenders.items;
	struct table *table = report_table(
		view->report, (struct table){ "comparisons", COLUMNS(columns),
					      comparisons->count ? FOR_MACHINES : FOR_JSON });
	VEC_EACH(comparison, comparisons) {
		const struct measure *metric = comparison->measure;
		report_row(
			view->report, table,
			(struct cell[]){
				cell_text(ours[comparison->contender].name),
				cell_text(theirs[comparison->reference].name),
				cell_text(metric->name),
				status_cell(view, metric),
				cell_number(comparison->change, 0),
				cell_number(comparison->low, 0),
				cell_number(comparison->high, 0),
				cell_text(verdict_word(comparison)),
				cell_number(comparison->difference, 0),
				cell_number(metric->margin, 0),
				cell_text(gates[comparison->gate]),
				comparison->rounds_needed
					? cell_number(seconds_needed(view->trials, comparison), 0)
					: CELL_NONE,
				cell_text(comparison->obstacle),
				cell_text(metric->in_points ? "points" : "percent"),
			});
	}
}

static void add_summaries(const struct bench_view *view)
{
	static const struct column columns[] = {
		{ "command", FOR_MACHINES }, { "metric", FOR_MACHINES }, { "unit", FOR_MACHINES },
		{ "status", FOR_MACHINES },  { "median", FOR_MACHINES }, { "mean", FOR_MACHINES },
		{ "stddev", FOR_MACHINES },  { "min", FOR_MACHINES },	 { "max", FOR_MACHINES },
		{ "drift", FOR_MACHINES },
	};
	const struct trials *trials = view->trials;
	struct table *table = report_table(
		view->report,
		(struct table){ "summaries", COLUMNS(columns),
				view->result->comparisons.count ? FOR_JSON : FOR_MACHINES });
	for (size_t i = 0; i < trials->contenders.count * trials->metrics.count; i++) {
		const struct measure *metric = &trials->metrics.items[i % trials->metrics.count];
		const struct summary *summary = &view->result->summaries[i];
		report_row(
			view->report, table,
			(struct cell[]){
				cell_text(trials->contenders.items[i / trials->metrics.count].name),
				cell_text(metric->name),
				cell_text(metric->unit),
				status_cell(view, metric),
				cell_number(summary->median, 0),
				cell_number(summary->mean, 0),
				cell_number(summary->deviation, 0),
				cell_number(summary->least, 0),
				cell_number(summary->most, 0),
				summary->drift ? cell_number(summary->drift, 0) : CELL_NONE,
			});
	}
}

static int by_mean(const void *a, const void *b, void *state)
{
	const struct bench_view *view = state;
	return ORDER_OF(
		bench_summary(view->result, *(const size_t *)a, view->trials->primary)->mean,
		bench_summary(view->result, *(const size_t *)b, view->trials->primary)->mean);
}

struct tally_error *bench_report(const struct bench_view *view)
{
	const struct trials *trials = view->trials;
	struct report *report = view->report;
	size_t contenders = trials->contenders.count, *order; /* for people */
	TRY_ALLOC(ARENA_NEW(&report->arena, order, contenders));
	for (size_t i = 0; i < contenders; i++)
		order[i] = i;
	if (view->sorts_by_time)
		qsort_r(order, contenders, sizeof(size_t), by_mean, (void *)view);

	report->title =
		report_printf(report, "%s: %zu round%s in %s, seed %u",
			      contenders > 1 ? report_printf(report, "%zu commands", contenders)
					     : short_name(report, trials, 0),
			      trials->rounds.count, plural(trials->rounds.count),
			      duration_text(trials->seconds).text, (unsigned)trials->seed);
	add_spreads(view, order);
	add_verdicts(view, order);
	add_comparisons(view);
	add_summaries(view);
	return saved_describe(report, trials);
}
