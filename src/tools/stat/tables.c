#include "tools/stat/tables.h"

#include <ctype.h>
#include <sys/param.h>

#include "report/complaints.h"
#include "tools/stat/events.h"
#include "tools/stat/metrics.h"
#include "tools/stat/notes.h"
#include "tools/stat/passes.h"
#include "tools/stat/ranks.h"

enum {
	TITLE_MAX = 72,
};

enum {
	TIME,
	SHOWN_THREAD,
	PID,
	TID,
	THREAD,
	SHOWN_PLACE,
	PLACE,
	CPU_COUNT,
	CGROUP,
	SHOWN,
	SHOWN_UNIT,
	EVENT,
	VALUE,
	UNIT,
	SHOWN_MARGIN,
	STATUS,
	SHOWN_COVERAGE,
	COVERAGE,
	LOW,
	HIGH,
	SHOWN_METRIC,
	SHOWN_METRIC_UNIT,
	METRIC,
	METRIC_VALUE,
	METRIC_STATUS,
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

/* Those without an audience get one from the options. */
static const struct column all_columns[COLUMN_COUNT] = {
	[TIME] = { "time", .right = true, .width = 9 },
	[SHOWN_THREAD] = { "thread" },
	[PID] = { "pid" },
	[TID] = { "tid" },
	[THREAD] = { "thread" },
	[SHOWN_PLACE] = { "place" },
	[PLACE] = { "place" },
	[CPU_COUNT] = { "cpus" },
	[CGROUP] = { "cgroup" },
	[SHOWN] = { "value", FOR_PEOPLE, .right = true, .width = 15 },
	[SHOWN_UNIT] = { "unit", FOR_PEOPLE, .joined = true },
	[EVENT] = { "event", FOR_ALL },
	[VALUE] = { "value", FOR_MACHINES },
	[UNIT] = { "unit", FOR_MACHINES },
	[SHOWN_MARGIN] = { "95% interval", FOR_PEOPLE, .right = true, .width = 9 },
	[STATUS] = { "status", FOR_ALL },
	[SHOWN_COVERAGE] = { "coverage", FOR_PEOPLE, .right = true, .joined = true },
	[COVERAGE] = { "coverage", FOR_MACHINES },
	[LOW] = { "low", FOR_MACHINES },
	[HIGH] = { "high", FOR_MACHINES },
	[SHOWN_METRIC] = { "derived", FOR_PEOPLE, .right = true, .width = 6 },
	[SHOWN_METRIC_UNIT] = { "", FOR_PEOPLE, .joined = true },
	[METRIC] = { "metric", FOR_CSV },
	[METRIC_VALUE] = { "metric_value", FOR_CSV },
	[METRIC_STATUS] = { "metric_status", FOR_CSV },
	[RAW] = { "raw", .right = true },
	[RUNNING] = { "running", .right = true },
	[EXPECTED] = { "enabled", .right = true },
	[CAUSE] = { "cause", FOR_MACHINES },
	[METRIC_PMU] = { "metric_pmu" },
	[METRIC_MODES] = { "metric_modes" },
	[THRESHOLD] = { "threshold" },
	[SOURCES] = { "pmus", FOR_JSON },
	[OF_NODE] = { "of_node", FOR_JSON },
	[LEFT_TO] = { "left_to", FOR_JSON },
};

/* The metrics of JSON borrow the columns of the counts. */
static const struct {
	int column;
	const char *key;
} metric_keys[] = {
	{ METRIC, "name" },
	{ METRIC_VALUE, "value" },
	{ UNIT, "unit" },
	{ METRIC_STATUS, "status" },
	{ LOW, "low" },
	{ HIGH, "high" },
	{ EVENT, "event" },
	{ COVERAGE, "coverage" },
	{ CAUSE, "cause" },
	{ METRIC_PMU, "pmu" },
	{ METRIC_MODES, "modes" },
	{ THRESHOLD, "threshold" },
	{ LEFT_TO, "left_to" },
};

struct tables {
	const struct stat_result *stat;
	struct stat_view view;
	struct report *report;
	struct column columns[COLUMN_COUNT], metric_columns[COLUMN_COUNT];
	struct lines lines;
	metric_line_vec metrics;
	struct cell time;
};

static void choose_columns(struct tables *tables)
{
	const struct experiment *experiment = &tables->stat->experiment;
	enum scope scope = experiment->split.scope;
	struct column *columns = memcpy(tables->columns, all_columns, sizeof(all_columns));
	if (experiment->timing.interval)
		columns[TIME].audience = FOR_PEOPLE | FOR_CSV;
	if (experiment->split.threads) {
		columns[SHOWN_THREAD].audience = FOR_PEOPLE;
		columns[PID].audience = columns[TID].audience = columns[THREAD].audience =
			FOR_MACHINES;
	}
	if (scope != SCOPE_ALL) {
		columns[SHOWN_PLACE] = (struct column){ scope_name(scope), FOR_PEOPLE };
		columns[PLACE] = (struct column){ scope_name(scope), FOR_MACHINES };
		columns[CPU_COUNT].audience = scope == SCOPE_CPU ? 0 : FOR_MACHINES;
	}
	if (experiment->target.cgroups.count)
		columns[CGROUP].audience = FOR_ALL;
	for (int column = RAW; tables->view.verbose && column <= EXPECTED; column++)
		columns[column].audience = FOR_ALL;
	if (stat_has_metrics(tables->stat->request)) {
		columns[EVENT].title = "event or metric";
		for (int column = METRIC_PMU; column <= THRESHOLD; column++)
			columns[column].audience = FOR_CSV;
	}
	/* The least widths keep one interval in line with the next. */
	for (int column = 0; !experiment->timing.interval && column < COLUMN_COUNT; column++)
		columns[column].width = 0;

	memcpy(tables->metric_columns, columns, SHOWN * sizeof(*columns));
	for (size_t i = 0; i < COUNT_OF(metric_keys); i++)
		tables->metric_columns[metric_keys[i].column] =
			(struct column){ metric_keys[i].key, FOR_JSON };
}

static struct cell value_cell(const struct reading *reading)
{
	return reading_has_value(reading) ? cell_number(reading->value, 0) : CELL_NO_VALUE;
}

static void fill_bounds(struct cell *cells, const struct reading *reading)
{
	struct cell unknown = reading->status == TALLY_ESTIMATED ? CELL_NO_VALUE : CELL_NONE;
	cells[LOW] = reading->has_interval ? cell_number(reading->low, 0) : unknown;
	cells[HIGH] = reading->has_interval ? cell_number(reading->high, 0) : unknown;
}

static void fill_for_people(struct report *report, struct cell *cells, const char *unit,
			    const struct reading *reading)
{
	bool time = text_equal(unit, "ns"), size = text_equal(unit, "bytes");
	double factor = time ? 1e-6 : size ? 0x1p-20 : 1, value = (double)reading->value;
	bool small_mean = value < 100 && value != (double)(int)value;
	cells[SHOWN] = cell_toned(
		cell_number(factor == 1 ? reading->value : value * factor, size	   ? 2
									   : *unit ? 3
										   : small_mean),
		TONE_STRONG);
	cells[SHOWN_UNIT] = cell_text(time ? "ms" : size ? "MiB" : unit);

	double margin =
		reading->has_interval ? MAX(reading->high - value, value - reading->low) : 0;
	if (reading->has_interval && margin < value)
		cells[SHOWN_MARGIN] =
			cell_text(report_printf(report, "± %.2f%%", 100 * margin / value));
	else if (margin > 0)
		cells[SHOWN_MARGIN] = cell_text(report_printf(report, "%.*f to %.*f", *unit ? 3 : 0,
							      reading->low * factor, *unit ? 3 : 0,
							      reading->high * factor));
	cells[SHOWN_COVERAGE] = cell_coverage(report, reading);
}

static void fill_value(const struct tables *tables, struct report *report, struct cell *cells,
		       const char *name, const char *unit, const struct reading *reading)
{
	cells[TIME] = tables->time;
	cells[SHOWN] = CELL_NO_VALUE;
	cells[EVENT] = cell_text(name);
	cells[VALUE] = value_cell(reading);
	cells[UNIT] = cell_text(unit);
	cells[STATUS] = cell_toned(cell_text(tally_status_name(reading->status)),
				   tone_of_status(reading->status));
	cells[COVERAGE] = cell_number(reading->coverage, 0);
	cells[CAUSE] = cell_text(reading->reason.cause);
	if (stat_is_left_to_others(reading->reason))
		cells[LEFT_TO] =
			cell_text(reading->reason.cause == left_to_pass.cause ? "pass" : "rank");
	fill_bounds(cells, reading);
	if (reading_has_value(reading))
		fill_for_people(report, cells, unit, reading);
}

static void fill_subject(struct report *report, struct cell *cells, const struct subject *subject)
{
	if (subject->tid) {
		cells[SHOWN_THREAD] =
			cell_text(report_printf(report, "%s-%d", subject->comm, subject->tid));
		cells[PID] = cell_number(subject->pid, 0);
		cells[TID] = cell_number(subject->tid, 0);
		cells[THREAD] = cell_text(subject->comm);
	}
	cells[SHOWN_PLACE] = cell_text(subject->place);
	cells[PLACE] = subject->cpu >= 0 ? cell_number(subject->cpu, 0) : cell_text(subject->place);
	cells[CPU_COUNT] = cell_number(subject->cpu_count, 0);
	cells[CGROUP] = cell_text(subject->cgroup);
}

static void fill_metric(struct report *report, struct cell *cells, const struct line *line)
{
	const struct reading *metric = &line->derived;
	cells[METRIC] = cell_text(line->derivation->name);
	cells[METRIC_VALUE] = value_cell(metric);
	cells[METRIC_STATUS] = cell_text(tally_status_name(metric->status));
	if (line->generated)
		cells[SHOWN_METRIC_UNIT] = cell_text("generated: user + kernel");
	if (line->generated || !reading_has_value(metric))
		return;
	static const char rate_units[][4] = { "/s", "K/s", "M/s", "G/s" };
	long double shown = metric->value;
	const char *unit = line->derivation->unit;
	for (size_t i = 1;
	     line->derivation->kind == DERIVED_RATE && i < COUNT_OF(rate_units) && shown >= 1000;
	     i++) {
		shown /= 1000;
		unit = rate_units[i];
	}
	bool as_its_row = metric->status == line->result.reading.status;
	cells[SHOWN_METRIC] = cell_number(shown, 2);
	cells[SHOWN_METRIC_UNIT] =
		as_its_row ? cell_text(unit)
			   : cell_toned(cell_text(report_printf(report, "%s (%s)", unit,
								tally_status_name(metric->status))),
					tone_of_status(metric->status));
}

static bool is_time(const struct event *event)
{
	return event->usage >= USAGE_WALL_TIME && event->usage <= USAGE_SYSTEM_TIME;
}

static bool make_chosen_metric(const void *state, size_t index, struct report *report,
			       struct cell *cells)
{
	static const char *const states[] = { [THRESHOLD_BELOW] = "below", "unsure", "above" };
	static const char *const remarks[] = { [THRESHOLD_UNSURE] = "may be past its threshold",
					       "past its threshold" };
	const struct tables *tables = state;
	const struct metric_line *line = &tables->metrics.items[index];
	const struct reading *reading = &line->result.reading;
	const char *unit = line->metric->unit;
	fill_subject(report, cells, &line->row->subject);
	fill_value(tables, report, cells, line->label, unit, reading);
	if (reading_has_value(reading)) {
		unsigned decimals = *unit == '%' ? 1 : decimals_for((double)reading->value);
		cells[SHOWN] = cell_toned(cell_number(reading->value, decimals), TONE_STRONG);
		cells[SHOWN_UNIT] = cell_text(unit);
		/* A percentage of a percentage would be taken for points. */
		cells[SHOWN_MARGIN] =
			reading->has_interval
				? cell_text(report_printf(report, "%.*f to %.*f", decimals,
							  reading->low, decimals, reading->high))
				: CELL_NONE;
	}
	cells[SHOWN_METRIC_UNIT] =
		cell_toned(cell_text(remarks[line->result.threshold]), TONE_WARNING);
	cells[METRIC] = cell_text(line->metric->name);
	cells[METRIC_VALUE] = cells[VALUE];
	cells[METRIC_STATUS] = cells[STATUS];
	cells[METRIC_PMU] = cell_text(line->metric->pmu);
	cells[THRESHOLD] = cell_text(states[line->result.threshold]);
	if (line->modes)
		cells[METRIC_MODES] = cell_text(
			report_printf(report, "%s", event_scope_letters(line->modes).text + 1));
	enum format format = tables->view.format;
	if (format == FORMAT_JSON || format == FORMAT_CSV)
		cells[EVENT] = cells[VALUE] = CELL_NONE;
	return true;
}

static const string_vec *name_pmus(struct report *report, const struct event *event)
{
	static const string_vec none;
	string_vec *names;
	bool whole = ARENA_NEW(&report->arena, names, 1);
	VEC_EACH(code, &event->codes)
		whole = whole && VEC_PUSH(&report->arena, names, code->pmu->name);
	report->out_of_memory |= !whole;
	return whole ? names : &none;
}

static void fill_line(const struct tables *tables, struct report *report, struct cell *cells,
		      const struct line *line)
{
	fill_subject(report, cells, &line->row->subject);
	fill_value(tables, report, cells, line->name, line->event->unit, &line->result.reading);
	if (line->derivation)
		fill_metric(report, cells, line);
	if (!line->generated && line->event->source != SOURCE_USAGE) {
		cells[RAW] = cell_number(line->result.raw, 0);
		cells[RUNNING] = cell_number(line->result.running, 0);
		cells[EXPECTED] = cell_number(line->result.expected, 0);
	}
	if (line->event->codes.count && line->event->codes.items[0].pmu)
		cells[SOURCES] = cell_list(name_pmus(report, line->event));
	if (stat_is_of_node(tables->stat, line->event))
		cells[OF_NODE] = cell_boolean(true);
}

static bool make_shown_count(const void *state, size_t index, struct report *report,
			     struct cell *cells)
{
	const struct tables *tables = state;
	struct line line = stat_line(&tables->lines, index);
	if (line.event->optional && is_time(line.event))
		return false;
	fill_line(tables, report, cells, &line);
	return true;
}

static bool make_json_count(const void *state, size_t index, struct report *report,
			    struct cell *cells)
{
	const struct tables *tables = state;
	struct line line = stat_line(&tables->lines, index);
	if (line.generated)
		return false;
	fill_line(tables, report, cells, &line);
	return true;
}

/* The chosen ones, and then the derived value of each line that has one. */
static bool make_json_metric(const void *state, size_t index, struct report *report,
			     struct cell *cells)
{
	const struct tables *tables = state;
	if (index < tables->metrics.count)
		return make_chosen_metric(state, index, report, cells);
	struct line line = stat_line(&tables->lines, index - tables->metrics.count);
	if (!line.derivation)
		return false;
	fill_line(tables, report, cells, &line);
	cells[COVERAGE] = cell_number(line.derived.coverage, 0);
	cells[CAUSE] = cell_text(line.derived.reason.cause);
	cells[UNIT] = cell_text(line.derivation->unit);
	cells[EVENT] = cell_text(line.event->name);
	fill_bounds(cells, &line.derived);
	return true;
}

/* The times close the table, unless they are in it already; JSON always has them. */
static void add_times(const struct tables *tables, struct table *table, bool for_json)
{
	const struct result *usage = tables->lines.results->usage;
	for (enum usage_field field = USAGE_WALL_TIME; field <= USAGE_SYSTEM_TIME; field++) {
		bool listed = false;
		VEC_EACH(event, &tables->stat->events.events)
			listed |= event->usage == field && !event->optional;
		bool for_people = !listed && reading_has_value(&usage[field].reading);
		if (!usage[field].applies || (!for_people && !for_json))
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
		{ "wall-time (ms)", FOR_PEOPLE, .right = true },
		{ "wall_time", FOR_MACHINES },
	};
	struct table *table =
		report_table(report, (struct table){ "wall_times", COLUMNS(columns), FOR_ALL });
	for (size_t i = 0; i < stat->outcome.wall_times.count; i++) {
		long double time = stat->outcome.wall_times.items[i];
		report_row(report, table,
			   (struct cell[]){ cell_number(i + 1, 0), cell_number(time / 1e6, 3),
					    cell_number(time, 0) });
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
	const char *text = stat->experiment.target.kind == TARGET_COMMAND
				   ? quote_command(report, stat->experiment.argv)
			   : stat->request->target.app
				   ? report_printf(report, "app %s", stat->request->target.app)
			   : stat->request->target.pids
				   ? report_printf(report, "process %s", stat->request->target.pids)
			   : stat->request->target.tids
				   ? report_printf(report, "thread %s", stat->request->target.tids)
			   : stat->request->target.cpus
				   ? report_printf(report, "CPU %s", stat->request->target.cpus)
				   : "the whole system";
	return report_keep(report, text_shorten(&report->arena, text, TITLE_MAX));
}

void stat_describe_runs(const struct stat_result *stat, size_t runs, struct report *report)
{
	const struct outcome *outcome = &stat->outcome;
	const struct target *target = &stat->experiment.target;
	string_vec *words;
	if (ARENA_NEW(&report->arena, words, 1)) {
		words->items = (const char **)stat->experiment.argv;
		while (words->items[words->count])
			words->count++;
		report_field(report, "command", cell_list(words));
	}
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

static void add_heading(const struct stat_result *stat, struct report *report)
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
	stat_describe_runs(stat, outcome->runs, report);
}

/* With which results can be analysed elsewhere. */
static struct tally_error *describe_machine(const struct stat_result *stat, struct report *report)
{
	static const struct column columns[] = {
		{ "cpu_id", FOR_JSON },	      { "smt_on", FOR_JSON },
		{ "core_wide", FOR_JSON },    { "system_tsc_freq", FOR_JSON },
		{ "has_pmem", FOR_JSON },     { "slots", FOR_JSON },
		{ "num_cpus", FOR_JSON },     { "num_cpus_online", FOR_JSON },
		{ "num_cores", FOR_JSON },    { "num_dies", FOR_JSON },
		{ "num_packages", FOR_JSON },
	};
	struct circumstances here = stat->binding.set.circumstances;
	if (!stat_has_metrics(stat->request))
		TRY(stat_read_circumstances(stat->request, &(struct event_list){ 0 }, &here));
	report_row(report,
		   report_table(report, (struct table){ "machine", COLUMNS(columns), FOR_JSON }),
		   (struct cell[]){
			   here.cpu_id ? cell_text(here.cpu_id) : CELL_NO_VALUE,
			   cell_number(here.smt_on, 0),
			   cell_number(here.core_wide, 0),
			   cell_number(here.system_tsc_freq, 0),
			   cell_number(here.has_pmem, 0),
			   cell_number(here.slots, 0),
			   cell_number(here.num_cpus, 0),
			   cell_number(here.num_cpus_online, 0),
			   cell_number(here.num_cores, 0),
			   cell_number(here.num_dies, 0),
			   cell_number(here.num_packages, 0),
		   });
	return NULL;
}

/* They last as long as @report, which may ask for their rows only when it is rendered. */
static struct tally_error *start_tables(const struct stat_result *stat,
					const struct results *results, struct stat_view view,
					struct report *report, struct tables **tables)
{
	TRY_ALLOC(ARENA_NEW(&report->arena, *tables, 1));
	**tables = (struct tables){ stat, view, report };
	choose_columns(*tables);
	return stat_lines(stat, results, &report->arena, &(*tables)->lines);
}

static void add_shown_tables(const struct tables *tables, bool with_times)
{
	const struct stat_result *stat = tables->stat;
	struct report *report = tables->report;
	struct table table = { .columns = tables->columns,
			       .column_count = COLUMN_COUNT,
			       .audience = FOR_PEOPLE | FOR_CSV,
			       .bare = !tables->view.verbose };
	report_rows(report, report_table(report, table),
		    stat->request->listing.only_metrics ? 0 : tables->lines.count, make_shown_count,
		    tables);
	table.continues = true;
	report_rows(report, report_table(report, table), tables->metrics.count, make_chosen_metric,
		    tables);
	if (with_times && !stat->request->listing.only_metrics)
		add_times(tables, report_table(report, table), false);
}

static void add_json_tables(const struct tables *tables, bool with_metrics)
{
	const struct stat_result *stat = tables->stat;
	struct report *report = tables->report;
	struct table counts = { "counts", COLUMNS(tables->columns), FOR_JSON },
		     metrics = { "metrics", COLUMNS(tables->metric_columns), FOR_JSON },
		     times = { "times", COLUMNS(tables->columns), FOR_JSON };
	size_t lines = stat->request->listing.only_metrics ? 0 : tables->lines.count;
	/* Metrics cannot be added up, so merge needs the counts. */
	report_rows(report, report_table(report, counts),
		    tables->view.for_merge ? tables->lines.count : lines, make_json_count, tables);
	if (with_metrics)
		report_rows(report, report_table(report, metrics), tables->metrics.count + lines,
			    make_json_metric, tables);
	add_times(tables, report_table(report, times), true);
}

struct tally_error *stat_add_counts(const struct stat_result *stat, struct report *report)
{
	struct tables *tables;
	TRY(start_tables(stat, &stat->outcome.results, (struct stat_view){ FORMAT_JSON }, report,
			 &tables));
	add_json_tables(tables, false);
	return describe_machine(stat, report);
}

static struct tally_error *add_tables(const struct stat_result *stat, const struct results *results,
				      struct stat_view view, struct report *report)
{
	bool final = results == &stat->outcome.results;
	struct tables *tables;
	TRY(start_tables(stat, results, view, report, &tables));
	TRY(stat_metric_lines(&tables->lines, &report->arena, &tables->metrics));
	if (!final) {
		tables->time = cell_number((long double)results->time / 1e9, 3);
		report_field(report, "time", tables->time);
	}
	if (view.format == FORMAT_JSON)
		add_json_tables(tables, true);
	else
		add_shown_tables(tables, final);
	return NULL;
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
	add_heading(stat, report);
	if (!stat->regions)
		TRY(add_tables(stat, &stat->outcome.results, view, report));
	if (view.format == FORMAT_JSON)
		TRY(describe_machine(stat, report));
	if (stat->experiment.keep_wall_times)
		add_run_times(stat, report);
	return NULL;
}
