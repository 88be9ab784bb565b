/* The report of a summary of regions. */
#include <inttypes.h>
#include <sys/param.h>

#include "count/metrics/derived.h"
#include "lib/regions/summary.h"
#include "report/complaints.h"
#include "report/readings.h"

enum {
	PID,
	TID,
	THREAD,
	REGION,
	CALLS,
	EVENT,
	TOTAL,
	MEAN,
	LEAST,
	MOST,
	WORTH,
	OVERHEAD,
	DERIVED,
	CAUSE,
	COLUMN_COUNT,
};

static struct cell show_margin(struct report *texts, struct cell total)
{
	double value = (double)total.reading->value;
	return value > 0 ? cell_printf(texts, "± %.2f%%", 100 * (total.reading->high / value - 1))
			 : CELL_NONE;
}

static const struct column columns[COLUMN_COUNT] = {
	[PID] = { "pid", FOR_MACHINES },
	[TID] = { "tid", FOR_MACHINES },
	[THREAD] = { "thread", FOR_ALL },
	[REGION] = { "region", FOR_ALL },
	[CALLS] = { "calls", FOR_ALL, .right = true },
	[EVENT] = { "event", FOR_ALL },
	[TOTAL] = { "value", FOR_ALL, "total",
		    PARTS(VALUE_PART(FOR_ALL), { "95% interval", FOR_PEOPLE, .right = true,
						 .part = PART_MARGIN, .show = show_margin }) },
	[MEAN] = { "mean", FOR_ALL, .right = true },
	[LEAST] = { "min", FOR_ALL, .right = true },
	[MOST] = { "max", FOR_ALL, .right = true },
	[WORTH] = { "", FOR_ALL,
		    PARTS(UNIT_PART(FOR_ALL), STATUS_PART(FOR_ALL), COVERAGE_PART(FOR_ALL),
			  INTERVAL_PARTS()) },
	[OVERHEAD] = { "overhead", FOR_MACHINES },
	[DERIVED] = { "derived", FOR_PEOPLE },
	[CAUSE] = { "cause", FOR_MACHINES },
};

/* These two tables start with the same four columns. */
#define PLACE_COLUMNS                                                                              \
	{ "pid", FOR_JSON }, { "tid", FOR_JSON }, { "thread", FOR_JSON },                          \
	{                                                                                          \
		"region", FOR_JSON                                                                 \
	}
#define PLACE_CELLS(cells) (cells)[PID], (cells)[TID], (cells)[THREAD], (cells)[REGION]

static const struct column region_columns[] = {
	PLACE_COLUMNS,	       { "name", FOR_JSON },	{ "parent", FOR_JSON },
	{ "calls", FOR_JSON }, { "threads", FOR_JSON }, { "left_open", FOR_JSON },
};

static const struct column metric_columns[] = {
	PLACE_COLUMNS,
	{ "name", FOR_JSON },
	{ "value", FOR_JSON,
	  PARTS(VALUE_PART(FOR_JSON), UNIT_PART(FOR_JSON), STATUS_PART(FOR_JSON)) },
};

struct tables {
	struct summary *summary;
	const struct event_list *events;
	struct report *report;
	struct table *shown, *counts, *regions, *metrics;
	derivation_vec derivations;
	struct reading *readings;
	complaint_vec complaints;
	string_vec left_open, uneven;
};

/* The mean of the totals of the runs. One that never entered the region has a total of 0. */
static struct reading total_of(const struct summary *summary, const struct region *region,
			       size_t index)
{
	const struct event *event = &summary->plan->events->events.items[index];
	const struct region_count *count = &region->counts[index];
	size_t runs = summary->runs_of[index];
	if (event_is_absent(event) || !runs)
		return span_reading(&(struct span){ 0 }, event);
	if (!count->totals.count && count->valueless_run)
		return count->worst;

	struct spread totals = count->totals;
	while (totals.count < runs)
		spread_add(&totals, 0);
	struct reading total = count->worst;
	total.value = totals.mean;
	total.coverage = count->totals.count ? count->coverage / (double)count->totals.count : 1;
	if (count->valueless_run)
		reading_demote(&total, TALLY_PARTIAL,
			       (struct reason){ .cause = "some of the runs did not count it" });
	if (summary->cut_short.cause)
		reading_demote(&total, TALLY_PARTIAL, summary->cut_short);
	total.has_interval = runs > 1 && total.status != TALLY_PARTIAL;
	if (total.has_interval) {
		double margin = spread_margin_in_steps(&totals, event->scale);
		total.low = MAX((double)total.value - margin, 0);
		total.high = (double)total.value + margin;
	}
	return total;
}

