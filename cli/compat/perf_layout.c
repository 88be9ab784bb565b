#include "cli/compat/perf_layout.h"

#include <inttypes.h>
#include <locale.h>
#include <sys/param.h>
#include <time.h>

#include "cli/compat/perf_defaults.h"
#include "cli/compat/perf_metrics.h"
#include "host/sched.h"
#include "report/escape.h"

enum {
	COMMAND_MAX = 1000,
	HEADER_EVERY = 25, /* intervals */
};

/* What perf says of a line. */
struct fields {
	const struct line *line;
	const char *missing; /* in place of the value, or NULL */
	long double value;
	int decimals;
	const char *unit;
	double noise, percent;
	uint64_t running;
	struct shown_metric metric;
};

static const char *percent_unit(const char *meaning)
{
	static const char units[][2][28] = {
		{ "branch-misses", "of all branches" },
		{ "cache-misses", "of all cache refs" },
		{ "stalled-cycles-frontend", "frontend cycles idle" },
		{ "stalled-cycles-backend", "backend cycles idle" },
		{ "L1-dcache-load-misses", "of all L1-dcache accesses" },
		{ "L1-icache-load-misses", "of all L1-icache accesses" },
		{ "LLC-load-misses", "of all LL-cache accesses" },
		{ "dTLB-load-misses", "of all dTLB cache accesses" },
		{ "iTLB-load-misses", "of all iTLB cache accesses" },
	};
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (text_equal(meaning, units[i][0]))
			return units[i][1];
	return NULL;
}

static void find_metric(const struct sheet_state *sheet, struct fields *fields)
{
	static const char rate_units[][6] = { "/sec", "K/sec", "M/sec", "G/sec" };
	const struct line *line = fields->line;
	if (!line->derivation || !reading_has_value(&line->derived))
		return;
	enum derivation_kind kind = line->derivation->kind;
	fields->metric.value = (double)line->derived.value;
	fields->metric.decimals = kind == DERIVED_RATIO ? 2 : 3;
	if (kind == DERIVED_RATIO) {
		fields->metric.is_percent = line->derivation->factor == 100;
		fields->metric.unit =
			fields->metric.is_percent
				? percent_unit(line->event->meaning) ?: line->derivation->unit + 2
				: "insn per cycle";
	} else if (kind == DERIVED_CPUS) {
		fields->metric.unit = "CPUs utilized";
	} else if (sheet->has_clock && text_equal(line->event->meaning, "cycles")) {
		fields->metric.value /= line->derivation->factor;
		fields->metric.unit = "GHz";
	} else if (sheet->has_clock) {
		size_t step = 0;
		for (; step + 1 < COUNT_OF(rate_units) && fields->metric.value > 1000; step++)
			fields->metric.value /= 1000;
		fields->metric.unit = rate_units[step];
	}
}

static struct fields fields_of(const struct sheet_state *sheet, const struct line *line)
{
	const struct reading *reading = &line->result.reading;
	const struct event *event = line->event;
	bool clock = event->usage == USAGE_CPU_TIME;
	struct fields fields = {
		line,
		.value = clock ? reading->value / 1e6 : reading->value,
		.decimals = clock || event->scale != (double)(uint64_t)event->scale ? 2 : 0,
		.unit = clock ? "msec" : event->unit,
		.noise = reading->value > 0
				 ? 100 * line->result.standard_error / (double)reading->value
				 : 0,
		.percent = perf_percentage(reading),
		.running = line->result.running,
	};
	if (event->source == SOURCE_USAGE)
		fields.running =
			(uint64_t)(event_falls_back(event) ? line->row->cpu_time.reading.value
							   : reading->value);
	if (!reading_has_value(reading)) {
		bool supported = reading->status == TALLY_NOT_COUNTED;
		fields.missing = supported ? "<not counted>" : "<not supported>";
		fields.percent = supported ? 0 : 100;
		fields.running = 0;
	}
	find_metric(sheet, &fields);
	return fields;
}

static void write_csv(const struct sheet_state *sheet, const struct fields *fields)
{
	const struct subject *subject = &fields->line->row->subject;
	const char *separator = sheet->perf->separator, *name = fields->line->name;
	FILE *out = sheet->out;
	if (fields->missing)
		fputs(fields->missing, out);
	else
		fprintf(out, "%.*Lf", fields->decimals, fields->value);
	fprintf(out, "%s%s%s", separator, fields->unit, separator);
	/* Scripts know that a PMU's terms come with their commas. */
	if (strchr(name, '/') && !strpbrk(name, "\"\r\n"))
		fprintf(out, "%s%s", name, separator);
	else
		perf_write_csv_text(sheet, name, "");
	if (subject->cgroup)
		perf_write_csv_text(sheet, subject->cgroup, "");
	if (sheet->repeated)
		fprintf(out, "%.2f%%%s", fields->noise, separator);
	fprintf(out, "%" PRIu64 "%s%.2f%s", fields->running, separator, fields->percent, separator);
	perf_write_metric(sheet, &fields->metric);
	fputc('\n', out);
}

