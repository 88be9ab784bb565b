#include "tools/stat/tables.h"

#include <ctype.h>
#include <sys/param.h>

#include "report/readings.h"
#include "tools/imports/outline.h"
#include "tools/stat/events.h"
#include "tools/stat/metrics.h"
#include "tools/stat/notes.h"
#include "tools/stat/passes.h"
#include "tools/stat/ranks.h"

enum {
	TITLE_MAX = 72,
};

/* The metrics of JSON have the same cells as the counts, under other keys. */
enum {
	TIME,
	THREAD_LABEL,
	PID,
	TID,
	THREAD,
	PLACE,
	CPU_COUNT,
	CGROUP,
	EVENT,
	VALUE,
	SCALED_UNIT,
	MARGIN,
	WORTH,
	DERIVED,
	REMARK,
	METRIC,
	METRIC_VALUE,
	RAW,
	RUNNING,
	EXPECTED,
	CAUSE,
	METRIC_PMU,
	METRIC_MODES,
	THRESHOLD,
	SOURCES,
	OF_NODE,
	LEFT_TO,
	COLUMN_COUNT,
};

struct tables {
	const struct stat_result *stat;
	struct stat_view view;
	struct report *report;
	struct lines lines;
	metric_line_vec metrics;
	struct cell time;
};

/* In all formats but JSON, the counts, the metrics and the times are one table. */
static struct table *add_table(const struct tables *tables, const char *key)
{
	const struct experiment *experiment = &tables->stat->experiment;
	enum scope scope = experiment->split.scope;
	bool json = tables->view.format == FORMAT_JSON,
	     of_metrics = json && text_equal(key, "metrics"),
	     has_metrics = stat_has_metrics(tables->stat->request);
	enum audience threads = experiment->split.threads ? FOR_ALL : 0,
		      raw = tables->view.verbose && !of_metrics ? FOR_ALL : 0,
		      derived = of_metrics ? FOR_JSON : FOR_CSV,
		      chosen = has_metrics || of_metrics ? derived : 0;
	bool aligned = experiment->timing.interval; /* each with the next, by the least widths */
	const struct column columns[COLUMN_COUNT] = {
		[TIME] = { "time", experiment->timing.interval ? FOR_PEOPLE | FOR_CSV : 0,
			   .right = true, .width = aligned ? 9 : 0, .order = -2 },
		[THREAD_LABEL] = { "thread", threads & FOR_PEOPLE, .order = -2 },
		[PID] = { "pid", threads & FOR_MACHINES },
		[TID] = { "tid", threads & FOR_MACHINES },
		[THREAD] = { "thread", threads & FOR_MACHINES },
		[PLACE] = { scope_name(scope), scope == SCOPE_ALL ? 0 : FOR_ALL, .order = -2 },
		[CPU_COUNT] = { "cpus", scope > SCOPE_CPU ? FOR_MACHINES : 0 },
		[CGROUP] = { "cgroup", experiment->target.cgroups.count ? FOR_ALL : 0,
			     .order = -2 },
		[EVENT] = { "event", FOR_ALL, has_metrics ? "event or metric" : NULL },
		[VALUE] = { "value", of_metrics ? 0 : FOR_ALL, .order = -1,
			    PARTS(VALUE_PART(FOR_ALL, .width = aligned ? 15 : 0)) },
		[SCALED_UNIT] = { "unit", FOR_PEOPLE, .joined = true, .order = -1 },
		[MARGIN] = { "95% interval", FOR_PEOPLE, .right = true, .width = aligned ? 9 : 0 },
		[WORTH] = { "", FOR_ALL,
			    PARTS(UNIT_PART(FOR_MACHINES),
				  STATUS_PART(of_metrics ? FOR_CSV : FOR_ALL),
				  COVERAGE_PART(FOR_ALL, .joined = true), INTERVAL_PARTS()) },
		[DERIVED] = { "derived", FOR_PEOPLE, .right = true, .width = aligned ? 6 : 0 },
		[REMARK] = { "", FOR_PEOPLE, .joined = true },
		[METRIC] = { of_metrics ? "name" : "metric", derived },
		[METRIC_VALUE] = { "metric", derived, .prefixed = !of_metrics,
				   PARTS({ "value", FOR_ALL }, STATUS_PART(FOR_ALL)) },
		[RAW] = { "raw", raw, .right = true },
		[RUNNING] = { "running", raw, .right = true },
		[EXPECTED] = { "enabled", raw, .right = true },
		[CAUSE] = { "cause", FOR_MACHINES },
		[METRIC_PMU] = { of_metrics ? "pmu" : "metric_pmu", chosen },
		[METRIC_MODES] = { of_metrics ? "modes" : "metric_modes", chosen },
		[THRESHOLD] = { "threshold", chosen },
		[SOURCES] = { "pmus", of_metrics ? 0 : FOR_JSON },
		[OF_NODE] = { "of_node", of_metrics ? 0 : FOR_JSON },
		[LEFT_TO] = { "left_to", FOR_JSON },
	};
	struct table table = { key, COLUMNS(columns), audience_of(tables->view.format),
			       .continues = !json && !text_equal(key, "counts"),
			       .bare = !tables->view.verbose };
	return report_table(tables->report, table);
}

