/* Metrics in the three forms of `perf stat`. */
#include <math.h>
#include <sys/param.h>

#include "perf_layout.h"
#include "report/escape.h"

enum {
	COUNT_WIDTH = 56, /* of a count, its unit and its event in the text */
	COLUMN_WIDTH = 20,
};

double perf_percentage(const struct reading *reading)
{
	return reading->status == TALLY_EXACT
		       ? 100
		       : MIN((double)(int)(reading->coverage * 10000) / 100, 99.99);
}

static const char *title_of(const char *unit, const char *name, struct arena *arena)
{
	return arena_printf(arena, "%s%s%s", unit, *unit ? "  " : "", name);
}

struct tally_error *perf_show_metric(const struct metric_line *line, struct arena *arena,
				     struct shown_metric *shown)
{
	const struct reading *reading = &line->result.reading;
	*shown = (struct shown_metric){
		title_of(line->metric->unit, line->metric->name, arena),
		reading_has_value(reading) ? (double)reading->value : NAN,
		*line->metric->unit ? 1 : 2,
		.is_chosen = true,
	};
	TRY_ALLOC(shown->unit);
	return NULL;
}

static void write_in_text(FILE *out, const struct shown_metric *metric)
{
	if (!metric->unit) {
		fprintf(out, "%35s", "");
		return;
	}
	fprintf(out, " # %*.*f%s ", metric->is_chosen ? 8 : 5 + metric->decimals, metric->decimals,
		metric->value,
		metric->is_percent			      ? "%"
		: metric->decimals == 2 && !metric->is_chosen ? " "
							      : "");
	perf_write_padded(out, metric->unit, -23);
}

void perf_write_metric(const struct sheet_state *sheet, const struct shown_metric *metric)
{
	const struct perf_layout *perf = &sheet->job->perf;
	FILE *out = sheet->out;
	if (perf->json) {
		fputs("\"metric-value\" : ", out);
		if (isnan(metric->value))
			fputs("null", out);
		else
			fprintf(out, "%f", metric->unit ? metric->value : 0);
		fputs(", \"metric-unit\" : \"", out);
		escape_write(metric->unit ?: "", ESCAPE_JSON, out);
		fputs("\"}", out);
	} else if (perf->separator) {
		if (metric->unit && !isnan(metric->value))
			fprintf(out, "%.*f", metric->decimals, metric->value);
		fputs(perf->separator, out);
		if (metric->is_chosen)
			perf_write_csv_field(sheet, metric->unit, "");
		else
			fputs(metric->unit ?: "", out);
	} else {
		write_in_text(out, metric);
	}
}

struct tally_error *perf_write_lone_metric(const struct sheet_state *sheet,
					   const struct metric_line *line, struct arena *arena)
{
	const struct perf_layout *perf = &sheet->job->perf;
	const char *cgroup = line->row->subject.cgroup;
	FILE *out = sheet->out;
	struct shown_metric shown;
	double percent = perf_percentage(&line->result.reading);
	TRY(perf_show_metric(line, arena, &shown));
	perf_write_subject(sheet, &line->row->subject);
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
		fprintf(out, "%*s%s", COUNT_WIDTH, "", cgroup ? " " : "");
		perf_write_padded(out, cgroup ?: "", 0);
	}
	perf_write_metric(sheet, &shown);
	if (!perf->json && !perf->separator && percent < 100)
		fprintf(out, "  (%.2f%%)", percent);
	fputc('\n', out);
	return NULL;
}

static void write_cell(const struct sheet_state *sheet, const char *title, const char *text)
{
	const struct perf_layout *perf = &sheet->job->perf;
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
static struct tally_error *write_row(const struct sheet_state *sheet, const string_vec *titles,
				     const metric_line_vec *lines, size_t *at, struct arena *arena)
{
	const struct perf_layout *perf = &sheet->job->perf;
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
		const char *text = "";
		if (*at < lines->count && line->row == row && line->index == column) {
			struct shown_metric shown;
			TRY(perf_show_metric(line, arena, &shown));
			if (!isnan(shown.value)) {
				TRY_ALLOC(text = arena_printf(arena, "%.*f", shown.decimals,
							      shown.value));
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
	return NULL;
}

struct tally_error *perf_write_metric_table(const struct sheet_state *sheet,
					    const metric_line_vec *lines, bool with_titles,
					    struct arena *arena)
{
	const struct stat_job *job = sheet->job;
	string_vec titles = { 0 };
	for (size_t i = 0; i < job->binding.set.chosen.count; i++) {
		const struct metric *metric = job->binding.set.chosen.items[i].metric;
		const char *name = metric->pmu || !job->modes
					   ? binding_label(&job->binding, i, arena)
					   : metric->name;
		const char *title = name ? title_of(metric->unit, name, arena) : NULL;
		TRY_ALLOC(title && VEC_PUSH(arena, &titles, title));
	}
	for (size_t i = 0; !stat_has_metrics(job) && i < job->derivations.count; i++)
		TRY_ALLOC(VEC_PUSH(arena, &titles, job->derivations.items[i].name));
	if (with_titles && !job->perf.json) {
		perf_write_subject_titles(sheet);
		if (job->experiment.target.cgroups.count)
			write_cell(sheet, "cgroup", "cgroup");
		VEC_EACH(title, &titles)
			write_cell(sheet, *title, *title);
		fputc('\n', sheet->out);
	}
	for (size_t at = 0; at < lines->count;)
		TRY(write_row(sheet, &titles, lines, &at, arena));
	return NULL;
}
