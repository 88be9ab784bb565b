#include "cli/bench/report.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/common/progress.h"
#include "tools/bench/saved.h"

enum {
	NAME_SHOWN_MAX = 60,
};

struct writer {
	const struct bench_view *view;
	const struct bench_result *result;
	const struct trials *trials;
	struct report *report;
	size_t *order; /* of the contenders, for people */
};

enum tone bench_tone(const struct measure *metric, enum verdict verdict)
{
	if (metric->direction == DIRECTION_UNKNOWN && verdict >= VERDICT_BETTER)
		return TONE_STRONG;
	return verdict == VERDICT_WORSE		 ? TONE_BAD
	       : verdict == VERDICT_BETTER	 ? TONE_GOOD
	       : verdict == VERDICT_INCONCLUSIVE ? TONE_WARNING
						 : TONE_PLAIN;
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

static struct cell status_cell(const struct writer *writer, const struct measure *metric)
{
	return cell_of_status(writer->result->cut_short ? MAX(metric->status, TALLY_PARTIAL)
							: metric->status);
}

static const char *percent(struct report *report, double change, double scale)
{
	if (!isfinite(change))
		return change > 0 ? "+inf" : change < 0 ? "-inf" : "-";
	if (change > 1e5)
		return ">+100000%";
	return report_printf(report, "%+.*f%%",
			     scale && scale < 0.5 ? 3
			     : scale < 10	  ? 2
						  : 1,
			     change);
}

/* One of the figures of @comparison, in percent or in points. */
static const char *change_text(const struct writer *writer, const struct comparison *comparison,
			       double change)
{
	if (!writer->trials->metrics.items[comparison->metric].in_points)
		return percent(writer->report, change,
			       MAX(fabs(comparison->low), fabs(comparison->high)));
	return isnan(change)
		       ? "-"
		       : report_printf(writer->report, "%+.1f", fabs(change) < 0.05 ? 0 : change);
}

static double seconds_needed(const struct trials *trials, const struct comparison *comparison)
{
	return comparison->rounds_needed
		       ? comparison->rounds_needed * trials->seconds / (double)trials->rounds.count
		       : NAN;
}

static const char *remark(const struct writer *writer, const struct comparison *comparison)
{
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	struct report *report = writer->report;
	const char *gate = comparison->gate == GATE_FAILED   ? "fails"
			   : comparison->gate == GATE_PASSED ? "passes"
							     : "leaves open";
	const char *unit = metric->in_points ? "-point" : "%";
	const char *text = comparison->gate ? report_printf(report, "%s the %g%s gate", gate,
							    metric->gate, unit)
			   : comparison->verdict == VERDICT_EQUIVALENT
				   ? report_printf(report, "within %g%s", metric->margin,
						   !metric->in_points	 ? "%"
						   : metric->margin == 1 ? " point"
									 : " points")
				   : "";
	if (!comparison->rounds_needed)
		return text;
	return report_printf(report, "%s%sneeds about %s", text, *text ? "; " : "",
			     duration_text(seconds_needed(writer->trials, comparison)).text);
}

static const char *headline(const struct writer *writer, const struct comparison *comparison)
{
	static const char *const relations[] = { "cannot yet be told from", "is equivalent to",
						 "is better than", "is worse than" };
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	struct report *report = writer->report;
	return report_printf(report, "'%s' %s %s'%s' in %s",
			     short_name(report, writer->trials, comparison->contender),
			     comparison->obstacle ? "cannot be compared with"
			     : metric->direction == DIRECTION_UNKNOWN &&
					     comparison->verdict >= VERDICT_BETTER
				     ? report_printf(report, "is %s than",
						     verdict_word(metric, comparison->verdict))
				     : relations[comparison->verdict],
			     writer->result->references == writer->trials ? "" : "the saved ",
			     short_name(report, writer->result->references, comparison->reference),
			     metric->name);
}

static struct cell name_cell(const struct writer *writer, const struct comparison *comparison)
{
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	const char *name = metric->in_points ? metric->node.name : metric->name;
	/* Blanks would not last in Markdown or HTML. */
	for (unsigned level = 1; level < metric->node.level; level++)
		name = report_printf(writer->report, "· %s", name);
	bool stands_out = metric->in_points ? comparison->verdict >= VERDICT_BETTER
					    : comparison->metric == writer->trials->primary;
	return cell_toned(cell_text(name), stands_out ? TONE_STRONG : TONE_PLAIN);
}

static void add_verdict(const struct writer *writer, struct table *table,
			const struct comparison *comparison)
{
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	double theirs = comparison->theirs, ours = comparison->ours,
	       largest = isnan(theirs) ? ours : MAX(theirs, ours);
	struct unit_scale scale = bench_scale(writer->view, metric, largest);
	bool share = metric->in_points;
	report_row(writer->report, table,
		   (struct cell[]){
			   cell_text(share ? metric->node.pmu : NULL),
			   name_cell(writer, comparison),
			   share ? cell_number(theirs, 1) : amount(theirs, scale, largest),
			   share ? cell_number(ours, 1) : amount(ours, scale, largest),
			   cell_text(share ? "%" : scale.unit),
			   status_cell(writer, metric),
			   cell_text(change_text(writer, comparison, comparison->change)),
			   isnan(comparison->low)
				   ? CELL_NONE
				   : cell_printf(writer->report, "%s to %s",
						 change_text(writer, comparison, comparison->low),
						 change_text(writer, comparison, comparison->high)),
			   cell_toned(cell_text(verdict_word(metric, comparison->verdict)),
				      bench_tone(metric, comparison->verdict)),
			   cell_toned(cell_text(remark(writer, comparison)),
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
static void add_node(const struct writer *writer, struct table **table,
		     const struct comparison *comparison)
{
	static const struct column columns[] = {
		{ "command", FOR_JSON }, { "name", FOR_JSON },	 { "pmu", FOR_JSON },
		{ "level", FOR_JSON },	 { "parent", FOR_JSON }, { "reference", FOR_JSON },
		{ "value", FOR_JSON },	 { "status", FOR_JSON }, { "change", FOR_JSON },
		{ "low", FOR_JSON },	 { "high", FOR_JSON },	 { "verdict", FOR_JSON },
	};
	const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
	*table = *table
			 ?: report_table(writer->report,
					 (struct table){ "nodes", COLUMNS(columns), FOR_JSON });
	report_row(writer->report, *table,
		   (struct cell[]){
			   cell_text(writer->trials->contenders.items[comparison->contender].name),
			   cell_text(metric->node.name),
			   cell_text_or_null(metric->node.pmu),
			   cell_number(metric->node.level, 0),
			   cell_text_or_null(metric->node.parent),
			   cell_number(comparison->theirs, 0),
			   cell_number(comparison->ours, 0),
			   status_cell(writer, metric),
			   cell_number(comparison->change, 0),
			   cell_number(comparison->low, 0),
			   cell_number(comparison->high, 0),
			   cell_text(verdict_word(metric, comparison->verdict)),
		   });
}

static void add_verdicts(const struct writer *writer)
{
	const struct trials *trials = writer->trials;
	size_t unjudged = writer->result->references == trials; /* the first, as the reference */
	struct table *nodes = NULL;
	for (size_t i = 0; i < trials->contenders.count; i++) {
		if (writer->order[i] < unjudged)
			continue;
		const struct comparison *first =
			&writer->result->comparisons
				 .items[(writer->order[i] - unjudged) * trials->metrics.count];
		struct table *table = verdict_table(writer->report,
						    headline(writer, &first[trials->primary]),
						    false),
			     *tree = NULL;
		for (size_t metric = 0; metric < trials->metrics.count; metric++) {
			if (!trials->metrics.items[metric].in_points) {
				add_verdict(writer, table, &first[metric]);
				continue;
			}
			tree = tree
				       ?: verdict_table(writer->report,
							"How the top-down tree moved", true);
			add_verdict(writer, tree, &first[metric]);
			add_node(writer, &nodes, &first[metric]);
		}
	}
}

/* For people: every metric of a lone command, or else the primary one of each. */
static void add_spreads(const struct writer *writer)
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
	const struct trials *trials = writer->trials;
	bool alone = !writer->result->comparisons.count;
	struct table *table =
		report_table(writer->report, (struct table){ COLUMNS(columns), FOR_PEOPLE });
	for (size_t i = 0; i < (alone ? trials->metrics.count : trials->contenders.count); i++) {
		size_t contender = alone ? 0 : writer->order[i],
		       index = alone ? i : trials->primary;
		const struct measure *metric = &trials->metrics.items[index];
		const struct summary *summary = bench_summary(writer->result, contender, index);
		double size = bench_summary(writer->result, 0, index)->median;
		struct unit_scale scale = bench_scale(writer->view, metric, size);
		report_row(writer->report, table,
			   (struct cell[]){
				   cell_text(alone ? NULL
						   : short_name(writer->report, trials, contender)),
				   cell_text(metric->name),
				   cell_toned(amount(summary->median, scale, size), TONE_STRONG),
				   amount(summary->mean, scale, size),
				   amount(summary->deviation, scale, size),
				   amount(summary->least, scale, size),
				   amount(summary->most, scale, size),
				   cell_text(scale.unit),
				   status_cell(writer, metric),
			   });
	}
}

static void add_comparisons(const struct writer *writer)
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
	const comparison_vec *comparisons = &writer->result->comparisons;
	struct table *table = report_table(
		writer->report, (struct table){ "comparisons", COLUMNS(columns),
						comparisons->count ? FOR_MACHINES : FOR_JSON });
	VEC_EACH(comparison, comparisons) {
		const struct measure *metric = &writer->trials->metrics.items[comparison->metric];
		report_row(
			writer->report, table,
			(struct cell[]){
				cell_text(writer->trials->contenders.items[comparison->contender]
						  .name),
				cell_text(writer->result->references->contenders
						  .items[comparison->reference]
						  .name),
				cell_text(metric->name),
				status_cell(writer, metric),
				cell_number(comparison->change, 0),
				cell_number(comparison->low, 0),
				cell_number(comparison->high, 0),
				cell_text(verdict_word(metric, comparison->verdict)),
				cell_number(comparison->difference, 0),
				cell_number(metric->margin, 0),
				cell_text(gates[comparison->gate]),
				comparison->rounds_needed
					? cell_number(seconds_needed(writer->trials, comparison), 0)
					: CELL_NONE,
				cell_text(comparison->obstacle),
				cell_text(metric->in_points ? "points" : "percent"),
			});
	}
}

static void add_summaries(const struct writer *writer)
{
	static const struct column columns[] = {
		{ "command", FOR_MACHINES }, { "metric", FOR_MACHINES }, { "unit", FOR_MACHINES },
		{ "status", FOR_MACHINES },  { "median", FOR_MACHINES }, { "mean", FOR_MACHINES },
		{ "stddev", FOR_MACHINES },  { "min", FOR_MACHINES },	 { "max", FOR_MACHINES },
		{ "drift", FOR_MACHINES },
	};
	const struct trials *trials = writer->trials;
	struct table *table = report_table(
		writer->report,
		(struct table){ "summaries", COLUMNS(columns),
				writer->result->comparisons.count ? FOR_JSON : FOR_MACHINES });
	for (size_t i = 0; i < trials->contenders.count * trials->metrics.count; i++) {
		const struct measure *metric = &trials->metrics.items[i % trials->metrics.count];
		const struct summary *summary = &writer->result->summaries[i];
		report_row(
			writer->report, table,
			(struct cell[]){
				cell_text(trials->contenders.items[i / trials->metrics.count].name),
				cell_text(metric->name),
				cell_text(metric->unit),
				status_cell(writer, metric),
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
	const struct writer *writer = state;
	return ORDER_OF(
		bench_summary(writer->result, *(const size_t *)a, writer->trials->primary)->mean,
		bench_summary(writer->result, *(const size_t *)b, writer->trials->primary)->mean);
}

struct tally_error *bench_report(const struct bench_view *view)
{
	const struct trials *trials = &view->result->trials;
	struct report *report = view->report;
	struct writer writer = { view, view->result, trials, report };
	size_t contenders = trials->contenders.count;
	TRY_ALLOC(ARENA_NEW(&report->arena, writer.order, contenders));
	for (size_t i = 0; i < contenders; i++)
		writer.order[i] = i;
	if (view->sorts_by_time)
		qsort_r(writer.order, contenders, sizeof(size_t), by_mean, &writer);

	report->title =
		report_printf(report, "%s: %zu round%s in %s, seed %u",
			      contenders > 1 ? report_printf(report, "%zu commands", contenders)
					     : short_name(report, trials, 0),
			      trials->rounds.count, plural(trials->rounds.count),
			      duration_text(trials->seconds).text, (unsigned)trials->seed);
	add_spreads(&writer);
	add_verdicts(&writer);
	add_comparisons(&writer);
	add_summaries(&writer);
	return saved_describe(report, trials);
}
