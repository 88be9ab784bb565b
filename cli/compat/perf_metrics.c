#include "cli/compat/perf_metrics.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "report/escape.h"

enum {
	COUNT_WIDTH = 56, /* of a count, its unit and its event in the text */
	VALUE_WIDTH = 12, /* of a metric, with its '#' and blanks */
	COLUMN_WIDTH = 20,
};

double perf_percentage(const struct reading *reading)
{
	return reading->status == TALLY_EXACT
		       ? 100
		       : MIN((double)(int)(reading->coverage * 10000) / 100, 99.99);
}

static const char *title_of(const struct sheet_state *sheet, const char *unit, const char *name)
{
	return report_printf(sheet->scratch, "%s%s%s", unit, *unit ? "  " : "", name);
}

struct shown_metric perf_show_metric(const struct sheet_state *sheet,
				     const struct metric_line *line)
{
	const struct reading *reading = &line->result.reading;
	return (struct shown_metric){
		title_of(sheet, line->metric->unit, line->metric->name),
		reading_has_value(reading) ? (double)reading->value : NAN,
		*line->metric->unit ? 1 : 2,
		.is_chosen = true,
		.threshold = line->result.threshold,
	};
}

static void write_in_text(const struct sheet_state *sheet, const struct shown_metric *metric)
{
	FILE *out = sheet->out;
	if (!metric->unit) {
		fprintf(out, "%*s", sheet->version->metric_width, "");
		return;
	}
	fprintf(out, " # %*.*f%s ", metric->is_chosen ? 8 : 5 + metric->decimals, metric->decimals,
		metric->value,
		metric->is_percent			      ? "%"
		: metric->decimals == 2 && !metric->is_chosen ? " "
							      : "");
	perf_write_padded(out, metric->unit, VALUE_WIDTH - sheet->version->metric_width);
}

static void write_in_json(const struct sheet_state *sheet, const struct shown_metric *metric)
{
	FILE *out = sheet->out;
	bool quoted = sheet->version->quotes_metric;
	fputs("\"metric-value\" : ", out);
	if (isnan(metric->value) && !quoted)
		fputs("null", out);
	else
		fprintf(out, quoted ? "\"%f\"" : "%f", metric->unit ? metric->value : 0);
	fputs(", \"metric-unit\" : \"", out);
	escape_write(metric->unit ?: "", ESCAPE_JSON, out);
	fputc('"', out);
	if (quoted &&
	    (metric->threshold == THRESHOLD_BELOW || metric->threshold == THRESHOLD_ABOVE))
		fprintf(out, ", \"metric-threshold\" : \"%s\"",
			metric->threshold == THRESHOLD_ABOVE ? "bad" : "good");
}

void perf_write_metric(const struct sheet_state *sheet, const struct shown_metric *metric)
{
	const struct perf_options *perf = sheet->perf;
	FILE *out = sheet->out;
	if (perf->json) {
		write_in_json(sheet, metric);
	} else if (perf->separator) {
		if (metric->unit && !isnan(metric->value))
			fprintf(out, "%.*f", metric->decimals, metric->value);
		fputs(perf->separator, out);
		if (metric->is_chosen)
			perf_write_csv_field(sheet, metric->unit, "");
		else
			fputs(metric->unit ?: "", out);
	} else {
		write_in_text(sheet, metric);
	}
}

/* Intel's big cores come first. */
static int compare_titles(const struct metric *a, const struct metric *b)
{
	int big_first = ORDER_OF(text_equal(b->pmu, "cpu_core"), text_equal(a->pmu, "cpu_core"));
	int by_pmu = big_first ?: strcmp(a->pmu ?: "", b->pmu ?: "");
	return ORDER_OF(!!a->level, !!b->level) ?: by_pmu ?: ORDER_OF(a->level, b->level);
}

int perf_by_title(const void *left, const void *right)
{
	const struct metric_line *a = left, *b = right;
	return compare_titles(a->metric, b->metric) ?: ORDER_OF(a->index, b->index);
}

/* Of the top-down shares that start with @line. The machine forms give it a line of its own. */
static void write_title(const struct sheet_state *sheet, const struct metric_line *line)
{
	const struct perf_options *perf = sheet->perf;
	const struct metric *metric = line->metric;
	uint64_t running = (uint64_t)line->row->cpu_time.reading.value;
	double percent = perf_percentage(&line->result.reading);
	const char *title =
		report_printf(sheet->scratch, "TopdownL%u%s%s%s", metric->level,
			      metric->pmu ? " (" : "", metric->pmu ?: "", metric->pmu ? ")" : "");
	running = (uint64_t)((double)running * line->result.reading.coverage);
	if (perf->json) {
		fprintf(sheet->out,
			"\"event-runtime\" : %" PRIu64
			", \"pcnt-running\" : %.2f, \"metricgroup\" : \"%s\"}\n",
			running, percent, title);
	} else if (perf->separator) {
		fprintf(sheet->out, "%1$s%2$" PRIu64 "%1$s%3$.2f%1$s%1$s%1$s%1$s%4$s\n",
			perf->separator, running, percent, title);
	} else {
		fprintf(sheet->out, " %*s", COLUMN_WIDTH, title);
		return;
	}
	perf_write_subject(sheet, &line->row->subject);
}

