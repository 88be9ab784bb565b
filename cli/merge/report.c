/* The tables and plots of `perftally merge`. */
#include <math.h>
#include <sys/param.h>

#include "cli/merge/merge.h"
#include "report/plot.h"
#include "report/readings.h"

enum {
	KIND,
	EVENT,
	NAME,
	LABEL,
	WITHIN,
	LEVEL,
	PARENT,
	UNIT,
	VALUE,
	SUM,
	MIN,
	MEAN,
	MAX,
	SCALED_UNIT,
	IMBALANCE,
	MIN_RANK,
	MAX_RANK,
	PEAK,
	VALUED,
	OF_NODE,
	PASS,
	CRITICAL,
	CRITICAL_OF,
	WORTH,
	INTERVAL,
	CAUSE,
	REGION,
	COLUMN_COUNT,

	MOST_PLOTS = 4,
};

struct merge_view {
	struct merge_result *result;
	const struct selection *selection;
	struct report *report;
	enum format format;
	size_t top;
};

static struct cell show_margin(struct report *texts, struct cell sum)
{
	double value = (double)sum.reading->value;
	return value > 0 ? cell_printf(texts, "±%.2f%%", 100 * reading_margin(sum.reading) / value)
			 : CELL_NONE;
}

static const struct column columns[COLUMN_COUNT] = {
	[KIND] = { "kind", FOR_CSV },
	[EVENT] = { "event", FOR_MACHINES },
	[NAME] = { "name", FOR_MACHINES },
	[LABEL] = { "", FOR_PEOPLE },
	[WITHIN] = { "within", FOR_MACHINES },
	[LEVEL] = { "level", FOR_JSON },
	[PARENT] = { "parent", FOR_JSON },
	[UNIT] = { "unit", FOR_MACHINES },
	[VALUE] = { "value", FOR_JSON },
	[SUM] = { "sum", FOR_ALL, PARTS(VALUE_PART(FOR_ALL), MARGIN_PART(.show = show_margin)) },
	[MIN] = { "min", FOR_ALL, .right = true },
	[MEAN] = { "mean", FOR_ALL, .right = true },
	[MAX] = { "max", FOR_ALL, .right = true },
	[SCALED_UNIT] = { "", FOR_PEOPLE, .joined = true },
	[IMBALANCE] = { "imbalance", FOR_ALL, .right = true, .order = 1 },
	[MIN_RANK] = { "min_rank", FOR_MACHINES },
	[MAX_RANK] = { "max_rank", FOR_MACHINES },
	[PEAK] = { "max at", FOR_PEOPLE, .right = true },
	[VALUED] = { "ranks", FOR_MACHINES },
	[OF_NODE] = { "of_node", FOR_MACHINES },
	[PASS] = { "pass", FOR_JSON },
	[CRITICAL] = { "critical_ranks", FOR_JSON },
	[CRITICAL_OF] = { "bottleneck of", FOR_PEOPLE, .order = 1 },
	[WORTH] = { "", FOR_ALL, .order = 1,
		    PARTS(STATUS_PART(FOR_ALL),
			  COVERAGE_PART(FOR_ALL, .title = "", .joined = true)) },
	[INTERVAL] = { "", FOR_MACHINES, PARTS(INTERVAL_PARTS()) },
	[CAUSE] = { "cause", FOR_MACHINES },
	[REGION] = { "region", FOR_MACHINES },
};

static struct unit_scale scale_of(const struct total *total)
{
	const char *unit = total->quantity->unit;
	struct unit_scale scale = scale_for(unit, (double)total->most, SCALING_FIXED);
	if (scale.size > 1)
		scale.decimals = text_equal(unit, "bytes") || total->most < 1e10;
	else if (total->quantity->kind == QUANTITY_COUNT && !*unit)
		scale.decimals = 0;
	return scale;
}

static void fill_spread(const struct merge_view *view, const struct total *total,
			struct cell *cells)
{
	struct unit_scale scale = scale_of(total);
	cells[MIN] = cell_scaled(cell_number(total->least, 0), scale);
	cells[MEAN] = cell_scaled(cell_number(total_mean(total), 0), scale);
	cells[MAX] = cell_scaled(cell_number(total->most, 0), scale);
	cells[SCALED_UNIT] = cell_text(scale.unit);
	cells[MIN_RANK] = cell_number(total->least_rank, 0);
	cells[MAX_RANK] = cell_number(total->most_rank, 0);
	if (total->most > total->least)
		cells[PEAK] = cell_printf(view->report, "%s %u", selection_noun(view->selection),
					  total->most_rank);
}

