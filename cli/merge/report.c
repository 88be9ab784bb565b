/* The tables and plots of `perftally merge`. */
#include <math.h>
#include <sys/param.h>

#include "cli/merge/merge.h"
#include "report/complaints.h"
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

static struct cell show_margin(struct report *texts, struct cell sum)
{
	double value = (double)sum.reading->value,
	       margin = MAX(sum.reading->high - value, value - sum.reading->low);
	return value > 0 ? cell_printf(texts, "±%.2f%%", 100 * margin / value) : CELL_NONE;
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

const char *merge_name(struct merge_job *job, const struct quantity *quantity)
{
	if (quantity->region)
		return report_printf(&job->report, "%s: %s", quantity->region, quantity->name);
	if (!quantity->within || text_equal(quantity->within, "cpu"))
		return quantity->name;
	return report_printf(&job->report, "%s (%s)", quantity->name, quantity->within);
}

static bool is_wall_time(const struct total *total)
{
	const char *name = total->quantity->name;
	return text_equal(name, "wall-time") || text_equal(name, "duration_time");
}

static void fill_spread(struct merge_job *job, const struct total *total, struct cell *cells)
{
	struct unit_scale scale = scale_of(total);
	cells[MIN] = cell_scaled(cell_number(total->least, 0), scale);
	cells[MEAN] = cell_scaled(cell_number(total_mean(total), 0), scale);
	cells[MAX] = cell_scaled(cell_number(total->most, 0), scale);
	cells[SCALED_UNIT] = cell_text(scale.unit);
	cells[MIN_RANK] = cell_number(total->least_rank, 0);
	cells[MAX_RANK] = cell_number(total->most_rank, 0);
	if (total->most > total->least)
		cells[PEAK] = cell_printf(&job->report, "%s %u", selection_noun(&job->selection),
					  total->most_rank);
}

static void fill_count(struct merge_job *job, const struct total *total, struct cell *cells)
{
	struct reading sum = total->sum;
	double imbalance = total_imbalance(total);
	sum.has_interval &= !is_wall_time(total);
	cells[SUM] = cells[INTERVAL] =
		cell_toned(cell_scaled(cell_of_reading(&job->report, &sum, NULL), scale_of(total)),
			   TONE_STRONG);
	cells[VALUE] = cells[is_wall_time(total) ? MAX : SUM];
	cells[IMBALANCE] =
		cell_unseen_if(total->valued < 2 || isnan(imbalance), cell_percent(imbalance, 1));
}

static void fill_node(struct merge_job *job, const struct total *total, struct cell *cells)
{
	cells[LEVEL] = cell_number(total->quantity->level, 0);
	cells[PARENT] = cell_text_or_null(total->quantity->parent);
	/* A pass has a part of the tree, and so no bottleneck. */
	cells[CRITICAL] = CELL_NO_VALUE;
	if (job->selection.passes > 1)
		return;
	cells[CRITICAL] = cell_number(total->critical, 0);
	cells[LABEL].depth = (uint8_t)(MAX(total->quantity->level, 1) - 1);
	if (total->critical)
		cells[CRITICAL_OF] =
			cell_printf(&job->report, "%zu %s%s", total->critical,
				    selection_noun(&job->selection), plural(total->critical));
}

static void add_total(struct merge_job *job, struct table *table, const struct total *total)
{
	static const char kinds[][7] = { "count", "metric", "node" };
	const struct quantity *quantity = total->quantity;
	const struct reading *sum = &total->sum;
	bool is_count = quantity->kind == QUANTITY_COUNT;
	struct cell cells[COLUMN_COUNT] = {
		[KIND] = cell_text(kinds[quantity->kind]),
		[LABEL] = cell_text(merge_name(job, quantity)),
		[WITHIN] = cell_text(quantity->within),
		[REGION] = cell_text(quantity->region),
		[UNIT] = cell_text(quantity->unit),
		[MIN] = cell_unseen_if(true, CELL_NO_VALUE),
		[MEAN] = cell_unseen_if(is_count, CELL_NO_VALUE),
		[MAX] = cell_unseen_if(true, CELL_NO_VALUE),
		[VALUED] = cell_number(total->valued, 0),
		[OF_NODE] = cell_boolean(quantity->of_node),
		[WORTH] = cell_of_reading(&job->report, sum, NULL),
		[CAUSE] = cell_text(sum->status == TALLY_EXACT ? NULL : sum->reason.cause),
	};
	cells[is_count ? EVENT : NAME] = cell_text(quantity->name);
	if (job->selection.passes > 1 && total->seen)
		cells[PASS] = cell_number(total->pass + 1, 0);
	if (total->valued)
		fill_spread(job, total, cells);
	if (is_count)
		fill_count(job, total, cells);
	if (quantity->kind == QUANTITY_NODE)
		fill_node(job, total, cells);
	report_row(&job->report, table, cells);
}

/* CSV is one table, and has the kind of each row. */
static void add_totals(struct merge_job *job)
{
	static const char keys[][8] = { "counts", "metrics", "nodes" },
			  titles[][24] = { "Counts", "Metrics", "Top-down shares" };
	struct table *tables[COUNT_OF(keys)];
	for (size_t kind = 0; kind < COUNT_OF(keys); kind++)
		tables[kind] = report_table(
			&job->report,
			(struct table){ keys[kind], titles[kind], COLUMNS(columns), FOR_ALL,
					.continues = kind && job->delivery.format == FORMAT_CSV });
	VEC_EACH(total, &job->totals)
		add_total(job, tables[total->quantity->kind], total);
}

/* What --by calls it. */
static const char *measure_name(struct merge_job *job, const struct total *total)
{
	return total->quantity->region ? merge_name(job, total->quantity) : total->quantity->name;
}

static const struct total *count_named(struct merge_job *job, const char *name)
{
	VEC_EACH(total, &job->totals)
		if (total->valued && text_equal_any_case(measure_name(job, total), name))
			return total;
	return NULL;
}

static struct tally_error *choose_measure(struct merge_job *job, const struct total **measure)
{
	*measure = count_named(job, job->by ?: "wall-time");
	if (*measure || !job->by)
		return NULL;
	string_vec names = { 0 };
	VEC_EACH(total, &job->totals)
		if (total->valued)
			names_add(&job->report, &names, measure_name(job, total));
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "--by: the results have no value of '%.80s'", job->by),
			    "they have %s",
			    names.count ? names_list(&job->report, &names) : "none at all");
}