void perf_write_lone_metric(const struct sheet_state *sheet, const struct metric_line *line,
			    const struct metric_line *above)
{
	const struct perf_options *perf = sheet->perf;
	const char *cgroup = line->row->subject.cgroup;
	FILE *out = sheet->out;
	struct shown_metric shown = perf_show_metric(sheet, line);
	double percent = perf_percentage(&line->result.reading);
	perf_write_subject(sheet, &line->row->subject);
	bool titled = sheet->stat->request->events.unasked && line->metric->level &&
		      (!above || compare_titles(above->metric, line->metric));
	if (titled)
		write_title(sheet, line);
	if (perf->json) {
		if (cgroup)
			perf_write_json_text(out, "cgroup", cgroup);
		if (percent < 100)
			fprintf(out, "\"pcnt-running\" : %.2f, ", percent);
	} else if (perf->separator) {
		fprintf(out, "%1$s%1$s%1$s", perf->separator);
		if (cgroup)
			perf_write_csv_text(sheet, cgroup, "");
		fprintf(out, "%s%s", sheet->repeated ? perf->separator : "", perf->separator);
		if (percent < 100)
			fprintf(out, "%.2f", percent);
		fputs(perf->separator, out);
	} else {
		fprintf(out, "%*s%s", titled ? 0 : COUNT_WIDTH, "", cgroup ? " " : "");
		perf_write_padded(out, cgroup ?: "", 0);
	}
	perf_write_metric(sheet, &shown);
	if (sheet->is_text && percent < 100)
		fprintf(out, "  (%.2f%%)", percent);
	fputs(perf->json ? "}\n" : "\n", out);
}

static void write_cell(const struct sheet_state *sheet, const char *title, const char *text)
{
	const struct perf_options *perf = sheet->perf;
	FILE *out = sheet->out;
	if (perf->json) {
		fputc('"', out);
		escape_write(title, ESCAPE_JSON, out);
		fputs("\" : \"", out);
		escape_write(text, ESCAPE_JSON, out);
		fputc('"', out);
	} else if (perf->separator) {
		perf_write_csv_text(sheet, text, "");
	} else {
		perf_write_padded(out, text, MAX((int)strlen(title), COLUMN_WIDTH));
		fputc(' ', out);
	}
}

/* Takes the lines of one row from *@at. What is not exact is said after the last column. */
static void write_row(const struct sheet_state *sheet, const string_vec *titles, size_t *at)
{
	const metric_line_vec *lines = &sheet->metrics;
	const struct perf_options *perf = sheet->perf;
	const struct row *row = lines->items[*at].row;
	const char *between = perf->json ? ", " : "";
	enum tally_status worst = TALLY_EXACT;
	perf_write_subject(sheet, &row->subject);
	if (row->subject.cgroup) {
		write_cell(sheet, "cgroup", row->subject.cgroup);
		fputs(between, sheet->out);
	}
	for (size_t column = 0; column < titles->count; column++) {
		const struct metric_line *line = &lines->items[*at];
		const char *text = perf->json	     ? sheet->version->json_without_value
				   : perf->separator ? ""
						     : sheet->version->text_without_value;
		if (*at < lines->count && line->row == row && line->index == column) {
			struct shown_metric shown = perf_show_metric(sheet, line);
			if (!isnan(shown.value)) {
				text = report_printf(sheet->scratch, "%.*f", shown.decimals,
						     shown.value);
				worst = MAX(worst, line->result.reading.status);
			}
			++*at;
		}
		fputs(column ? between : "", sheet->out);
		write_cell(sheet, titles->items[column], text);
	}
	if (worst != TALLY_EXACT)
		fprintf(sheet->out,
			perf->json	  ? ", \"status\" : \"%s\""
			: perf->separator ? "%s"
					  : " (%s)",
			tally_status_name(worst));
	fputs(perf->json ? "}\n" : "\n", sheet->out);
}

struct tally_error *perf_write_metric_table(const struct sheet_state *sheet, bool with_titles)
{
	struct arena *arena = &sheet->scratch->arena;
	const struct stat_result *stat = sheet->stat;
	string_vec titles = { 0 };
	for (size_t i = 0; i < stat->binding.set.chosen.count; i++) {
		const struct metric *metric = stat->binding.set.chosen.items[i].metric;
		const char *name = metric->pmu || !stat->request->events.modes
					   ? binding_label(&stat->binding, i, arena)
					   : metric->name;
		TRY_ALLOC(name && VEC_PUSH(arena, &titles, title_of(sheet, metric->unit, name)));
	}
	for (size_t i = 0; !stat_has_metrics(stat->request) && i < stat->derivations.count; i++)
		TRY_ALLOC(VEC_PUSH(arena, &titles, stat->derivations.items[i].name));
	if (with_titles && !sheet->perf->json) {
		perf_write_subject_titles(sheet);
		if (stat->experiment.target.cgroups.count)
			write_cell(sheet, "cgroup", "cgroup");
		VEC_EACH(title, &titles)
			write_cell(sheet, *title, *title);
		fputc('\n', sheet->out);
	}
	for (size_t at = 0; at < sheet->metrics.count;)
		write_row(sheet, &titles, &at);
	return NULL;
}