static void fill_count(const struct merge_view *view, const struct total *total, struct cell *cells)
{
	struct reading sum = total->sum;
	double imbalance = total_imbalance(total);
	bool is_wall_time = word_is_listed("wall-time duration_time", total->quantity->name);
	sum.has_interval &= !is_wall_time;
	cells[SUM] = cells[INTERVAL] =
		cell_toned(cell_scaled(cell_of_reading(view->report, &sum, NULL), scale_of(total)),
			   TONE_STRONG);
	cells[VALUE] = cells[is_wall_time ? MAX : SUM];
	cells[IMBALANCE] =
		cell_unseen_if(total->valued < 2 || isnan(imbalance), cell_percent(imbalance, 1));
}

static void fill_node(const struct merge_view *view, const struct total *total, struct cell *cells)
{
	cells[LEVEL] = cell_number(total->quantity->level, 0);
	cells[PARENT] = cell_text_or_null(total->quantity->parent);
	/* A pass has a part of the tree, and so no bottleneck. */
	cells[CRITICAL] = CELL_NO_VALUE;
	if (view->selection->passes > 1)
		return;
	cells[CRITICAL] = cell_number(total->critical, 0);
	cells[LABEL].depth = (uint8_t)(MAX(total->quantity->level, 1) - 1);
	if (total->critical)
		cells[CRITICAL_OF] =
			cell_printf(view->report, "%zu %s%s", total->critical,
				    selection_noun(view->selection), plural(total->critical));
}

static void add_total(const struct merge_view *view, struct table *table, const struct total *total)
{
	static const char kinds[][7] = { "count", "metric", "node" };
	const struct quantity *quantity = total->quantity;
	const struct reading *sum = &total->sum;
	bool is_count = quantity->kind == QUANTITY_COUNT;
	struct cell cells[COLUMN_COUNT] = {
		[KIND] = cell_text(kinds[quantity->kind]),
		[LABEL] = cell_text(total->label),
		[WITHIN] = cell_text(quantity->within),
		[REGION] = cell_text(quantity->region),
		[UNIT] = cell_text(quantity->unit),
		[MIN] = cell_unseen_if(true, CELL_NO_VALUE),
		[MEAN] = cell_unseen_if(is_count, CELL_NO_VALUE),
		[MAX] = cell_unseen_if(true, CELL_NO_VALUE),
		[VALUED] = cell_number(total->valued, 0),
		[OF_NODE] = cell_boolean(quantity->of_node),
		[WORTH] = cell_of_reading(view->report, sum, NULL),
		[CAUSE] = cell_text(sum->status == TALLY_EXACT ? NULL : sum->reason.cause),
	};
	cells[is_count ? EVENT : NAME] = cell_text(quantity->name);
	if (view->selection->passes > 1 && total->seen)
		cells[PASS] = cell_number(total->pass + 1, 0);
	if (total->valued)
		fill_spread(view, total, cells);
	if (is_count)
		fill_count(view, total, cells);
	if (quantity->kind == QUANTITY_NODE)
		fill_node(view, total, cells);
	report_row(view->report, table, cells);
}

/* CSV is one table, and has the kind of each row. */
static void add_totals(const struct merge_view *view)
{
	static const char keys[][8] = { "counts", "metrics", "nodes" },
			  titles[][24] = { "Counts", "Metrics", "Top-down shares" };
	struct table *tables[COUNT_OF(keys)];
	for (size_t kind = 0; kind < COUNT_OF(keys); kind++)
		tables[kind] = report_table(
			view->report,
			(struct table){ keys[kind], titles[kind], COLUMNS(columns), FOR_ALL,
					.continues = kind && view->format == FORMAT_CSV });
	VEC_EACH(total, &view->result->totals)
		add_total(view, tables[total->quantity->kind], total);
}

