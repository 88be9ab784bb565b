/* Plots as HTML rows, each with a strip of SVG: text stays text, of one size on any screen. */
#include "report/plot.h"

#include <math.h>
#include <sys/param.h>

#include "report/escape.h"

enum {
	BINS = 60,
	POINTS_MAX = 1500, /* of one series; more would only make the page heavy */
	COLOURS = 6,
	WIDEST_INTERVAL = 50, /* percent */
};

struct plot *report_plot(struct report *report, enum plot_kind kind, const char *title,
			 const char *unit)
{
	struct plot *plot;
	if (!REPORT_NEW(report, plot, 1) || !REPORT_PUSH(report, &report->plots, plot))
		return NULL;
	*plot = (struct plot){ kind, title, unit, .tables_before = report->tables.count };
	return plot;
}

void report_series(struct report *report, struct plot *plot, struct plot_series series)
{
	if (plot)
		REPORT_PUSH(report, &plot->series, series);
}

/* From and to round numbers, some steps apart. */
struct axis {
	double from, to, step;
};

static struct axis axis_over(double least, double most)
{
	double span = most - least ?: fabs(most) / 10 ?: 1, step = 1;
	least -= most == least ? span / 2 : 0;
	while (step * 10 < span / 5)
		step *= 10;
	while (step > span / 5)
		step /= 10;
	step *= span / step <= 10 ? 2 : span / step <= 25 ? 5 : 10;
	double first = (double)(int64_t)(least / step),
	       last = (double)(int64_t)((least + span) / step);
	return (struct axis){ (first - (first * step > least)) * step,
			      (last + (last * step < least + span)) * step, step };
}

/* In percent of the axis, and within it. */
static double place(struct axis axis, double value)
{
	return MAX(MIN(100 * (value - axis.from) / (axis.to - axis.from), 100), 0);
}

static struct axis axis_of(const struct plot *plot, bool times)
{
	bool from_zero = plot->kind == PLOT_INTERVALS || plot->kind == PLOT_TIMELINE || times;
	double least = from_zero ? 0 : INFINITY, most = from_zero ? 0 : -INFINITY;
	VEC_EACH(series, &plot->series) {
		const double interval[] = { series->estimate, series->low, series->high,
					    -series->margin, series->margin };
		bool one = plot->kind == PLOT_INTERVALS;
		/* One interval that says nothing must not squeeze the others into dots. */
		if (one && series->tone == TONE_WARNING &&
		    series->high - series->low > WIDEST_INTERVAL)
			continue;
		const double *values = one ? interval : times ? series->times : series->values;
		for (size_t i = 0; i < (one ? COUNT_OF(interval) : series->count); i++) {
			least = isfinite(values[i]) ? MIN(least, values[i]) : least;
			most = isfinite(values[i]) ? MAX(most, values[i]) : most;
		}
	}
	return least <= most ? axis_over(least, most) : axis_over(0, 1);
}

static size_t tick_count(struct axis axis)
{
	return (size_t)((axis.to - axis.from) / axis.step + 1.5);
}

static double tick(struct axis axis, size_t index)
{
	double value = axis.from + (double)index * axis.step;
	return fabs(value) < axis.step / 100 ? 0 : value;
}

static void begin_strip(const char *label, size_t colour, int height, FILE *out)
{
	fprintf(out, "<span class=\"c%zu\">", colour);
	escape_write(label, ESCAPE_HTML, out);
	fprintf(out, "</span><svg class=\"c%zu\" height=\"%d\" role=\"img\">", colour, height);
}

static void draw_grid(struct axis axis, FILE *out)
{
	for (size_t i = 0; i < tick_count(axis); i++)
		fprintf(out,
			"<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"0\" y2=\"100%%\"/>",
			place(axis, tick(axis, i)), place(axis, tick(axis, i)));
}

static void draw_scale(struct axis axis, const char *unit, FILE *out)
{
	begin_strip(unit, COLOURS, 20, out);
	for (size_t i = 0; i < tick_count(axis); i++)
		fprintf(out, "<text x=\"%.2f%%\" y=\"14\" text-anchor=\"middle\">%.9g</text>",
			place(axis, tick(axis, i)), tick(axis, i));
	fputs("</svg>\n", out);
}

static void draw_interval(const struct plot_series *series, struct axis axis, FILE *out)
{
	const char *tone = series->tone == TONE_GOOD	  ? "good"
			   : series->tone == TONE_BAD	  ? "bad"
			   : series->tone == TONE_WARNING ? "warning"
							  : "plain";
	double left = place(axis, -series->margin), zero = place(axis, 0);
	fprintf(out, "<rect class=\"margin\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"/>",
		left, place(axis, series->margin) - left);
	fprintf(out, "<line class=\"zero\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"0\" y2=\"100%%\"/>",
		zero, zero);
	if (!isnan(series->low))
		fprintf(out,
			"<g class=\"%s\"><line class=\"span%s\" x1=\"%.2f%%\" x2=\"%.2f%%\" "
			"y1=\"50%%\" y2=\"50%%\"/><circle cx=\"%.2f%%\" cy=\"50%%\" "
			"r=\"4.5\"/></g>",
			tone, series->low < axis.from || series->high > axis.to ? " cut" : "",
			place(axis, series->low), place(axis, series->high),
			place(axis, series->estimate));
}

