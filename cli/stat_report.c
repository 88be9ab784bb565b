/* The tables of `perftally stat`. */
#include <ctype.h>

#include "stat.h"

enum {
	TITLE_MAX = 72,
};

enum {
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
	CAUSE,
	COUNT_COLUMNS,
};

static const struct column count_columns[COUNT_COLUMNS] = {
	[SHOWN] = { "value", FOR_PEOPLE, .right = true },
	[SHOWN_UNIT] = { "unit", FOR_PEOPLE, .joined = true },
	[EVENT] = { "event", FOR_ALL },
	[VALUE] = { "value", FOR_MACHINES },
	[UNIT] = { "unit", FOR_MACHINES },
	[SHOWN_MARGIN] = { "95% interval", FOR_PEOPLE, .right = true },
	[STATUS] = { "status", FOR_ALL },
	[SHOWN_COVERAGE] = { "coverage", FOR_PEOPLE, .right = true, .joined = true },
	[COVERAGE] = { "coverage", FOR_MACHINES },
	[LOW] = { "low", FOR_MACHINES },
	[HIGH] = { "high", FOR_MACHINES },
	[SHOWN_METRIC] = { "derived", FOR_PEOPLE, .right = true },
	[SHOWN_METRIC_UNIT] = { "", FOR_PEOPLE, .joined = true },
	[METRIC] = { "metric", FOR_CSV },
	[METRIC_VALUE] = { "metric_value", FOR_CSV },
	[METRIC_STATUS] = { "metric_status", FOR_CSV },
	[CAUSE] = { "cause", FOR_MACHINES },
};

static const struct column metric_columns[] = {
	{ "name", FOR_JSON }, { "value", FOR_JSON }, { "unit", FOR_JSON },  { "status", FOR_JSON },
	{ "low", FOR_JSON },  { "high", FOR_JSON },  { "event", FOR_JSON },
};

static struct cell value_cell(const struct reading *reading)
{
	return reading_has_value(reading) ? cell_number(reading->value, 0) : CELL_NO_VALUE;
}

static struct cell bound_cell(const struct reading *reading, double bound)
{
	return reading->has_interval		    ? cell_number(bound, 0)
	       : reading->status == TALLY_ESTIMATED ? CELL_NO_VALUE
						    : CELL_NONE;
}

static void fill_value(struct report *report, struct cell *cells, const char *name,
		       const char *unit, const struct reading *reading)
{
	long double shown = reading->value;
	const char *shown_unit = unit;
	if (text_equal(unit, "ns")) {
		shown /= 1e6;
		shown_unit = "ms";
	} else if (text_equal(unit, "bytes")) {
		shown /= 1 << 20;
		shown_unit = "MiB";
	}
	unsigned decimals =
		*unit ? 2 + (shown_unit == unit || *unit == 'n')
		      : reading->has_interval && shown < 100 && shown != (uint64_t)shown;
	bool has_value = reading_has_value(reading);
	cells[SHOWN] =
		has_value ? cell_toned(cell_number(shown, decimals), TONE_STRONG) : CELL_NO_VALUE;
	cells[SHOWN_UNIT] = cell_text(has_value ? shown_unit : NULL);
	cells[EVENT] = cell_text(name);
	cells[VALUE] = value_cell(reading);
	cells[UNIT] = cell_text(unit);
	cells[STATUS] = cell_toned(cell_text(tally_status_name(reading->status)),
				   tone_of_status(reading->status));
	cells[COVERAGE] = cell_number(reading->coverage, 0);
	cells[LOW] = bound_cell(reading, reading->low);
	cells[HIGH] = bound_cell(reading, reading->high);
	cells[CAUSE] = cell_text(reading->reason.cause);

	double margin =
		reading->high - (double)reading->value > (double)reading->value - reading->low
			? reading->high - (double)reading->value
			: (double)reading->value - reading->low;
	if (reading->has_interval && reading->value > 0 && margin < 10 * reading->value)
		cells[SHOWN_MARGIN] = cell_text(
			report_printf(report, "± %.2f%%", 100 * margin / (double)reading->value));
	else if (reading->has_interval && margin > 0)
		cells[SHOWN_MARGIN] =
			cell_text(report_printf(report, "up to %.3g",
						reading->high * (shown_unit == unit ? 1
								 : *unit == 'n'	    ? 1e-6
										    : 0x1p-20)));
	/* Rounded down, so that only the whole run shows as 100%. */
	if (has_value && reading->coverage < 1)
		cells[SHOWN_COVERAGE] = cell_toned(
			cell_text(report_printf(report, "(%.1f%%)",
						(double)(uint64_t)(reading->coverage * 1000) / 10)),
			tone_of_status(reading->status));
}

