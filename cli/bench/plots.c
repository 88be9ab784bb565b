/* The pictures in the HTML page of `perftally bench`. */
#include <math.h>

#include "cli/bench/bench.h"
#include "report/plot.h"

enum {
	CONTENDERS_PLOTTED = 24,
};

static void plot_intervals(struct bench_job *job, size_t metric)
{
	struct report *report = &job->report;
	const struct trials *trials = &job->trials;
	/* Two commands get one plot of all metrics; more, one plot for each metric. */
	bool by_metric = job->comparisons.count > trials->metrics.count;
	const char *title = report_printf(report, "Change%s%s, with 95%% intervals and margins",
					  by_metric ? " in " : "",
					  by_metric ? trials->metrics.items[metric].name : "");
	struct plot *plot =
		by_metric || !metric ? report_plot(report, PLOT_INTERVALS, title, "percent") : NULL;
	VEC_EACH(comparison, &job->comparisons)
		if (by_metric ? comparison->metric == metric : !bench_node(job, comparison->metric))
			report_series(
				report, plot,
				(struct plot_series){
					by_metric ? trials->contenders.items[comparison->contender]
							    .name
						  : trials->metrics.items[comparison->metric].name,
					bench_tone(&trials->metrics.items[comparison->metric],
						   comparison->verdict),
					comparison->change,
					comparison->low,
					comparison->high,
					trials->metrics.items[comparison->metric].margin,
				});
}

static struct tally_error *plot_values(struct bench_job *job, size_t metric)
{
	struct report *report = &job->report;
	const struct trials *trials = &job->trials;
	const char *name = trials->metrics.items[metric].name;
	double factor;
	const char *unit = bench_unit(job, &trials->metrics.items[metric],
				      trials->rounds.items[0][0].values[metric], &factor);
	struct plot *distribution = report_plot(
		report, PLOT_DISTRIBUTION, report_printf(report, "Distribution of %s", name), unit);
	struct plot *over_time =
		report_plot(report, PLOT_OVER_TIME,
			    report_printf(report, "Each run's %s, as time went on", name), unit);
	for (size_t contender = 0;
	     contender < trials->contenders.count && contender < CONTENDERS_PLOTTED; contender++) {
		double *values, *times;
		size_t count = 0;
		TRY_ALLOC(ARENA_NEW(&report->arena, values, trials->rounds.count) &&
			  ARENA_NEW(&report->arena, times, trials->rounds.count));
		VEC_EACH(round, &trials->rounds) {
			values[count] = (*round)[contender].values[metric] * factor;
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

struct tally_error *bench_plots(struct bench_job *job)
{
	const struct trials *trials = &job->trials;
	for (size_t metric = 0; job->comparisons.count && metric < trials->metrics.count; metric++)
		if (!bench_node(job, metric))
			plot_intervals(job, metric);
	bench_tree_plots(job);
	for (size_t metric = 0; metric < trials->metrics.count; metric++)
		if (metric == trials->primary || trials->metrics.items[metric].gated ||
		    job->gauges.items[metric].kind == GAUGE_FILE ||
		    job->gauges.items[metric].kind == GAUGE_OUTPUT)
			TRY(plot_values(job, metric));
	return NULL;
}