static void draw_distribution(const struct plot_series *series, struct axis axis, FILE *out)
{
	size_t bins[BINS] = { 0 }, highest = 1;
	for (size_t i = 0; i < series->count; i++) {
		size_t bin = MIN((size_t)(place(axis, series->values[i]) * BINS / 100), BINS - 1);
		highest += ++bins[bin] > highest;
	}
	for (size_t bin = 0; bin < BINS; bin++) {
		/* One run among thousands must still be seen. */
		double height = 4 + 90 * (double)bins[bin] / (double)highest;
		if (bins[bin])
			fprintf(out,
				"<rect x=\"%.2f%%\" width=\"%.2f%%\" y=\"%.1f%%\" "
				"height=\"%.1f%%\"/>",
				100.0 * (double)bin / BINS, 90.0 / BINS, 100 - height, height);
	}
}

/* Many values are drawn by the highest of each few, so that no burst is lost. */
static void draw_steps(const struct plot_series *series, struct axis time, struct axis axis,
		       FILE *out)
{
	size_t stride = howmany(series->count, POINTS_MAX);
	fputs("<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"><path d=\"M0 100", out);
	for (size_t i = 0; i < series->count; i += stride) {
		size_t last = MIN(i + stride, series->count) - 1;
		double highest = 0;
		for (size_t j = i; j <= last; j++)
			highest = MAX(highest, series->values[j]);
		fprintf(out, "V%.2fH%.2f", 100 - place(axis, highest),
			place(time, series->times[last]));
	}
	fputs("V100Z\" opacity=\".35\"/></svg>", out);
}

static void draw_over_time(const struct plot *plot, struct axis axis, FILE *out)
{
	struct axis time = axis_of(plot, true);
	fputs("<span>", out);
	VEC_EACH(series, &plot->series) {
		fprintf(out, "<span class=\"c%td\">", (series - plot->series.items) % COLOURS);
		escape_write(series->label, ESCAPE_HTML, out);
		fputs("</span><br>", out);
	}
	bool steps = plot->kind == PLOT_TIMELINE;
	fprintf(out, "</span><svg class=\"tall\" height=\"%d\" role=\"img\">", steps ? 110 : 200);
	for (size_t i = 0; i < tick_count(axis); i++) {
		double y = 100 - place(axis, tick(axis, i));
		fprintf(out,
			"<line class=\"grid\" x1=\"0\" x2=\"100%%\" y1=\"%.2f%%\" "
			"y2=\"%.2f%%\"/><text x=\"2\" y=\"%.2f%%\" dy=\"-3\">%.9g ",
			y, y, y, tick(axis, i));
		escape_write(plot->unit, ESCAPE_HTML, out);
		fputs("</text>", out);
	}
	VEC_EACH(series, &plot->series) {
		fprintf(out, "<g class=\"c%td\" opacity=\".75\">",
			(series - plot->series.items) % COLOURS);
		if (steps)
			draw_steps(series, time, axis, out);
		for (size_t i = 0; !steps && i < series->count;
		     i += howmany(series->count, POINTS_MAX))
			fprintf(out, "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"2.2\"/>",
				place(time, series->times[i]),
				100 - place(axis, series->values[i]));
		fputs("</g>", out);
	}
	fputs("</svg>\n", out);
	draw_scale(time, plot->across ?: "seconds", out);
}

void render_plot(const struct plot *plot, FILE *out)
{
	struct axis axis = axis_of(plot, false);
	escape_between("<h2>", plot->title, "</h2>\n<figure>\n", ESCAPE_HTML, out);
	if (plot->kind == PLOT_OVER_TIME || plot->kind == PLOT_TIMELINE) {
		draw_over_time(plot, axis, out);
	} else {
		bool interval = plot->kind == PLOT_INTERVALS;
		VEC_EACH(series, &plot->series) {
			size_t colour = (size_t)(series - plot->series.items) % COLOURS;
			begin_strip(series->label, interval ? COLOURS : colour, interval ? 26 : 64,
				    out);
			draw_grid(axis, out);
			(interval ? draw_interval : draw_distribution)(series, axis, out);
			fputs("</svg>\n", out);
		}
		draw_scale(axis, plot->unit, out);
	}
	fputs("</figure>\n", out);
}