static unsigned decimals_of(long double number)
{
	return number < 100 && number != (int)number ? 2 : 0;
}

static struct cell number_cell(long double number)
{
	return cell_number(number, decimals_of(number));
}

static void fill_count(const struct tables *tables, struct cell *cells, const struct region *region,
		       size_t index)
{
	const struct event *event = &tables->events->events.items[index];
	const struct region_count *count = &region->counts[index];
	const struct reading *total = &tables->readings[index];
	size_t runs = tables->summary->runs_of[index];
	long double calls = runs ? (long double)count->calls / runs : 0;
	cells[EVENT] = cell_text(event->name);
	cells[TOTAL] = cells[WORTH] =
		cell_toned(cell_of_reading(tables->report, total, event->unit), TONE_STRONG);
	cells[CAUSE] = cell_text(total->reason.cause);
	cells[MEAN] = cells[LEAST] = cells[MOST] = CELL_NO_VALUE;
	if (!reading_has_value(total))
		return;

	cells[CALLS] = number_cell(calls);
	cells[TOTAL].decimals = (uint8_t)decimals_of(total->value);
	cells[OVERHEAD] = cell_number((long double)count->overhead * event->scale / runs, 0);
	if (calls > 0)
		cells[MEAN] = number_cell(total->value / calls);
	if (count->whole_calls) {
		cells[LEAST] = number_cell((long double)count->least * event->scale);
		cells[MOST] = number_cell((long double)count->most * event->scale);
	}
}

/* Only ratios of two events: a region has no clock unless one was asked for. */
static void add_metric(const struct tables *tables, struct cell *cells, size_t index)
{
	struct derivation_inputs inputs = { tables->readings, tables->summary->plan->pass_of };
	VEC_EACH(derivation, &tables->derivations) {
		if (derivation->event != index || derivation->kind != DERIVED_RATIO)
			continue;
		struct reading metric = derivation_value(derivation, &inputs);
		const char *status = tally_status_name(metric.status);
		report_row(tables->report, tables->metrics,
			   (struct cell[]){
				   PLACE_CELLS(cells), cell_text(derivation->name),
				   cell_of_reading(tables->report, &metric, derivation->unit) });
		bool as_its_row = metric.status == tables->readings[index].status;
		if (reading_has_value(&metric))
			cells[DERIVED] = cell_printf(
				tables->report, "%.2f %s%s", (double)metric.value, derivation->unit,
				as_its_row ? "" : report_printf(tables->report, " (%s)", status));
	}
}

/* Whether the passes entered it equally often, on average. */
static bool is_even(const struct summary *summary, const struct region *region)
{
	for (size_t i = 0; i < summary->plan->events->events.count; i++)
		if (region->counts[i].calls * summary->runs !=
		    region->all_calls * summary->runs_of[i])
			return false;
	return true;
}

/* People see the thread, the region and its calls only in its first row, as @heading has them. */
static void add_counts(struct tables *tables, const struct region *region, const struct cell *place,
		       struct cell heading[static 3])
{
	const struct event_list *events = tables->events;
	for (size_t i = 0; i < events->events.count; i++)
		tables->readings[i] = total_of(tables->summary, region, i);
	for (size_t i = 0; i < events->events.count; i++) {
		const struct event *event = &events->events.items[i];
		bool expected = !event->optional || !event_is_absent(event);
		struct cell cells[COLUMN_COUNT];
		memcpy(cells, place, sizeof(cells));
		fill_count(tables, cells, region, i);
		add_metric(tables, cells, i);
		report_row(tables->report, tables->counts, cells);
		if (tables->readings[i].status != TALLY_EXACT) {
			complaints_add(tables->report, &tables->complaints, event->name,
				       &tables->readings[i], expected);
			tables->summary->inexact |= expected;
		}
		if (!expected)
			continue;
		memcpy(cells + THREAD, heading, 3 * sizeof(*heading));
		report_row(tables->report, tables->shown, cells);
		heading[0] = heading[1] = heading[2] = CELL_NONE;
	}
}