static int by_value(const void *left, const void *right)
{
	const struct contribution *a = left, *b = right;
	return ORDER_OF(reading_has_value(&b->reading), reading_has_value(&a->reading))
		       ?: ORDER_OF(b->reading.value, a->reading.value) ?: ORDER_OF(a->part->rank, b->part->rank);
}

static const char *measure_title(struct merge_job *job, const struct total *measure)
{
	const char *unit = scale_of(measure).unit, *name = merge_name(job, measure->quantity);
	return *unit ? report_printf(&job->report, "%s (%s)", name, unit) : name;
}

/* The slowest ranks and the slowest hosts have tables of one shape. */
static struct table *start_slowest(struct merge_job *job, const struct total *measure, bool hosts)
{
	struct report *report = &job->report;
	const char *noun = selection_noun(&job->selection), *title = measure_title(job, measure);
	enum audience both = FOR_PEOPLE | FOR_JSON;
	const struct column own[] = {
		{ "rank", both, noun, .right = true },
		{ "host", both },
		{ "file", job->selection.in_job ? FOR_JSON : both, "name" },
		{ "ranks", both, .right = true },
		{ "value", both, hosts ? report_printf(report, "mean %s", title) : title,
		  .right = true },
		{ "against the mean", FOR_PEOPLE, .right = true },
		{ "status", both },
	};
	bool varies = hosts ? job->selection.in_job && job->selection.rolls[measure->pass].hosts > 1
			    : job->selection.ranks > 1;
	return report_table(
		report,
		(struct table){ hosts ? "slowest_hosts" : "slowest",
				report_printf(report, "The %ss with the most %s",
					      hosts ? "host" : noun, measure_name(job, measure)),
				COLUMNS(own), varies ? both : FOR_JSON });
}

/* @sizes is NULL for ranks; for hosts it has their numbers of ranks, by their first rank's part. */
static void add_slowest(struct merge_job *job, const struct total *measure,
			struct contribution *all, size_t count, const struct lookup *sizes)
{
	struct table *table = start_slowest(job, measure, sizes);
	long double mean = total_mean(measure);
	qsort(all, count, sizeof(*all), by_value);
	for (size_t i = 0; i < MIN(count, job->top ?: count); i++) {
		const struct part *part = all[i].part;
		const struct reading *reading = &all[i].reading;
		if (!reading_has_value(reading))
			break;
		report_row(
			&job->report, table,
			(struct cell[]){
				sizes ? CELL_NONE : cell_number(part->rank, 0),
				cell_text(part->host),
				sizes ? CELL_NONE : cell_text(part->file),
				sizes ? cell_number(lookup_find(sizes, (uintptr_t)part->host, 0), 0)
				      : CELL_NONE,
				cell_scaled(cell_number(reading->value, 0), scale_of(measure)),
				mean > 0 ? cell_printf(&job->report, "%+.1Lf%%",
						       100 * (reading->value / mean - 1))
					 : CELL_NONE,
				cell_of_status(reading->status),
			});
	}
}