static struct cell range_of(struct report *report, const struct reading *reading,
			    struct unit_scale scale)
{
	return cell_printf(report, "%.*f to %.*f", scale.decimals, reading->low / scale.size,
			   scale.decimals, reading->high / scale.size);
}

static void fill_value(const struct tables *tables, struct report *report, struct cell *cells,
		       const char *name, const char *unit, const struct reading *reading)
{
	double value = (double)reading->value,
	       margin = reading->has_interval ? reading_margin(reading) : 0;
	struct unit_scale scale = scale_for(unit, 0, SCALING_FIXED);
	scale.decimals = *unit ? 3 : 0;
	if (reading_has_value(reading) && reading->has_interval && margin < value)
		cells[MARGIN] = cell_printf(report, "± %.2f%%", 100 * margin / value);
	else if (reading_has_value(reading) && margin > 0)
		cells[MARGIN] = range_of(report, reading, scale);
	bool small_mean = value < 100 && value != (double)(int)value;
	scale.decimals = text_equal(unit, "bytes") ? 2 : scale.decimals ?: small_mean;
	cells[TIME] = tables->time;
	cells[EVENT] = cell_text(name);
	cells[WORTH] = cell_of_reading(report, reading, unit);
	cells[VALUE] = cell_toned(cell_scaled(cells[WORTH], scale), TONE_STRONG);
	cells[SCALED_UNIT] = cell_text(reading_has_value(reading) ? scale.unit : NULL);
	cells[CAUSE] = cell_text(reading->reason.cause);
	if (stat_is_left_to_others(reading->reason))
		cells[LEFT_TO] =
			cell_text(reading->reason.cause == left_to_pass.cause ? "pass" : "rank");
}

static void fill_subject(const struct tables *tables, struct report *report, struct cell *cells,
			 const struct subject *subject)
{
	bool for_people = audience_of(tables->view.format) == FOR_PEOPLE;
	if (subject->tid) {
		cells[THREAD_LABEL] = cell_printf(report, "%s-%d", subject->comm, subject->tid);
		cells[PID] = cell_number(subject->pid, 0);
		cells[TID] = cell_number(subject->tid, 0);
		cells[THREAD] = cell_text(subject->comm);
	}
	cells[PLACE] = subject->cpu < 0 || for_people ? cell_text(subject->place)
						      : cell_number(subject->cpu, 0);
	cells[CPU_COUNT] = cell_number(subject->cpu_count, 0);
	cells[CGROUP] = cell_text(subject->cgroup);
}

static void fill_derived(struct report *report, struct cell *cells, const struct line *line)
{
	const struct reading *metric = &line->derived;
	cells[METRIC] = cell_text(line->derivation->name);
	cells[METRIC_VALUE] = cell_of_reading(report, metric, line->derivation->unit);
	if (line->generated)
		cells[REMARK] = cell_text("generated: user + kernel");
	if (line->generated || !reading_has_value(metric))
		return;
	struct unit_scale scale =
		scale_for(line->derivation->unit, (double)metric->value, SCALING_USUAL);
	cells[DERIVED] = cell_number(metric->value / scale.size, 2);
	cells[REMARK] = cell_text(scale.unit);
	if (metric->status != line->result.reading.status)
		cells[REMARK] = cell_toned(cell_printf(report, "%s (%s)", scale.unit,
						       tally_status_name(metric->status)),
					   tone_of_status(metric->status));
}

