/* The tables and plots of `perftally merge`. */
#include <math.h>
#include <sys/param.h>

#include "cli/merge/merge.h"
#include "report/complaints.h"
#include "report/plot.h"

enum {
	KIND,
	EVENT,
	NAME,
	WITHIN,
	LEVEL,
	PARENT,
	UNIT,
	VALUE,
	SUM,
	MIN,
	MEAN,
	MAX,
	IMBALANCE,
	MIN_RANK,
	MAX_RANK,
	VALUED,
	OF_NODE,
	PASS,
	CRITICAL,
	STATUS,
	COVERAGE,
	LOW,
	HIGH,
	CAUSE,
	REGION,
	SHOWN_NAME,
	SHOWN_SUM,
	SHOWN_MARGIN,
	SHOWN_MIN,
	SHOWN_MEAN,
	SHOWN_MAX,
	SHOWN_UNIT,
	SHOWN_RANK,
	SHOWN_IMBALANCE,
	SHOWN_CRITICAL,
	SHOWN_STATUS,
	SHOWN_COVERAGE,
	COLUMN_COUNT,

	MOST_PLOTS = 4,
};

static const struct column columns[COLUMN_COUNT] = {
	[KIND] = { "kind", FOR_CSV },
	[EVENT] = { "event", FOR_MACHINES },
	[NAME] = { "name", FOR_MACHINES },
	[WITHIN] = { "within", FOR_MACHINES },
	[LEVEL] = { "level", FOR_JSON },
	[PARENT] = { "parent", FOR_JSON },
	[UNIT] = { "unit", FOR_MACHINES },
	[VALUE] = { "value", FOR_JSON },
	[SUM] = { "sum", FOR_MACHINES },
	[MIN] = { "min", FOR_MACHINES },
	[MEAN] = { "mean", FOR_MACHINES },
	[MAX] = { "max", FOR_MACHINES },
	[IMBALANCE] = { "imbalance", FOR_MACHINES },
	[MIN_RANK] = { "min_rank", FOR_MACHINES },
	[MAX_RANK] = { "max_rank", FOR_MACHINES },
	[VALUED] = { "ranks", FOR_MACHINES },
	[OF_NODE] = { "of_node", FOR_MACHINES },
	[PASS] = { "pass", FOR_JSON },
	[CRITICAL] = { "critical_ranks", FOR_JSON },
	[STATUS] = { "status", FOR_MACHINES },
	[COVERAGE] = { "coverage", FOR_MACHINES },
	[LOW] = { "low", FOR_MACHINES },
	[HIGH] = { "high", FOR_MACHINES },
	[CAUSE] = { "cause", FOR_MACHINES },
	[REGION] = { "region", FOR_MACHINES },
	[SHOWN_NAME] = { "", FOR_PEOPLE },
	[SHOWN_SUM] = { "sum", FOR_PEOPLE, .right = true },
	[SHOWN_MARGIN] = { "95%", FOR_PEOPLE, .right = true, .joined = true },
	[SHOWN_MIN] = { "min", FOR_PEOPLE, .right = true },
	[SHOWN_MEAN] = { "mean", FOR_PEOPLE, .right = true },
	[SHOWN_MAX] = { "max", FOR_PEOPLE, .right = true },
	[SHOWN_UNIT] = { "", FOR_PEOPLE, .joined = true },
	[SHOWN_RANK] = { "max at", FOR_PEOPLE, .right = true },
	[SHOWN_IMBALANCE] = { "imbalance", FOR_PEOPLE, .right = true },
	[SHOWN_CRITICAL] = { "bottleneck of", FOR_PEOPLE },
	[SHOWN_STATUS] = { "status", FOR_PEOPLE },
	[SHOWN_COVERAGE] = { "", FOR_PEOPLE, .right = true, .joined = true },
};

/* How people are shown a quantity. */
struct scale {
	const char *unit;
	double factor;
	unsigned decimals;
};

static struct scale scale_of(const struct total *total)
{
	const char *unit = total->quantity->unit;
	if (text_equal(unit, "ns"))
		return (struct scale){ "ms", 1e-6, total->most < 1e10 ? 1 : 0 };
	if (text_equal(unit, "bytes"))
		return (struct scale){ "MiB", 0x1p-20, 1 };
	bool plain = total->quantity->kind == QUANTITY_COUNT && !*unit;
	return (struct scale){ unit, 1,
			       plain	      ? 0
			       : *unit == '%' ? 1
					      : decimals_for((double)total->most) };
}

static struct cell cell_scaled(struct scale scale, long double value)
{
	return cell_number(value * scale.factor, scale.decimals);
}