static void write_json(const struct sheet_state *sheet, const struct fields *fields)
{
	const struct subject *subject = &fields->line->row->subject;
	FILE *out = sheet->out;
	char text[128];
	snprintf(text, sizeof(text), "%Lf", fields->value);
	perf_write_json_text(out, "counter-value", fields->missing ?: text);
	perf_write_json_text(out, "unit", fields->unit);
	perf_write_json_text(out, "event", fields->line->name);
	if (subject->cgroup)
		perf_write_json_text(out, "cgroup", subject->cgroup);
	if (sheet->repeated)
		fprintf(out, "\"variance\" : %.2f, ", fields->noise);
	fprintf(out, "\"event-runtime\" : %" PRIu64 ", \"pcnt-running\" : %.2f", fields->running,
		fields->percent);
	if (fields->metric.unit || !sheet->version->quotes_metric) {
		fputs(", ", out);
		perf_write_metric(sheet, &fields->metric);
	}
	fputs("}\n", out);
}

static void write_text(const struct sheet_state *sheet, const struct fields *fields)
{
	const struct subject *subject = &fields->line->row->subject;
	FILE *out = sheet->out;
	if (fields->missing)
		fprintf(out, "%18s", fields->missing);
	else
		fprintf(out, sheet->perf->no_big_numbers ? "%18.*Lf" : "%'18.*Lf", fields->decimals,
			fields->value);
	fprintf(out, " %-4s ", fields->unit);
	perf_write_padded(out, fields->line->name,
			  fields->missing ? -sheet->version->name_width_without_count : -32);
	if (subject->cgroup) {
		fputc(' ', out);
		perf_write_padded(out, subject->cgroup, -sheet->version->cgroup_width);
	}
	perf_write_metric(sheet, &fields->metric);
	if (fields->noise > 0)
		fprintf(out, "  ( +-%6.2f%% )", fields->noise);
	if (fields->percent < 100)
		fprintf(out, "  (%.2f%%)", fields->percent);
	fputc('\n', out);
}

static void write_heading(const struct sheet_state *sheet)
{
	const struct stat_result *stat = sheet->stat;
	FILE *out = sheet->out;
	bool command = stat->experiment.target.kind == TARGET_COMMAND;
	const struct stat_target *typed = &stat->request->target;
	const char *listed = typed->pids ?: typed->tids ?: typed->cpus ?: typed->app;
	fprintf(out, "\n Performance counter stats for %s",
		typed->pids || typed->app ? "process id '"
		: typed->tids		  ? "thread id '"
		: typed->cpus		  ? "'CPU(s) "
					  : "'");
	if (!command)
		perf_write_padded(out, listed ?: "system wide", 0);
	size_t room = COMMAND_MAX;
	for (char *const *word = stat->experiment.argv; command && *word && room; word++) {
		size_t length = strnlen(*word, room - 1);
		fputs(word == stat->experiment.argv ? "" : " ", out);
		escape_write_n(*word, length, ESCAPE_TERMINAL, out);
		room -= length + 1;
	}
	fputs(room ? "'" : "...'", out);
	if (sheet->repeated)
		fprintf(out, " (%zu runs)", stat->outcome.rounds);
	fputs(":\n\n", out);
}

static void write_run_table(const struct sheet_state *sheet, double mean, int decimals)
{
	int indent = MAX(16 - decimals, 0);
	fprintf(sheet->out, "%*s# Table of individual measurements:\n", indent, "");
	VEC_EACH(time, &sheet->stat->outcome.wall_times) {
		double seconds = (double)*time / 1e9,
		       share = seconds > 0 ? 100 * (seconds - mean) / seconds : 0;
		fprintf(sheet->out, " %17.*f (%+.*f) #", decimals, seconds, decimals,
			seconds - mean);
		for (int bar = MIN(abs((int)share) / 5, 60); bar > 0; bar--)
			fputc('#', sheet->out);
		fputc('\n', sheet->out);
	}
	fprintf(sheet->out, "\n%*s# Final result:\n", indent, "");
}