static void fill_metric(const struct tables *tables, struct report *report, struct cell *cells,
			const struct metric_line *line)
{
	static const char *const states[] = { [THRESHOLD_BELOW] = "below", "unsure", "above" };
	static const char *const remarks[] = { [THRESHOLD_UNSURE] = "may be past its threshold",
					       "past its threshold" };
	const struct reading *reading = &line->result.reading;
	const char *unit = line->metric->unit;
	fill_subject(tables, report, cells, &line->row->subject);
	fill_value(tables, report, cells, line->label, unit, reading);
	/* It keeps its unit. A percentage of a percentage would be taken for points. */
	struct unit_scale scale = { unit, 1,
				    *unit == '%' ? 1 : decimals_for((double)reading->value) };
	cells[VALUE] = cell_scaled(cells[VALUE], scale);
	cells[SCALED_UNIT] = cell_text(reading_has_value(reading) ? unit : NULL);
	if (reading_has_value(reading) && reading->has_interval)
		cells[MARGIN] = range_of(report, reading, scale);
	cells[REMARK] = cell_toned(cell_text(remarks[line->result.threshold]), TONE_WARNING);
	cells[METRIC] = cell_text(line->metric->name);
	cells[METRIC_VALUE] = cells[WORTH];
	cells[METRIC_PMU] = cell_text(line->metric->pmu);
	cells[THRESHOLD] = cell_text(states[line->result.threshold]);
	if (line->modes)
		cells[METRIC_MODES] =
			cell_printf(report, "%s", event_scope_letters(line->modes).text + 1);
	if (audience_of(tables->view.format) != FOR_PEOPLE)
		cells[EVENT] = cells[VALUE] = CELL_NONE;
}

static void fill_line(const struct tables *tables, struct report *report, struct cell *cells,
		      const struct line *line)
{
	fill_subject(tables, report, cells, &line->row->subject);
	fill_value(tables, report, cells, line->name, line->event->unit, &line->result.reading);
	if (line->derivation)
		fill_derived(report, cells, line);
	if (!line->generated && line->event->source != SOURCE_USAGE) {
		cells[RAW] = cell_number(line->result.raw, 0);
		cells[RUNNING] = cell_number(line->result.running, 0);
		cells[EXPECTED] = cell_number(line->result.expected, 0);
	}
	VEC_EACH(code, &line->event->codes)
		if (code->pmu)
			cells[SOURCES] = cell_append(report, cells[SOURCES], code->pmu->name);
	if (stat_is_of_node(tables->stat, line->event))
		cells[OF_NODE] = cell_boolean(true);
}

static bool make_count(const void *state, size_t index, struct report *report, struct cell *cells)
{
	const struct tables *tables = state;
	struct line line = stat_line(&tables->lines, index);
	bool among_times = line.event->optional && line.event->usage >= USAGE_WALL_TIME &&
			   line.event->usage <= USAGE_SYSTEM_TIME;
	/* In JSON, a total is among the metrics. */
	if (tables->view.format == FORMAT_JSON ? line.generated : among_times)
		return false;
	fill_line(tables, report, cells, &line);
	return true;
}

/* The chosen ones, and then in JSON the derived value of each line that has one. */
static bool make_metric(const void *state, size_t index, struct report *report, struct cell *cells)
{
	const struct tables *tables = state;
	if (index < tables->metrics.count) {
		fill_metric(tables, report, cells, &tables->metrics.items[index]);
		return true;
	}
	struct line line = stat_line(&tables->lines, index - tables->metrics.count);
	if (!line.derivation)
		return false;
	fill_line(tables, report, cells, &line);
	cells[WORTH] = cells[METRIC_VALUE];
	cells[CAUSE] = cell_text(line.derived.reason.cause);
	cells[EVENT] = cell_text(line.event->name);
	return true;
}