/* The slowest ranks and the slowest hosts have tables of one shape. */
static void add_slowest(const struct merge_view *view, const contribution_vec *all, bool hosts)
{
	struct report *report = view->report;
	const struct selection *selection = view->selection;
	const struct total *measure = view->result->measure;
	struct unit_scale scale = scale_of(measure);
	enum audience both = FOR_PEOPLE | FOR_JSON, of_ranks = hosts ? 0 : both;
	const char *noun = selection_noun(selection),
		   *title = report_printf(report, *scale.unit ? "%s%s (%s)" : "%s%s%s",
					  hosts ? "mean " : "", measure->label, scale.unit);
	const struct column own[] = {
		{ "rank", of_ranks, noun, .right = true },
		{ "host", both },
		{ "file", selection->in_job ? of_ranks & FOR_JSON : of_ranks, "name" },
		{ "ranks", hosts ? both : 0, .right = true },
		{ "value", both, title, .right = true },
		{ "against the mean", FOR_PEOPLE, .right = true },
		{ "status", both },
	};
	bool varies = hosts ? selection->in_job && selection->rolls[measure->pass].hosts > 1
			    : selection->ranks > 1;
	struct table *table = report_table(
		report,
		(struct table){ hosts ? "slowest_hosts" : "slowest",
				report_printf(report, "The %ss with the most %s",
					      hosts ? "host" : noun, total_measure_name(measure)),
				COLUMNS(own), varies ? both : FOR_JSON });
	long double mean = total_mean(measure);
	for (size_t i = 0; i < MIN(all->count, view->top ?: all->count); i++) {
		const struct contribution *one = &all->items[i];
		long double value = one->reading.value;
		report_row(
			report, table,
			(struct cell[]){
				cell_number(one->part->rank, 0),
				cell_text(one->part->host),
				cell_text(one->part->file),
				cell_number(one->ranks, 0),
				cell_scaled(cell_number(value, 0), scale),
				mean > 0 ? cell_printf(report, "%+.1Lf%%", 100 * (value / mean - 1))
					 : CELL_NONE,
				cell_of_status(one->reading.status),
			});
	}
}

/* A step for each rank, and a gap for those that have no value. */
static struct tally_error *add_plot(const struct merge_view *view, const struct total *total)
{
	struct report *report = view->report;
	struct unit_scale scale = scale_of(total);
	contribution_vec ranks = { 0 };
	double *values, *ends;
	size_t steps = 0;
	TRY(total_by_rank(total, &view->result->parts, view->selection, &ranks));
	TRY_ALLOC(ARENA_NEW(&report->arena, values, 2 * ranks.count) &&
		  ARENA_NEW(&report->arena, ends, 2 * ranks.count));
	VEC_EACH(rank, &ranks) {
		if (rank->part->rank > (steps ? ends[steps - 1] : 0))
			ends[steps++] = rank->part->rank;
		values[steps] = (double)rank->reading.value / scale.size;
		ends[steps++] = rank->part->rank + 1;
	}
	const char *noun = selection_noun(view->selection);
	struct plot *plot = report_plot(report, PLOT_TIMELINE,
					report_printf(report, "%s of each %s (%s)", total->label,
						      noun, tally_status_name(total->sum.status)),
					scale.unit);
	TRY_ALLOC(plot);
	plot->across = noun;
	report_series(report, plot,
		      (struct plot_series){ total->label, .values = values, .times = ends,
					    .count = steps });
	return NULL;
}

/* The measure of slowness, and then the counts that are least in balance. */
static struct tally_error *add_plots(const struct merge_view *view, const struct total *measure)
{
	const struct total *drawn[MOST_PLOTS] = { measure };
	for (size_t count = measure != NULL; count < MOST_PLOTS; count++) {
		VEC_EACH(total, &view->result->totals) {
			bool fresh = total->quantity->kind == QUANTITY_COUNT &&
				     !total->quantity->of_node && total_imbalance(total) > 0;
			for (size_t i = 0; i < count; i++)
				fresh &= drawn[i] != total;
			if (fresh && (!drawn[count] ||
				      total_imbalance(total) > total_imbalance(drawn[count])))
				drawn[count] = total;
		}
	}
	for (size_t i = 0; i < MOST_PLOTS && drawn[i]; i++)
		TRY(add_plot(view, drawn[i]));
	return NULL;
}