static void add_regions(struct tables *tables, const struct region *parent,
			const struct region *thread, const char *parent_path, int depth)
{
	struct report *report = tables->report;
	for (const struct region *region = parent->children; region; region = region->hh.next) {
		const char *path =
			parent_path ? report_printf(report, "%s/%s", parent_path, region->name)
				    : region->name;
		struct cell place[COLUMN_COUNT] = {
			[REGION] = cell_text(path),
			[CALLS] =
				number_cell((long double)region->all_calls / tables->summary->runs),
		};
		if (thread) {
			place[PID] = cell_number(thread->pid, 0);
			place[TID] = cell_number(thread->tid, 0);
			place[THREAD] = cell_text(thread->comm);
		}
		report_row(report, tables->regions,
			   (struct cell[]){
				   PLACE_CELLS(place),
				   cell_text(region->name),
				   parent_path ? cell_text(parent_path) : CELL_NO_VALUE,
				   place[CALLS],
				   cell_number((long double)region->threads / tables->summary->runs,
					       0),
				   cell_number(region->unended, 0),
			   });
		if (region->unended)
			names_add(report, &tables->left_open, path);
		if (!is_even(tables->summary, region))
			names_add(report, &tables->uneven, path);
		add_counts(
			tables, region, place,
			(struct cell[]){ cell_text(thread ? thread->name : NULL),
					 cell_printf(report, "%*s%s", 2 * depth, "", region->name),
					 place[CALLS] });
		add_regions(tables, region, thread, path, depth + 1);
	}
}

static void add_notes(struct tables *tables)
{
	struct summary *summary = tables->summary;
	struct report *report = tables->report;
	VEC_EACH(remark, &summary->remarks)
		REPORT_WARN(report, NULL, "%s%s%s",
			    remark->failure ? "some regions were not measured: " : "", remark->text,
			    remark->times > 1
				    ? report_printf(report, " (%" PRIu64 " times)", remark->times)
				    : "");
	if (tables->left_open.count)
		REPORT_WARN(report,
			    "end each region in the thread that began it, the innermost first",
			    "left open: %s", names_list(report, &tables->left_open));
	if (tables->uneven.count)
		REPORT_WARN(report,
			    "make the program repeatable, or compare the means and not the totals",
			    "the passes did not do the same work: they entered %s a "
			    "different number of times",
			    names_list(report, &tables->uneven));
	complaints_tell(report, &tables->complaints);
	summary->inexact |= summary->remarks.count > 0;
}

struct tally_error *summary_report(struct summary *summary, struct report *report)
{
	struct tables tables = {
		summary,
		summary->plan->events,
		report,
		.shown = report_table(report,
				      (struct table){ "shown", COLUMNS(columns), FOR_PEOPLE }),
		.regions = report_table(
			report, (struct table){ "regions", COLUMNS(region_columns), FOR_JSON }),
	};
	tables.counts =
		report_table(report, (struct table){ "counts", COLUMNS(columns), FOR_MACHINES });
	tables.metrics = report_table(
		report, (struct table){ "metrics", COLUMNS(metric_columns), FOR_JSON });
	TRY(derivations_find(&summary->arena, tables.events, &tables.derivations));
	TRY_ALLOC(ARENA_NEW(&summary->arena, tables.readings, tables.events->events.count));
	if (!summary->per_thread)
		add_regions(&tables, &summary->root, NULL, NULL, 0);
	for (const struct region *thread = summary->root.children; summary->per_thread && thread;
	     thread = thread->hh.next)
		add_regions(&tables, thread, thread, NULL, 0);
	add_notes(&tables);
	return NULL;
}