static void write_footer(const struct sheet_state *sheet)
{
	const struct result *usage = sheet->lines.results->usage;
	FILE *out = sheet->out;
	double wall = (double)usage[USAGE_WALL_TIME].reading.value / 1e9,
	       error = usage[USAGE_WALL_TIME].standard_error / 1e9;
	fputs(sheet->stat->request->events.none ? "" : "\n", out);
	if (!sheet->repeated) {
		fprintf(out, " %17.9f seconds time elapsed\n", wall);
		if (usage[USAGE_USER_TIME].applies)
			fprintf(out, "\n %17.9f seconds user\n %17.9f seconds sys\n\n",
				(double)usage[USAGE_USER_TIME].reading.value / 1e9,
				(double)usage[USAGE_SYSTEM_TIME].reading.value / 1e9);
		fputc('\n', out);
		return;
	}
	/* Three digits of the error. */
	int decimals = sheet->version->least_time_decimals;
	for (uint64_t scale = 1; error * (double)scale < 1 && decimals < 9; scale *= 10)
		decimals++;
	if (sheet->stat->experiment.keep_wall_times)
		write_run_table(sheet, wall, decimals);
	fprintf(out, " %17.*f +- %.*f seconds time elapsed  ( +-%6.2f%% )\n\n", decimals, wall,
		decimals, error, wall > 0 ? 100 * error / wall : 0);
}

static bool is_shown(const struct stat_result *stat, const struct line *line)
{
	return !line->generated &&
	       (!stat->request->events.unasked ||
		line->event < stat->events.events.items + stat->binding.first_own_event);
}

/* Where the metrics of a row can stand. Each is 1 more than the index of a line, or 0. */
struct places {
	size_t *of_event; /* row by row */
	size_t *last;
};

/*
 * A metric stands with the first of its events that is shown in its row; otherwise at the end. One
 * that nobody asked for has its own count, or is left out with that. Top-down shares close a row.
 */
static size_t place_of(const struct stat_result *stat, const struct places *places, size_t row,
		       const struct metric_line *line, size_t end)
{
	const struct binding *binding = &stat->binding;
	bool unasked = stat->request->events.unasked;
	if (unasked && line->metric->level)
		return line->result.reading.status < TALLY_UNSUPPORTED ? places->last[row] : 0;
	VEC_EACH(operand, &binding->set.chosen.items[line->index].operands) {
		const struct event *event = binding_event(binding, *operand);
		size_t place = event ? places->of_event[row * stat->events.events.count +
							binding->operands[*operand].event]
				     : 0;
		if (place && (!unasked || perf_default_goes_with(line->metric, event)))
			return place;
	}
	return unasked ? 0 : end;
}

static struct tally_error *place_metrics(const struct sheet_state *sheet, index_vec **beside)
{
	const struct stat_result *stat = sheet->stat;
	const struct lines *lines = &sheet->lines;
	const struct results *results = lines->results;
	struct arena *arena = &sheet->scratch->arena;
	struct places places;
	size_t width = stat->events.events.count,
	       rows = sheet->metrics.count ? results->rows.count : 0;
	TRY_ALLOC(ARENA_NEW(arena, *beside, lines->count + 1) &&
		  ARENA_NEW(arena, places.of_event, rows * width) &&
		  ARENA_NEW(arena, places.last, rows));
	for (size_t i = 0; rows && i < lines->count; i++) {
		struct line line = stat_line(lines, i);
		size_t row = (size_t)(line.row - results->rows.items);
		places.last[row] = i + 1;
		if (is_shown(stat, &line))
			places.of_event[row * width +
					(size_t)(line.event - stat->events.events.items)] = i + 1;
	}
	for (size_t i = 0; i < sheet->metrics.count; i++) {
		const struct metric_line *metric = &sheet->metrics.items[i];
		size_t place = place_of(stat, &places, (size_t)(metric->row - results->rows.items),
					metric, lines->count + 1);
		TRY_ALLOC(!place || VEC_PUSH(arena, &(*beside)[place - 1], i));
	}
	return NULL;
}

/*
 * The line's percentage must not speak too well of the metric. Scripts expect a default one on its
 * count's line, which therefore takes the lower percentage.
 */
static bool make_room(const struct stat_result *stat, struct fields *fields,
		      const struct metric_line *metric)
{
	const struct reading *reading = &metric->result.reading;
	if (!stat->request->events.unasked)
		return !fields->metric.unit && perf_percentage(reading) >= fields->percent;
	if (!metric->metric->level && reading_has_value(reading))
		fields->percent = MIN(fields->percent, perf_percentage(reading));
	return !metric->metric->level;
}

/* Gives the number of the metrics in @beside that have found room on the line: 0 or 1. */
static size_t write_count(const struct sheet_state *sheet, const struct line *line,
			  const index_vec *beside)
{
	struct fields fields = fields_of(sheet, line);
	const struct metric_line *first =
		beside->count ? &sheet->metrics.items[beside->items[0]] : NULL;
	bool has_room = first && make_room(sheet->stat, &fields, first);
	if (has_room)
		fields.metric = perf_show_metric(sheet, first);
	perf_write_subject(sheet, &line->row->subject);
	(sheet->is_text ? write_text : sheet->perf->json ? write_json : write_csv)(sheet, &fields);
	return has_room;
}