/* The times close the table, unless they are in it already; JSON always has them. */
static void add_times(const struct tables *tables, struct table *table)
{
	const struct result *usage = tables->lines.results->usage;
	for (enum usage_field field = USAGE_WALL_TIME; field <= USAGE_SYSTEM_TIME; field++) {
		bool listed = false;
		VEC_EACH(event, &tables->stat->events.events)
			listed |= event->usage == field && !event->optional;
		bool for_people = !listed && reading_has_value(&usage[field].reading);
		if (!usage[field].applies || (!for_people && tables->view.format != FORMAT_JSON))
			continue;
		struct cell cells[COLUMN_COUNT] = { 0 };
		fill_value(tables, tables->report, cells, stat_time_name(field), "ns",
			   &usage[field].reading);
		report_row(tables->report, table, cells);
	}
}

static void add_run_times(const struct stat_result *stat, struct report *report)
{
	static const struct column columns[] = {
		{ "run", FOR_ALL, .right = true },
		{ "wall_time", FOR_ALL, "wall-time (ms)", .right = true },
	};
	struct table *table =
		report_table(report, (struct table){ "wall_times", COLUMNS(columns), FOR_ALL });
	struct unit_scale scale = scale_for("ns", 0, SCALING_FIXED);
	scale.decimals = 3;
	for (size_t i = 0; i < stat->outcome.wall_times.count; i++) {
		struct cell time =
			cell_scaled(cell_number(stat->outcome.wall_times.items[i], 0), scale);
		report_row(report, table, (struct cell[]){ cell_number(i + 1, 0), time });
	}
}

static const char *quote_command(struct report *report, char *const *argv)
{
	const char *text = "";
	for (; *argv && strlen(text) <= TITLE_MAX; argv++) {
		bool plain = **argv;
		for (const char *at = *argv; plain && *at; at++)
			plain = isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at) ||
				*at & 0x80;
		const char *quote = plain ? "" : strchr(*argv, '\'') ? "\"" : "'";
		text = report_printf(report, "%s%s%s%.*s%s", text, *text ? " " : "", quote,
				     TITLE_MAX + 1, *argv, quote);
	}
	return text;
}

const char *stat_describe_target(const struct stat_result *stat, struct report *report)
{
	const struct stat_target *typed = &stat->request->target;
	const char *text = stat->experiment.target.kind == TARGET_COMMAND
				   ? quote_command(report, stat->experiment.argv)
			   : typed->app	 ? report_printf(report, "app %s", typed->app)
			   : typed->pids ? report_printf(report, "process %s", typed->pids)
			   : typed->tids ? report_printf(report, "thread %s", typed->tids)
			   : typed->cpus ? report_printf(report, "CPU %s", typed->cpus)
					 : "the whole system";
	return report_shorten(report, text, TITLE_MAX);
}

void stat_describe_runs(const struct stat_result *stat, size_t runs, struct report *report)
{
	const struct outcome *outcome = &stat->outcome;
	const struct target *target = &stat->experiment.target;
	struct cell words = cell_list(NULL);
	for (char *const *word = stat->experiment.argv; *word; word++)
		words = cell_append(report, words, *word);
	report_field(report, "command", words);
	report_field(report, "runs", cell_number(runs, 0));
	report_field(report, "rounds", cell_number(outcome->rounds, 0));
	report_field(report, "passes", cell_number(stat->arrangement.plan.passes, 0));
	report_field(report, "turns", cell_number(outcome->turns, 0));
	report_field(report, "pinned", cell_boolean(stat->arrangement.pinned));
	if (stat->experiment.timing.interval)
		report_field(report, "summary", cell_boolean(true));
	if (is_member(&stat->request->member) && target->kind != TARGET_COMMAND &&
	    (!stat->request->target.system_wide || target->cpus || target->cgroups.count))
		report_field(report, "may_overlap", cell_boolean(true));
	if (stat->request->saved.pass)
		stat_describe_pass(stat, report);
}