static struct cell cell_status(enum tally_status status)
{
	return cell_toned(cell_text(tally_status_name(status)), tone_of_status(status));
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

static void fill_values(struct merge_job *job, const struct total *total, struct cell *cells)
{
	struct report *report = &job->report;
	const struct reading *sum = &total->sum;
	struct scale scale = scale_of(total);
	double imbalance = total_imbalance(total);
	cells[MIN] = cell_number(total->least, 0);
	cells[MEAN] = cell_number(total_mean(total), 0);
	cells[MAX] = cell_number(total->most, 0);
	cells[MIN_RANK] = cell_number(total->least_rank, 0);
	cells[MAX_RANK] = cell_number(total->most_rank, 0);
	cells[SHOWN_MIN] = cell_scaled(scale, total->least);
	cells[SHOWN_MEAN] = cell_scaled(scale, total_mean(total));
	cells[SHOWN_MAX] = cell_scaled(scale, total->most);
	cells[SHOWN_UNIT] = cell_text(scale.unit);
	cells[SHOWN_COVERAGE] = cell_coverage(report, sum);
	if (total->most > total->least)
		cells[SHOWN_RANK] = cell_text(report_printf(
			report, "%s %u", selection_noun(&job->selection), total->most_rank));
	if (total->quantity->kind != QUANTITY_COUNT)
		return;
	cells[SUM] = cell_number(sum->value, 0);
	cells[VALUE] = cells[is_wall_time(total) ? MAX : SUM];
	cells[IMBALANCE] = cell_number(imbalance, 0);
	cells[SHOWN_SUM] = cell_toned(cell_scaled(scale, sum->value), TONE_STRONG);
	if (total->valued > 1 && !isnan(imbalance))
		cells[SHOWN_IMBALANCE] = cell_text(report_printf(report, "%.1f%%", imbalance));
	if (!sum->has_interval || is_wall_time(total))
		return;
	cells[LOW] = cell_number(sum->low, 0);
	cells[HIGH] = cell_number(sum->high, 0);
	double value = (double)sum->value, margin = MAX(sum->high - value, value - sum->low);
	if (value > 0)
		cells[SHOWN_MARGIN] =
			cell_text(report_printf(report, "±%.2f%%", 100 * margin / value));
}

static void add_total(struct merge_job *job, struct table *table, const struct total *total)
{
	static const char kinds[][7] = { "count", "metric", "node" };
	const struct quantity *quantity = total->quantity;
	const struct reading *sum = &total->sum;
	bool is_count = quantity->kind == QUANTITY_COUNT;
	struct cell cells[COLUMN_COUNT] = {
		[KIND] = cell_text(kinds[quantity->kind]),
		[WITHIN] = cell_text(quantity->within),
		[REGION] = cell_text(quantity->region),
		[UNIT] = cell_text(quantity->unit),
		[MIN] = CELL_NO_VALUE,
		[MEAN] = CELL_NO_VALUE,
		[MAX] = CELL_NO_VALUE,
		[VALUED] = cell_number(total->valued, 0),
		[OF_NODE] = cell_boolean(quantity->of_node),
		[STATUS] = cell_status(sum->status),
		[COVERAGE] = cell_number(sum->coverage, 0),
		[CAUSE] = cell_text(sum->status == TALLY_EXACT ? NULL : sum->reason.cause),
		[SHOWN_NAME] = cell_text(merge_name(job, quantity)),
		[SHOWN_STATUS] = cell_status(sum->status),
	};
	cells[is_count ? EVENT : NAME] = cell_text(quantity->name);
	cells[is_count ? SHOWN_SUM : SHOWN_MEAN] = CELL_NO_VALUE;
	if (is_count)
		cells[VALUE] = cells[SUM] = cells[IMBALANCE] = CELL_NO_VALUE;
	if (is_count && sum->status == TALLY_ESTIMATED)
		cells[LOW] = cells[HIGH] = CELL_NO_VALUE;
	if (job->selection.passes > 1 && total->seen)
		cells[PASS] = cell_number(total->pass + 1, 0);
	if (quantity->kind == QUANTITY_NODE) {
		cells[LEVEL] = cell_number(quantity->level, 0);
		cells[PARENT] = cell_text_or_null(quantity->parent);
		/* A pass has a part of the tree, and so no bottleneck. */
		size_t critical = job->selection.passes > 1 ? 0 : total->critical;
		cells[CRITICAL] =
			job->selection.passes > 1 ? CELL_NO_VALUE : cell_number(critical, 0);
		cells[SHOWN_NAME].depth =
			(uint8_t)(job->selection.passes > 1 ? 0 : MAX(quantity->level, 1) - 1);
		if (critical)
			cells[SHOWN_CRITICAL] = cell_text(
				report_printf(&job->report, "%zu %s%s", critical,
					      selection_noun(&job->selection), plural(critical)));
	}
	if (total->valued)
		fill_values(job, total, cells);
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

static struct cell cell_against_mean(struct report *report, const struct total *measure,
				     long double value)
{
	if (!(total_mean(measure) > 0))
		return CELL_NONE;
	return cell_text(
		report_printf(report, "%+.1Lf%%", 100 * (value / total_mean(measure) - 1)));
}

/* The slowest ranks and the slowest hosts have tables of one shape. */
enum {
	WHO_RANK,
	WHO_HOST,
	WHO_FILE,
	WHO_COUNT,
	WHO_VALUE,
	WHO_SHOWN,
	WHO_AGAINST,
	WHO_STATUS,
	WHO_COLUMNS,
};

static struct table *start_slowest(struct merge_job *job, const struct total *measure, bool hosts)
{
	struct report *report = &job->report;
	const char *noun = selection_noun(&job->selection), *title = measure_title(job, measure);
	enum audience both = FOR_PEOPLE | FOR_JSON;
	const struct column own[WHO_COLUMNS] = {
		{ "rank", both, noun, .right = true },
		{ "host", both },
		{ "file", job->selection.in_job ? FOR_JSON : both, "name" },
		{ "ranks", both, .right = true },
		{ "value", FOR_JSON },
		{ "", FOR_PEOPLE, hosts ? report_printf(report, "mean %s", title) : title,
		  .right = true },
		{ "against the mean", FOR_PEOPLE, .right = true },
		{ "status", both },
	};
	struct column *kept;
	if (!ARENA_NEW(&report->arena, kept, WHO_COLUMNS)) {
		report->out_of_memory = true;
		return NULL;
	}
	bool varies = hosts ? job->selection.in_job && job->selection.rolls[measure->pass].hosts > 1
			    : job->selection.ranks > 1;
	return report_table(
		report,
		(struct table){ hosts ? "slowest_hosts" : "slowest",
				report_printf(report, "The %ss with the most %s",
					      hosts ? "host" : noun, measure_name(job, measure)),
				memcpy(kept, own, sizeof(own)), WHO_COLUMNS,
				varies ? both : FOR_JSON });
}

/* @sizes is NULL for ranks; for hosts it has their numbers of ranks, by their first rank's part. */
static void add_slowest(struct merge_job *job, const struct total *measure,
			struct contribution *all, size_t count, const struct lookup *sizes)
{
	struct table *table = start_slowest(job, measure, sizes);
	qsort(all, count, sizeof(*all), by_value);
	for (size_t i = 0; i < MIN(count, job->top ?: count); i++) {
		const struct part *part = all[i].part;
		const struct reading *reading = &all[i].reading;
		if (!reading_has_value(reading))
			break;
		report_row(
			&job->report, table,
			(struct cell[WHO_COLUMNS]){
				sizes ? CELL_NONE : cell_number(part->rank, 0),
				cell_text(part->host),
				sizes ? CELL_NONE : cell_text(part->file),
				sizes ? cell_number(lookup_find(sizes, (uintptr_t)part->host, 0), 0)
				      : CELL_NONE,
				cell_number(reading->value, 0),
				cell_scaled(scale_of(measure), reading->value),
				cell_against_mean(&job->report, measure, reading->value),
				cell_status(reading->status),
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
	struct scale scale = scale_of(total);
	double *values, *ends;
	size_t steps = 0;
	TRY_ALLOC(ranks && ARENA_NEW(&report->arena, values, 2 * job->selection.ranks) &&
		  ARENA_NEW(&report->arena, ends, 2 * job->selection.ranks));
	for (const struct contribution *rank = ranks; rank < ranks + job->selection.ranks; rank++) {
		if (!reading_has_value(&rank->reading))
			continue;
		if (rank->part->rank > (steps ? ends[steps - 1] : 0))
			ends[steps++] = rank->part->rank;
		values[steps] = (double)rank->reading.value * scale.factor;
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
static struct tally_error *add_machine(struct merge_job *job, size_t hosts)
{
	const struct selection *selection = &job->selection;
	struct column *own;
	struct cell cells[1 + LITERAL_COUNT] = { cell_text_or_null(
		selection->cpus.all.count == 1 ? selection->cpus.all.items[0].text : NULL) };
	TRY_ALLOC(ARENA_NEW(&job->report.arena, own, COUNT_OF(cells)));
	own[0] = (struct column){ "cpu_id", FOR_JSON };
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
		   report_table(&job->report,
				(struct table){ "machine", NULL, own, COUNT_OF(cells), FOR_JSON }),
		   cells);
	return NULL;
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
	return add_machine(job, hosts);
}