static struct tally_error *add_ranks_and_hosts(struct merge_job *job, const struct total *measure)
{
	AUTO(lookup_free) struct lookup places = { 0 }, sizes = { 0 };
	VEC(struct contribution) hosts = { 0 };
	struct contribution *ranks = total_by_rank(measure, &job->parts, &job->selection);
	TRY_ALLOC(ranks);
	for (const struct contribution *rank = ranks; rank < ranks + job->selection.ranks; rank++) {
		uintptr_t host = (uintptr_t)rank->part->host;
		uint32_t place;
		if (!host || !reading_has_value(&rank->reading))
			continue;
		TRY_ALLOC(lookup_number(&places, host, 0, &place));
		bool is_new = place >= hosts.count;
		if (is_new)
			TRY_ALLOC(VEC_PUSH(&job->parts.arena, &hosts, *rank));
		else
			hosts.items[place].reading =
				reading_sum(&hosts.items[place].reading, &rank->reading);
		TRY_ALLOC(
			lookup_set(&sizes, host, 0, is_new ? 1 : lookup_find(&sizes, host, 0) + 1));
	}
	VEC_EACH(host, &hosts)
		host->reading.value /= lookup_find(&sizes, (uintptr_t)host->part->host, 0);
	report_field(&job->report, "slowest_by", cell_text(measure_name(job, measure)));
	add_slowest(job, measure, ranks, job->selection.ranks, NULL);
	if (hosts.count)
		add_slowest(job, measure, hosts.items, hosts.count, &sizes);
	return NULL;
}

/* A step for each rank, and a gap for those that have no value. */
static struct tally_error *add_plot(struct merge_job *job, const struct total *total)
{
	struct report *report = &job->report;
	const struct contribution *ranks = total_by_rank(total, &job->parts, &job->selection);
	struct unit_scale scale = scale_of(total);
	double *values, *ends;
	size_t steps = 0;
	TRY_ALLOC(ranks && ARENA_NEW(&report->arena, values, 2 * job->selection.ranks) &&
		  ARENA_NEW(&report->arena, ends, 2 * job->selection.ranks));
	for (const struct contribution *rank = ranks; rank < ranks + job->selection.ranks; rank++) {
		if (!reading_has_value(&rank->reading))
			continue;
		if (rank->part->rank > (steps ? ends[steps - 1] : 0))
			ends[steps++] = rank->part->rank;
		values[steps] = (double)rank->reading.value / scale.size;
		ends[steps++] = rank->part->rank + 1;
	}
	const char *name = merge_name(job, total->quantity),
		   *noun = selection_noun(&job->selection);
	struct plot *plot = report_plot(report, PLOT_TIMELINE,
					report_printf(report, "%s of each %s (%s)", name, noun,
						      tally_status_name(total->sum.status)),
					scale.unit);
	TRY_ALLOC(plot);
	plot->across = noun;
	report_series(
		report, plot,
		(struct plot_series){ name, .values = values, .times = ends, .count = steps });
	return NULL;
}

/* The measure of slowness, and then the counts that are least in balance. */
static struct tally_error *add_plots(struct merge_job *job, const struct total *measure)
{
	const struct total *drawn[MOST_PLOTS] = { measure };
	for (size_t count = measure != NULL; count < MOST_PLOTS; count++) {
		VEC_EACH(total, &job->totals) {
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
		TRY(add_plot(job, drawn[i]));
	return NULL;
}

/* For `topdown --import`: what holds for all ranks. The sizes of a machine hold for one host. */
static void add_machine(struct merge_job *job, size_t hosts)
{
	const struct selection *selection = &job->selection;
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
	report_row(&job->report,
		   report_table(&job->report, (struct table){ "machine", COLUMNS(own), FOR_JSON }),
		   cells);
}

static size_t add_heading(struct merge_job *job)
{
	const struct selection *selection = &job->selection;
	struct report *report = &job->report;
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

struct tally_error *merge_add_tables(struct merge_job *job)
{
	const struct total *measure;
	TRY(choose_measure(job, &measure));
	size_t hosts = add_heading(job);
	add_totals(job);
	if (measure)
		TRY(add_ranks_and_hosts(job, measure));
	if (job->delivery.format == FORMAT_HTML)
		TRY(add_plots(job, measure));
	add_machine(job, hosts);
	return NULL;
}