static void add_title(const struct stat_result *stat, struct report *report)
{
	const struct outcome *outcome = &stat->outcome;
	size_t passes = stat->arrangement.plan.passes;
	bool in_passes = passes > 1 && stat->experiment.run_each_pass;
	report->title = report_printf(
		report, "Counts for: %s%s%s", stat_describe_target(stat, report),
		in_passes ? report_printf(report, "  (%zu passes)", passes) : "",
		outcome->rounds > 1 ? report_printf(report, "  (mean of %zu %s)", outcome->rounds,
						    in_passes ? "rounds" : "runs")
				    : "");
}

/* The facts with which `topdown --import` analyses the results elsewhere. */
static struct tally_error *describe_machine(const struct stat_result *stat, struct report *report)
{
	struct circumstances here = stat->binding.set.circumstances;
	if (!stat_has_metrics(stat->request))
		TRY(stat_read_circumstances(stat->request, &(struct event_list){ 0 }, &here));
	struct column columns[1 + LITERAL_COUNT] = { { "cpu_id", FOR_JSON } };
	struct cell cells[1 + LITERAL_COUNT] = { cell_text_or_null(here.cpu_id) };
	for (enum literal literal = 0; literal < LITERAL_COUNT; literal++) {
		columns[1 + literal] = (struct column){ fact_name(literal), FOR_JSON };
		cells[1 + literal] = cell_number(here.facts[literal], 0);
	}
	report_row(report,
		   report_table(report, (struct table){ "machine", COLUMNS(columns), FOR_JSON }),
		   cells);
	return NULL;
}

static struct tally_error *add_tables(const struct stat_result *stat, const struct results *results,
				      struct stat_view view, struct report *report)
{
	bool final = results == &stat->outcome.results, json = view.format == FORMAT_JSON;
	/* They last as long as @report, which may ask for their rows only when it is rendered. */
	struct tables *tables;
	TRY_ALLOC(ARENA_NEW(&report->arena, tables, 1));
	*tables = (struct tables){ stat, view, report };
	TRY(stat_lines(stat, results, &report->arena, &tables->lines));
	if (!final) {
		tables->time = cell_number((long double)results->time / 1e9, 3);
		report_field(report, "time", tables->time);
	}
	size_t lines = stat->request->listing.only_metrics ? 0 : tables->lines.count;
	/* Metrics cannot be added up, so merge needs the counts. */
	report_rows(report, add_table(tables, "counts"),
		    json && view.for_merge ? tables->lines.count : lines, make_count, tables);
	/* Those that the caller has chosen are the caller's to show. */
	if (!stat->request->metrics.chosen) {
		TRY(stat_metric_lines(&tables->lines, &report->arena, &tables->metrics));
		report_rows(report, add_table(tables, "metrics"),
			    tables->metrics.count + (json ? lines : 0), make_metric, tables);
	}
	if (json || (final && !stat->request->listing.only_metrics))
		add_times(tables, add_table(tables, "times"));
	return NULL;
}

struct tally_error *stat_add_counts(const struct stat_result *stat, struct report *report)
{
	TRY(add_tables(stat, &stat->outcome.results, (struct stat_view){ FORMAT_JSON }, report));
	return describe_machine(stat, report);
}

struct tally_error *stat_report_interval(const struct stat_result *stat,
					 const struct results *interval, struct stat_view view,
					 bool first, struct report *report)
{
	TRY(add_tables(stat, interval, view, report));
	return first && view.format == FORMAT_JSON ? describe_machine(stat, report) : NULL;
}

struct tally_error *stat_report(const struct stat_result *stat, struct stat_view view,
				struct report *report)
{
	TRY(stat_explain(stat, report));
	if (stat->request->method.only_plan) {
		stat_report_plan(stat, report);
		return NULL;
	}
	add_title(stat, report);
	stat_describe_runs(stat, stat->outcome.runs, report);
	if (!stat->regions)
		TRY(add_tables(stat, &stat->outcome.results, view, report));
	if (view.format == FORMAT_JSON)
		TRY(describe_machine(stat, report));
	if (stat->experiment.keep_wall_times)
		add_run_times(stat, report);
	return NULL;
}