static void fill_metric(struct report *report, struct cell *cells,
			const struct derivation *derivation, const struct reading *metric,
			enum tally_status row_status)
{
	cells[METRIC] = cell_text(derivation->name);
	cells[METRIC_VALUE] = value_cell(metric);
	cells[METRIC_STATUS] = cell_text(tally_status_name(metric->status));
	if (!reading_has_value(metric))
		return;
	static const char rate_units[][4] = { "/s", "K/s", "M/s", "G/s" };
	long double shown = metric->value;
	const char *unit = derivation->unit;
	for (size_t i = 1;
	     derivation->kind == DERIVED_RATE && i < COUNT_OF(rate_units) && shown >= 1000; i++) {
		shown /= 1000;
		unit = rate_units[i];
	}
	if (metric->status != row_status)
		unit = report_printf(report, "%s (%s)", unit, tally_status_name(metric->status));
	cells[SHOWN_METRIC] = cell_number(shown, 2);
	cells[SHOWN_METRIC_UNIT] = cell_toned(
		cell_text(unit),
		metric->status == row_status ? TONE_PLAIN : tone_of_status(metric->status));
}

/* The command as one could type it again, cut short if it is long. */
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
	int length = TITLE_MAX - 3;
	if (strlen(text) <= TITLE_MAX)
		return text;
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return report_printf(report, "%.*s...", length, text);
}

static void add_heading(struct stat_job *job)
{
	struct report *report = &job->report;
	const struct outcome *outcome = &job->outcome;
	size_t passes = job->arrangement.plan.passes;
	bool in_passes = passes > 1 && job->experiment.run_each_pass;
	report->title = report_printf(
		report, "Counts for: %s%s%s", quote_command(report, job->experiment.argv),
		in_passes ? report_printf(report, "  (%zu passes)", passes) : "",
		outcome->rounds > 1 ? report_printf(report, "  (mean of %zu %s)", outcome->rounds,
						    in_passes ? "rounds" : "runs")
				    : "");

	string_vec *words;
	if (ARENA_NEW(&report->arena, words, 1)) {
		words->items = (const char **)job->experiment.argv;
		while (words->items[words->count])
			words->count++;
		report_field(report, "command", cell_list(words));
	}
	report_field(report, "runs", cell_number(outcome->runs, 0));
	report_field(report, "rounds", cell_number(outcome->rounds, 0));
	report_field(report, "passes", cell_number(passes, 0));
	report_field(report, "turns", cell_number(outcome->turns, 0));
	report_field(report, "pinned", cell_boolean(job->arrangement.pinned));
}

bool stat_shows_event(const struct stat_job *job, const struct event *event)
{
	if (!event->optional || !event_is_absent(event) || event->source != SOURCE_CORE)
		return true;
	bool none_counted = !job->arrangement.plan.has_witness;
	return none_counted &&
	       (text_equal(event->meaning, "cycles") || text_equal(event->meaning, "instructions"));
}

/* The times close the table, unless they are in it already; JSON always has them. */
static void add_times(struct stat_job *job)
{
	static const char names[][12] = { [USAGE_WALL_TIME] = "wall-time",
					  "user-time",
					  "system-time" };
	struct report *report = &job->report;
	struct table *shown =
		report_table(report, (struct table){ COLUMNS(count_columns), FOR_PEOPLE | FOR_CSV,
						     .continues = true });
	struct table *all =
		report_table(report, (struct table){ "times", COLUMNS(count_columns), FOR_JSON });
	for (enum usage_field field = USAGE_WALL_TIME; field <= USAGE_SYSTEM_TIME; field++) {
		struct cell cells[COUNT_COLUMNS] = { 0 };
		fill_value(report, cells, names[field], "ns", &job->outcome.usage[field].reading);
		report_row(report, all, cells);
		bool listed = false;
		VEC_EACH(event, &job->events.events)
			listed |= event->usage == field && !event->optional;
		if (!listed)
			report_row(report, shown, cells);
	}
}

