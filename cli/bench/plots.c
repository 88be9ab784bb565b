/* The pictures in the HTML page of `perftally bench`. */
#include <math.h>

#include "cli/bench/report.h"
#include "report/plot.h"

enum {
	CONTENDERS_PLOTTED = 24,
};

static void plot_interval(struct report *report, struct plot *plot, const char *name,
			  const struct comparison *comparison)
{
	report_series(report, plot,
		      (struct plot_series){ name, bench_tone(comparison), comparison->change,
					    comparison->low, comparison->high,
					    comparison->measure->margin });
}

/* Two commands get one plot of all metrics; more, one plot for each metric. */
static void plot_changes(const struct bench_view *view)
{
	const comparison_vec *all = &view->result->comparisons;
	size_t metrics = view->trials->metrics.count;
	bool by_metric = all->count > metrics;
	struct plot *plot = NULL;
	for (size_t metric = 0; all->count && metric < metrics; metric++) {
		const struct measure *measure = &view->trials->metrics.items[metric];
		if (measure->in_points)
			continue;
		const char *title =
			report_printf(view->report, "Change%s%s, with 95%% intervals and margins",
				      by_metric ? " in " : "", by_metric ? measure->name : "");
		if (by_metric || !plot)
			plot = report_plot(view->report, PLOT_INTERVALS, title, "percent");
		for (size_t i = metric; i < all->count; i += metrics) {
			const char *command =
				view->trials->contenders.items[all->items[i].contender].name;
			plot_interval(view->report, plot, by_metric ? command : measure->name,
				      &all->items[i]);
		}
	}
}

static void plot_trees(const struct bench_view *view)
{
	struct plot *plot = NULL;
	size_t plotted = SIZE_MAX;
	VEC_EACH(comparison, &view->result->comparisons) {
		if (!comparison->measure->in_points)
			continue;
		if (comparison->contender != plotted) {
			plotted = comparison->contender;
			const char *title = report_printf(
				view->report,
				"How the tree moved with '%.60s', with 95%% intervals and margins",
				view->trials->contenders.items[plotted].name);
			plot = report_plot(view->report, PLOT_INTERVALS, title,
					   "percentage points");
		}
		plot_interval(view->report, plot, comparison->measure->name, comparison);
	}
}

static struct tally_error *plot_values(const struct bench_view *view, size_t metric)
{
	struct report *report = view->report;
	const struct trials *trials = view->trials;
	const char *name = trials->metrics.items[metric].name;
	struct unit_scale scale = bench_scale(view, &trials->metrics.items[metric],
					      trials->rounds.items[0][0].values[metric]);
	struct plot *distribution =
		report_plot(report, PLOT_DISTRIBUTION,
			    report_printf(report, "Distribution of %s", name), scale.unit);
	struct plot *over_time = report_plot(
		report, PLOT_OVER_TIME,
		report_printf(report, "Each run's %s, as time went on", name), scale.unit);
	for (size_t contender = 0;
	     contender < trials->contenders.count && contender < CONTENDERS_PLOTTED; contender++) {
		double *values, *times;
		size_t count = 0;
		TRY_ALLOC(ARENA_NEW(&report->arena, values, trials->rounds.count) &&
			  ARENA_NEW(&report->arena, times, trials->rounds.count));
		VEC_EACH(round, &trials->rounds) {
			values[count] = (*round)[contender].values[metric] / scale.size;
			times[count] = (*round)[contender].started;
			count += !isnan(values[count]);
		}
		struct plot_series series = { trials->contenders.items[contender].name,
					      .values = values, .times = times, .count = count };
		report_series(report, distribution, series);
		report_series(report, over_time, series);
	}
	return NULL;
}

struct tally_error *bench_plots(const struct bench_view *view)
{
	const struct trials *trials = view->trials;
	const struct measure *metrics = trials->metrics.items;
	plot_changes(view);
	plot_trees(view);
	for (size_t i = 0; i < trials->metrics.count; i++)
		if (i == trials->primary || metrics[i].gated || metrics[i].is_custom)
			TRY(plot_values(view, i));
	return NULL;
}