static struct tally_error *write_counts(struct sheet_state *sheet)
{
	const struct lines *lines = &sheet->lines;
	index_vec *beside;
	if (sheet->stat->request->events.unasked)
		VEC_SORT(&sheet->metrics, perf_by_title);
	TRY(place_metrics(sheet, &beside));
	for (size_t i = 0; i <= lines->count; i++) {
		size_t next = 0;
		struct line line = i < lines->count ? stat_line(lines, i) : (struct line){ 0 };
		if (i < lines->count && is_shown(sheet->stat, &line))
			next = write_count(sheet, &line, &beside[i]);
		for (const struct metric_line *above = NULL; next < beside[i].count; next++) {
			const struct metric_line *metric =
				&sheet->metrics.items[beside[i].items[next]];
			perf_write_lone_metric(sheet, metric, above);
			above = metric;
		}
	}
	return NULL;
}

static struct tally_error *write_lines(struct sheet_state *sheet)
{
	size_t shown = sheet->call->intervals_shown;
	bool text = sheet->is_text, only_metrics = sheet->stat->request->listing.only_metrics;
	bool titled = !shown || (text && (sheet->final || sheet->call->counting.clear ||
					  shown % HEADER_EVERY == 0));
	TRY(stat_metric_lines(&sheet->lines, &sheet->scratch->arena, &sheet->metrics));
	if (text && sheet->final) {
		if (!shown || sheet->version->heads_summary)
			write_heading(sheet);
	} else if (text && titled && !only_metrics) {
		perf_write_subject_titles(sheet);
		fprintf(sheet->out, "%18s unit events\n", "counts");
	}
	TRY(only_metrics ? perf_write_metric_table(sheet, titled) : write_counts(sheet));
	if (text && sheet->final)
		write_footer(sheet);
	TRY_ALLOC(!sheet->scratch->out_of_memory);
	return NULL;
}

static void write_preamble(const struct sheet_state *sheet)
{
	const struct stat_call *call = sheet->call;
	const struct membership *member = &sheet->stat->request->member;
	long double wall_time = sheet->lines.results->usage[USAGE_WALL_TIME].reading.value;
	time_t started = time(NULL) - (time_t)(wall_time / 1e9);
	char date[32];
	/* These layouts have no place for it but a comment, as perf's "# started on". */
	if (member->label && !call->counting.delivery.output.path)
		fprintf(sheet->out, "# rank %u\n", member->rank.index);
	if (call->counting.delivery.path && !call->intervals_shown && !sheet->perf->json)
		fprintf(sheet->out, "# started on %s\n", ctime_r(&started, date));
	if (call->counting.clear && !sheet->final)
		fputs(CLEAR_SCREEN, sheet->out);
	for (size_t i = 0; call->verbose && i < sheet->lines.count; i++) {
		struct line line = stat_line(&sheet->lines, i);
		if (line.generated || line.event->source == SOURCE_USAGE)
			continue;
		perf_write_padded(sheet->out, line.name, 0);
		fprintf(sheet->out, ": %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", line.result.raw,
			line.result.expected, line.result.running);
	}
}

struct tally_error *perf_compose(void *context, FILE *out)
{
	const struct showing *showing = context;
	const struct stat_result *stat = &showing->call->result;
	const struct perf_options *perf = &showing->call->perf;
	const struct results *results = showing->results;
	AUTO(report_free) struct report scratch = { 0 };
	struct sheet_state sheet = { showing->call,
				     stat,
				     perf,
				     .out = out,
				     &scratch,
				     .is_text = !perf->json && !perf->separator,
				     .final = showing->final,
				     .repeated = showing->final && stat->experiment.rounds > 1 };
	TRY(perf_version_find(&sheet.version));
	TRY(stat_lines(stat, results, &scratch.arena, &sheet.lines));
	VEC_EACH(event, &stat->events.events)
		sheet.has_clock |= event->usage == USAGE_CPU_TIME;
	if (!sheet.final)
		snprintf(sheet.time, sizeof(sheet.time), "%" PRIu64 ".%09" PRIu64,
			 results->time / SECOND, results->time % SECOND);
	else if (stat->experiment.timing.interval && perf->separator && !perf->no_csv_summary)
		snprintf(sheet.time, sizeof(sheet.time), "summary");
	write_preamble(&sheet);

	/* perf's text is in the user's locale, and scripts expect that. Its other forms are not. */
	locale_t locale = sheet.is_text ? newlocale(LC_NUMERIC_MASK, "", NULL) : NULL;
	locale_t before = uselocale(locale);
	struct tally_error *error = write_lines(&sheet);
	uselocale(before);
	if (locale)
		freelocale(locale);
	return error;
}