/* For `topdown --import`: what holds for all ranks. The sizes of a machine hold for one host. */
static void add_machine(const struct merge_view *view, size_t hosts)
{
	const struct selection *selection = view->selection;
	struct column own[1 + LITERAL_COUNT] = { { "cpu_id", FOR_JSON } };
	struct cell cells[1 + LITERAL_COUNT] = { cell_text_or_null(
		selection->cpus.all.count == 1 ? selection->cpus.all.items[0].text : NULL) };
	for (enum literal i = 0; i < LITERAL_COUNT; i++) {
		double fact = hosts > 1 && i >= LITERAL_NUM_CPUS
				      ? NAN
				      : selection->parts.items[0]->facts[i];
		VEC_EACH(part, &selection->parts)
			fact = (*part)->facts[i] == fact ? fact : NAN;
		own[1 + i] = (struct column){ literal_name(i) + 1, FOR_JSON };
		cells[1 + i] = cell_number(fact, 0);
	}
	report_row(view->report,
		   report_table(view->report, (struct table){ "machine", COLUMNS(own), FOR_JSON }),
		   cells);
}

static size_t add_heading(const struct merge_view *view)
{
	const struct selection *selection = view->selection;
	struct report *report = view->report;
	const char *program =
		selection->programs.all.count == 1 ? selection->programs.all.items[0].text : NULL;
	size_t hosts = 0;
	for (unsigned pass = 0; pass < selection->passes; pass++)
		hosts = MAX(hosts, selection->rolls[pass].hosts);
	report->title = report_printf(
		report, "Merged: %zu%s %s%s%s%s%s", selection->ranks,
		selection->ranks < selection->size
			? report_printf(report, " of %u", selection->size)
			: "",
		selection_noun(selection), plural(selection->size),
		program ? report_printf(report, " of %.100s", program) : "",
		selection->in_job ? report_printf(report, ", on %zu host%s", hosts, plural(hosts))
				  : "",
		selection->passes > 1 ? report_printf(report, ", in %u passes", selection->passes)
				      : "");
	report_field(report, "kind", cell_text("merge"));
	report_field(report, "ranks", cell_number(selection->ranks, 0));
	report_field(report, "expected_ranks",
		     selection->size_is_known ? cell_number(selection->size, 0) : CELL_NO_VALUE);
	report_field(report, "hosts", selection->in_job ? cell_number(hosts, 0) : CELL_NO_VALUE);
	report_field(report, "passes", cell_number(selection->passes, 0));
	report_field(report, "program", cell_text_or_null(program));
	return hosts;
}

static void add_attendance(const struct merge_view *view)
{
	const struct selection *selection = view->selection;
	struct report *report = view->report;
	const struct column missing[] = { { "first", FOR_JSON },
					  { "last", FOR_JSON },
					  { "pass", selection->passes > 1 ? FOR_JSON : 0 } },
			    duplicates[] = { { "rank", FOR_JSON },
					     { "pass", FOR_JSON },
					     { "file", FOR_JSON } };
	struct table *table =
		report_table(report, (struct table){ "missing", COLUMNS(missing), FOR_JSON });
	for (unsigned pass = 0; pass < selection->passes; pass++)
		VEC_EACH(span, &selection->rolls[pass].missing.spans)
			report_row(report, table,
				   (struct cell[]){ cell_number(span->first, 0),
						    cell_number(span->last, 0),
						    cell_number(pass + 1, 0) });
	table = report_table(report, (struct table){ "duplicates", COLUMNS(duplicates), FOR_JSON });
	VEC_EACH(part, &selection->duplicates)
		report_row(
			report, table,
			(struct cell[]){ cell_number((*part)->rank, 0),
					 (*part)->pass ? cell_number((*part)->pass, 0) : CELL_NONE,
					 cell_text((*part)->file) });
	if (selection->passes > 1)
		report_field(report, "same_work", cell_boolean(selection->same_work));
	if (selection->anchor) {
		report_field(report, "anchor", cell_text(selection->anchor));
		report_field(report, "anchor_difference",
			     cell_number(100 * selection->difference, 0));
	}
}

struct tally_error *merge_add_tables(struct merge_result *result, enum format format, size_t top,
				     struct report *report)
{
	const struct merge_view view = { result, &result->selection, report, format, top };
	size_t hosts = add_heading(&view);
	add_totals(&view);
	if (result->measure) {
		report_field(report, "slowest_by", cell_text(total_measure_name(result->measure)));
		add_slowest(&view, &result->slowest_ranks, false);
		if (result->slowest_hosts.count)
			add_slowest(&view, &result->slowest_hosts, true);
	}
	if (format == FORMAT_HTML)
		TRY(add_plots(&view, result->measure));
	add_machine(&view, hosts);
	add_attendance(&view);
	return NULL;
}
