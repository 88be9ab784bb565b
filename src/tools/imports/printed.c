#include "tools/imports/printed.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "tools/imports/importer.h"
#include "tools/imports/numbers.h"

#define EVENT_PREFIX "printed_metric."

/* Intel's, AMD's and Arm's, as far as perf shows them unasked. Siblings stand together. */
static const struct known_node {
	const char *name, *parent;
} known_nodes[] = {
	{ "frontend_bound" },
	{ "bad_speculation" },
	{ "backend_bound" },
	{ "smt_contention" },
	{ "retiring" },
	{ "fetch_latency", "frontend_bound" },
	{ "fetch_bandwidth", "frontend_bound" },
	{ "branch_mispredicts", "bad_speculation" },
	{ "machine_clears", "bad_speculation" },
	{ "memory_bound", "backend_bound" },
	{ "core_bound", "backend_bound" },
	{ "heavy_operations", "retiring" },
	{ "light_operations", "retiring" },
};

static const struct known_node *find_node(const char *name, size_t length)
{
	for (size_t i = 0; i < COUNT_OF(known_nodes); i++)
		if (strlen(known_nodes[i].name) == length &&
		    !strncasecmp(known_nodes[i].name, name, length))
			return &known_nodes[i];
	return NULL;
}

const char *printed_node(const char *name, unsigned *level)
{
	name = text_after(name, "tma_") ?: name;
	const struct known_node *node = find_node(name, strlen(name));
	*level = !node ? 0 : node->parent ? 2 : 1;
	return node ? node->name : NULL;
}

