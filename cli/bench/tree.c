/* `perftally bench --topdown`: how the tree moved from the reference to each other command. */
#include <math.h>

#include "cli/bench/bench.h"
#include "report/plot.h"

const struct bench_formula *bench_node(const struct bench_job *job, size_t metric)
{
	return job->trials.metrics.items[metric].in_points
		       ? &job->formula_list.items[job->gauges.items[metric].formula]
		       : NULL;
}

static const char *points(struct report *report, double change)
{
	return isnan(change) ? "-"
			     : report_printf(report, "%+.1f", fabs(change) < 0.05 ? 0 : change);
}

struct table *bench_tree_table(struct bench_job *job, const char *title)
{
	static const struct column columns[] = {
		{ "core", FOR_PEOPLE },
		{ "node", FOR_PEOPLE },
		{ "reference", FOR_PEOPLE, .right = true },
		{ "this", FOR_PEOPLE, .right = true },
		{ "", FOR_PEOPLE, .joined = true },
		{ "status", FOR_PEOPLE },
		{ "points", FOR_PEOPLE, .right = true },
		{ "95% interval", FOR_PEOPLE, .right = true },
		{ "verdict", FOR_PEOPLE },
		{ "", FOR_PEOPLE },
	};
	return report_table(&job->report,
			    (struct table){ NULL, title, COLUMNS(columns), FOR_PEOPLE });
}

void bench_tree_row(struct bench_job *job, struct table *table, const struct comparison *comparison,
		    const struct bench_row *row)
{
	struct report *report = &job->report;
	const struct bench_formula *node = bench_node(job, comparison->metric);
	const char *name = node->node;
	/* Blanks would not last in Markdown or HTML. */
	for (unsigned level = 1; level < node->level; level++)
		name = report_printf(report, "· %s", name);
	report_row(report, table,
		   (struct cell[]){
			   cell_text(node->pmu),
			   cell_toned(cell_text(name), comparison->verdict >= VERDICT_BETTER
							       ? TONE_STRONG
							       : TONE_PLAIN),
			   cell_number(row->reference, 1),
			   cell_number(row->own, 1),
			   cell_text("%"),
			   row->status,
			   cell_text(points(report, comparison->change)),
			   cell_text(isnan(comparison->low)
					     ? NULL
					     : report_printf(report, "%s to %s",
							     points(report, comparison->low),
							     points(report, comparison->high))),
			   row->verdict,
			   row->remark,
		   });
}

void bench_tree_describe(struct bench_job *job, struct table **table,
			 const struct comparison *comparison, const struct bench_row *row)
{
	static const struct column columns[] = {
		{ "command", FOR_JSON }, { "name", FOR_JSON },	 { "pmu", FOR_JSON },
		{ "level", FOR_JSON },	 { "parent", FOR_JSON }, { "reference", FOR_JSON },
		{ "value", FOR_JSON },	 { "status", FOR_JSON }, { "change", FOR_JSON },
		{ "low", FOR_JSON },	 { "high", FOR_JSON },	 { "verdict", FOR_JSON },
	};
	const struct bench_formula *node = bench_node(job, comparison->metric);
	*table = *table
			 ?: report_table(&job->report,
					 (struct table){ "nodes", COLUMNS(columns), FOR_JSON });
	report_row(&job->report, *table,
		   (struct cell[]){
			   cell_text(job->trials.contenders.items[comparison->contender].name),
			   cell_text(node->node),
			   node->pmu ? cell_text(node->pmu) : CELL_NO_VALUE,
			   cell_number(node->level, 0),
			   node->parent ? cell_text(node->parent) : CELL_NO_VALUE,
			   cell_number(row->reference, 0),
			   cell_number(row->own, 0),
			   row->status,
			   cell_number(comparison->change, 0),
			   cell_number(comparison->low, 0),
			   cell_number(comparison->high, 0),
			   row->verdict,
		   });
}

void bench_tree_plots(struct bench_job *job)
{
	struct report *report = &job->report;
	struct plot *plot = NULL;
	size_t plotted = SIZE_MAX;
	VEC_EACH(comparison, &job->comparisons) {
		const struct measure *metric = &job->trials.metrics.items[comparison->metric];
		if (!metric->in_points)
			continue;
		if (comparison->contender != plotted) {
			plotted = comparison->contender;
			plot = report_plot(
				report, PLOT_INTERVALS,
				report_printf(report,
					      "How the tree moved with '%.60s', with 95%% "
					      "intervals and margins",
					      job->trials.contenders.items[plotted].name),
				"percentage points");
		}
		report_series(report, plot,
			      (struct plot_series){ metric->name,
						    bench_tone(metric, comparison->verdict),
						    comparison->change, comparison->low,
						    comparison->high, metric->margin });
	}
}