void stat_report_counts(struct stat_job *job)
{
	struct report *report = &job->report;
	size_t count = job->events.events.count;
	struct reading *readings;
	if (!ARENA_NEW(&report->arena, readings, count)) {
		report->out_of_memory = true;
		return;
	}
	for (size_t i = 0; i < count; i++)
		readings[i] = job->outcome.counts[i].reading;
	struct derivation_inputs inputs = {
		readings,
		job->arrangement.plan.pass_of,
		job->outcome.usage[USAGE_WALL_TIME].reading,
		job->outcome.usage[USAGE_CPU_TIME].reading,
	};

	add_heading(job);
	struct table *shown =
		report_table(report, (struct table){ COLUMNS(count_columns), FOR_PEOPLE | FOR_CSV,
						     .bare = true });
	add_times(job);
	struct table *counts =
		report_table(report, (struct table){ "counts", COLUMNS(count_columns), FOR_JSON });
	struct table *metrics = report_table(
		report, (struct table){ "metrics", COLUMNS(metric_columns), FOR_JSON });

	const struct derivation *derivation = job->derivations.items,
				*end = derivation + job->derivations.count;
	for (size_t i = 0; i < count; i++) {
		const struct event *event = &job->events.events.items[i];
		struct cell cells[COUNT_COLUMNS] = { 0 };
		fill_value(report, cells, event->name, event->unit, &readings[i]);
		if (derivation < end && derivation->event == i &&
		    derivation->kind != DERIVED_TOTAL) {
			struct reading metric = derivation_value(derivation, &inputs);
			fill_metric(report, cells, derivation++, &metric, readings[i].status);
		}
		if (!stat_shows_event(job, event))
			continue;
		report_row(report, counts, cells);
		if (!event->optional || !event->usage || event->usage > USAGE_SYSTEM_TIME)
			report_row(report, shown, cells);
	}

	VEC_EACH(each, &job->derivations) {
		const struct event *event = &job->events.events.items[each->event];
		if (!stat_shows_event(job, event))
			continue;
		struct reading metric = derivation_value(each, &inputs);
		report_row(report, metrics,
			   (struct cell[]){
				   cell_text(each->name),
				   value_cell(&metric),
				   cell_text(each->unit),
				   cell_text(tally_status_name(metric.status)),
				   bound_cell(&metric, metric.low),
				   bound_cell(&metric, metric.high),
				   cell_text(event->name),
			   });
		if (each->kind != DERIVED_TOTAL)
			continue;
		struct cell cells[COUNT_COLUMNS] = { [SHOWN_METRIC_UNIT] = cell_text(
							     "generated: user + kernel") };
		fill_value(report, cells, each->name, each->unit, &metric);
		report_row(report, shown, cells);
	}
}

void stat_report_plan(struct stat_job *job)
{
	static const struct column columns[] = {
		{ "pass", FOR_ALL, .right = true },
		{ "pmu", FOR_ALL, .title = "PMU" },
		{ "pinned", FOR_MACHINES },
		{ "events", FOR_ALL },
	};
	struct report *report = &job->report;
	const struct plan *plan = &job->arrangement.plan;
	report->title = report_printf(report, "Plan: %zu pass%s", plan->passes,
				      plan->passes == 1 ? "" : "es");
	report_field(report, "passes", cell_number(plan->passes, 0));
	report_field(report, "lower_bound", cell_number(plan->lower_bound, 0));
	report_field(report, "plans_refused", cell_number(job->arrangement.plans_refused, 0));
	report_field(report, "anchor",
		     plan->anchor ? cell_text(plan->anchor->name) : CELL_NO_VALUE);

	struct table *table =
		report_table(report, (struct table){ "groups", COLUMNS(columns), FOR_ALL });
	for (size_t i = plan->has_witness; i < plan->groups.count; i++) {
		const struct group *group = &plan->groups.items[i];
		string_vec *names;
		bool whole = ARENA_NEW(&report->arena, names, 1);
		for (size_t at = group->first; whole && at < group->first + group->count; at++) {
			const struct member *member = &plan->members.items[at];
			const char *role = member->role == ROLE_ANCHOR	 ? " (anchor)"
					   : member->role == ROLE_HELPER ? " (helper)"
									 : "";
			whole = VEC_PUSH(&report->arena, names,
					 report_printf(report, "%s%s", member->event->name, role));
		}
		report->out_of_memory |= !whole;
		if (whole)
			report_row(report, table,
				   (struct cell[]){
					   group->pass == PASS_EVERY
						   ? cell_text("all")
						   : cell_number(group->pass + 1, 0),
					   cell_text(group->pmu ? group->pmu->name : "software"),
					   cell_boolean(group->pinned),
					   cell_list(names),
				   });
	}
}