size_t record_take_title(struct record *record, const char *text)
{
	const char *rest = text_after(text, "TopdownL") ?: text_after(text, "PipelineL");
	if (!rest || !*rest || !strchr("12", *rest++) || (*rest && *rest != ' '))
		return 0;
	const char *pmu = text_after(rest, " (");
	size_t length = pmu ? strspn(pmu, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;
	if (!length || pmu[length] != ')') {
		record->title_pmu = "";
		return (size_t)(rest - text);
	}
	record->title_pmu = record_keep(record, pmu, length);
	return (size_t)(pmu + length + 1 - text);
}

void record_take_share(struct record *record, const char *value, const char *unit)
{
	if (*unit != '%' && !text_after(unit, "percent"))
		return;
	const char *end = strchr(unit, '\0');
	while (end[-1] == ' ')
		end--;
	const char *name = memrchr(unit, ' ', (size_t)(end - unit));
	if (!name)
		return;
	name = text_after(name + 1, "tma_") ?: name + 1;
	const struct known_node *node = find_node(name, (size_t)(end - name));
	record->node = node ? node->name : NULL;
	record->share = *value == '-' ? -number_ungrouped(value + 1) : number_ungrouped(value);
}

static struct reading reading_of_value(double value, double coverage, struct reason why)
{
	if (isnan(value))
		return reading_missing(TALLY_NOT_COUNTED,
				       (struct reason){ "perf printed no value for it" });
	struct reading reading = reading_exact(value);
	reading.coverage = coverage;
	reading_demote(&reading, TALLY_ESTIMATED, why);
	return reading;
}

static struct tally_error *add_value(struct importer *importer, struct label label, const char *pmu,
				     const char *name, struct reading reading)
{
	char event[sizeof(struct table_column)];
	const char *slash = *pmu ? "/" : "";
	snprintf(event, sizeof(event), "%s%s" EVENT_PREFIX "%s%s", pmu, slash, name, slash);
	label.event = event;
	return importer_add(importer, &label, reading);
}

/* In text, a percentage follows the shares that it is for. */
static void cover_earlier(struct importer *importer, double coverage)
{
	struct printed_shares *shares = &importer->progress.shares;
	size_t open = importer->counts.count - importer->progress.closed_count;
	for (size_t back = MIN(shares->uncovered, open); back; back--) {
		struct reading *reading =
			&importer->counts.items[importer->counts.count - back].reading;
		reading->coverage = MIN(reading->coverage, coverage);
	}
	shares->uncovered = 0;
}

struct tally_error *importer_take_share(struct importer *importer, const struct record *record)
{
	struct printed_shares *shares = &importer->progress.shares;
	bool percent_leads = record->is_csv || record->fractional;
	double coverage = record->percent < 100 ? record->percent / 100 : 1;
	if (record->title_pmu) {
		if (!text_equal(shares->pmu, record->title_pmu))
			shares->uncovered = 0;
		snprintf(shares->pmu, sizeof(shares->pmu), "%s", record->title_pmu);
		shares->titled = true;
	}
	if (record->title_pmu || !isnan(record->percent))
		shares->coverage = percent_leads ? coverage : 1;
	importer->progress.takes_sequel = false;
	if (record->node) {
		static const struct reason hidden = { "perf printed the share, and hid its counts",
						      "perf stat -M TopdownL1 saves them" };
		TRY(add_value(importer,
			      (struct label){ record->time, record->place, .metric_unit = "%" },
			      shares->pmu, record->node,
			      reading_of_value(record->share, shares->coverage, hidden)));
		shares->uncovered++;
	}
	if (!percent_leads && !isnan(record->percent))
		cover_earlier(importer, coverage);
	return NULL;
}

struct tally_error *importer_add_column(struct importer *importer, struct label label,
					const struct table_column *column, const double *value)
{
	static const struct reason astray = {
		"perf left out values without a trace, so it is not known which is this one",
		"save the counts, without --metric-only",
	};
	static const struct reason unheaded = {
		"perf printed no headings, so the shares are taken to be in the order of --topdown",
		"perf stat -M TopdownL1 saves the counts",
	};
	static const struct reason hidden = {
		"perf printed the value, and neither its counts nor for how long they were counted",
		"save the counts, with -M and without --metric-only",
	};
	struct reading reading = reading_missing(TALLY_NOT_COUNTED, astray);
	if (value)
		reading =
			reading_of_value(*value * (column->is_fraction ? 100 : 1), 1,
					 importer->progress.table.is_unheaded ? unheaded : hidden);
	label.metric_unit = column->level ? "%" : column->unit;
	return add_value(importer, label, column->pmu, column->name, reading);
}

/* The name of the metric that @event holds, or NULL. It ends at a slash. */
static const char *metric_in(const struct archive_event *event)
{
	const char *slash = strchr(event->name, '/');
	return event->metric_unit ? text_after(slash ? slash + 1 : event->name, EVENT_PREFIX)
				  : NULL;
}

bool archive_has_printed_metrics(const struct archive_outline *outline)
{
	VEC_EACH(event, &outline->events)
		if (metric_in(event))
			return true;
	return false;
}

typedef VEC(struct metric) definition_vec;

static bool is_defined(const definition_vec *metrics, const char *name, const char *pmu)
{
	VEC_EACH(metric, metrics)
		if (text_equal_any_case(metric->name, name) &&
		    text_equal(metric->pmu ?: "", pmu ?: ""))
			return true;
	return false;
}

/* --td-level 2 prints only that level. A parent is the sum of its two children. */
static struct tally_error *add_parents(struct arena *arena, definition_vec *metrics)
{
	for (size_t i = 0; i < metrics->count; i++) {
		struct metric child = metrics->items[i];
		if (!child.parent || is_defined(metrics, child.parent, child.pmu))
			continue;
		const struct known_node *first = known_nodes;
		while (!text_equal(first->parent, child.parent))
			first++;
		struct metric parent = { child.parent, child.pmu, .unit = "%", .scale = 100,
					 .level = 1 };
		parent.formula =
			arena_printf(arena, "(" EVENT_PREFIX "%s + " EVENT_PREFIX "%s) / 100",
				     first[0].name, first[1].name);
		TRY_ALLOC(parent.formula && VEC_PUSH(arena, metrics, parent));
	}
	return NULL;
}

struct tally_error *book_add_printed(struct book *book, const struct archive_outline *outline,
				     metric_vec *added)
{
	struct arena *arena = &book->arena;
	definition_vec metrics = { 0 };
	VEC_EACH(event, &outline->events) {
		const char *name = metric_in(event), *slash = strchr(event->name, '/');
		if (!name)
			continue;
		const struct known_node *node = find_node(name, strcspn(name, "/"));
		struct metric metric = { arena_copy_n(arena, name, strcspn(name, "/")),
					 .unit = event->metric_unit, .scale = node ? 100 : 1 };
		if (node) {
			metric.level = node->parent ? 2 : 1;
			metric.parent = node->parent;
		}
		if (slash)
			TRY_ALLOC(metric.pmu = arena_copy_n(arena, event->name,
							    (size_t)(slash - event->name)));
		TRY_ALLOC(metric.name &&
			  (metric.formula = arena_printf(arena, EVENT_PREFIX "%s / %g", metric.name,
							 metric.scale)));
		TRY_ALLOC(is_defined(&metrics, metric.name, metric.pmu) ||
			  VEC_PUSH(arena, &metrics, metric));
	}
	TRY(add_parents(arena, &metrics));
	return book_add(book, metrics.items, metrics.count, added);
}
