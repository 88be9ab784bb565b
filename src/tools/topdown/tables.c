#include "tools/topdown/tables.h"

#include <math.h>
#include <sys/param.h>

#include "report/readings.h"
#include "tools/stat/notes.h"
#include "tools/stat/tables.h"
#include "tools/topdown/breakdown.h"
#include "tools/topdown/notes.h"

enum {
	PMU = LABEL_COUNT,
	LEVEL,
	NAME,
	PARENT,
	VALUE,
	BAR,
	MARK,
	THRESHOLD,
	CRITICAL,
	OUT_OF_RANGE,
	BAD_SUM,
	REASON,
	COLUMN_COUNT,
};

enum {
	REASON_SHOWN = 72, /* bytes; the notes have the rest */
};

static bool is_for_people(const struct view *view)
{
	return audience_of(view->options.format) == FOR_PEOPLE;
}

/* A formula's last bits are noise, and would keep 27 from being a whole number. */
static struct cell value_cell(struct view *view, struct reading reading, const char *unit)
{
	reading.value = (double)reading.value;
	return cell_of_reading(view->report, &reading, unit);
}

static struct cell show_value(struct report *texts, struct cell cell)
{
	double value = (double)cell.reading->value;
	if (*cell.unit != '%')
		return cell_number(value, decimals_for(value));
	return cell_printf(texts, "%.1f%%",
			   value < 0 && value > -0.05 ? 0 : value); /* never "-0.0" */
}

static struct cell show_margin(struct report *texts, struct cell cell)
{
	const struct reading *reading = cell.reading;
	double value = (double)reading->value;
	return cell_printf(texts, "± %.*f", *cell.unit == '%' ? 1 : (int)decimals_for(value),
			   reading_margin(reading));
}

static struct table *add_table(struct view *view, const char *key)
{
	struct column columns[COLUMN_COUNT] = {
		[PMU] = { "pmu", FOR_MACHINES },
		[LEVEL] = { "level", FOR_MACHINES },
		[NAME] = { "name", FOR_ALL, "node" },
		[PARENT] = { "parent", FOR_MACHINES },
		[VALUE] = { "value", FOR_ALL, "share",
			    PARTS(VALUE_PART(FOR_ALL, .show = show_value),
				  MARGIN_PART(.show = show_margin), UNIT_PART(FOR_MACHINES),
				  STATUS_PART(FOR_ALL, .order = 1),
				  COVERAGE_PART(FOR_ALL, .title = "", .joined = true, .order = 1),
				  INTERVAL_PARTS()) },
		[BAR] = { "", FOR_PEOPLE, .width = 20 },
		[MARK] = { "", FOR_PEOPLE },
		[THRESHOLD] = { "threshold", FOR_MACHINES },
		[CRITICAL] = { "critical", FOR_MACHINES },
		[OUT_OF_RANGE] = { "out_of_range", FOR_MACHINES },
		[BAD_SUM] = { "bad_sum", FOR_MACHINES },
		[REASON] = { "reason", FOR_ALL, "", .order = 2, .most = REASON_SHOWN },
	};
	struct table table = { key, .audience = audience_of(view->options.format), .bare = true };
	return view_table(view, table, columns, COLUMN_COUNT);
}

static size_t line_column_of(const struct column *columns, size_t count, const char *name)
{
	size_t at = LABEL_COUNT + 1;
	while (at < count && !text_equal(columns[at].key, name))
		at++;
	return at;
}

/* Many breakdowns of the first level alone read better as a line each. */
static void start_lines(struct view *view)
{
	const struct topdown_result *topdown = view->topdown;
	struct column *columns = view->line_columns;
	size_t count = LABEL_COUNT + 1;
	if (!is_for_people(view) || !(view->has_times || view->has_places) ||
	    topdown->extras.count || topdown->request->drill)
		return;
	columns[LABEL_COUNT] = (struct column){ "core", FOR_PEOPLE };
	VEC_EACH(node, &topdown->tree.nodes) {
		if (node->chosen == NO_NODE || line_column_of(columns, count, node->name) < count)
			continue;
		if (node->level > 1 || count > LABEL_COUNT + LINE_NODES_MAX)
			return;
		columns[count++] =
			(struct column){ node->name, FOR_PEOPLE, .right = true, .width = 6 };
	}
	columns[count++] = (struct column){ "status", FOR_PEOPLE, .width = 11 };
	columns[count++] = (struct column){ "bottleneck", FOR_PEOPLE, .width = 1 };
	view->lines = view_table(view, (struct table){ .audience = FOR_PEOPLE }, columns, count);
}

struct tally_error *view_start(struct view *view)
{
	start_lines(view);
	view->metrics = view->nodes = view->lines ? NULL : add_table(view, "nodes");
	if (view->options.format == FORMAT_JSON) {
		view->metrics = add_table(view, "metrics");
		view_start_findings(view);
	}
	TRY_ALLOC(!view->report->out_of_memory);
	return NULL;
}

static struct cell threshold_cell(enum threshold_state state)
{
	static const char names[][8] = { "", "below", "unsure", "above" };
	return state == THRESHOLD_NONE ? CELL_NO_VALUE : cell_text(names[state]);
}

static enum tone tone_of_share(const struct share *share)
{
	return share->critical ? TONE_BAD : share_may_be_over(share) ? TONE_WARNING : TONE_QUIET;
}

static const char *mark_of(const struct share *share, bool is_bottleneck)
{
	return is_bottleneck			      ? "<== bottleneck"
	       : share->critical		      ? "<=="
	       : share->threshold == THRESHOLD_ABOVE  ? "high"
	       : share->threshold == THRESHOLD_UNSURE ? "high?"
						      : NULL;
}

static void add_node(struct view *view, const struct breakdown *breakdown, size_t at, size_t kind)
{
	const struct tree *tree = &view->topdown->tree;
	const struct node *node = &tree->nodes.items[at];
	const struct share *share = &breakdown->shares[at];
	const struct finding *finding = &breakdown->kinds[kind].finding;
	const char *remark = share_remark(view, share);
	enum tone tone = tone_of_share(share);
	struct cell cells[COLUMN_COUNT] = {
		[PMU] = cell_text(node->pmu ?: view->topdown->only_pmu),
		[LEVEL] = cell_number(node->level, 0),
		[NAME] = cell_toned(cell_text(node->name),
				    share->critical ? TONE_STRONG : TONE_PLAIN),
		[PARENT] = node->parent == NO_NODE
				   ? CELL_NO_VALUE
				   : cell_text(tree->nodes.items[node->parent].name),
		[THRESHOLD] = threshold_cell(share->threshold),
		[CRITICAL] = cell_boolean(share->critical),
		[OUT_OF_RANGE] = cell_boolean(share->doubts & DOUBT_RANGE),
		[BAD_SUM] = cell_boolean(share->doubts & DOUBT_SUM),
		[REASON] = cell_text(is_for_people(view) ? NULL : share->reading.reason.cause),
		[VALUE] = value_cell(view, share->reading, "%"),
		[MARK] =
			cell_toned(cell_text(mark_of(share, finding->node == at &&
								    finding->certainty != UNSOUND)),
				   tone),
	};
	cells[NAME].depth = (uint8_t)(node->level - (tree->kinds.count == 1));
	if (share_has_value(share))
		cells[BAR] = cell_toned(cell_bar((double)share->reading.value), tone);
	if (remark)
		cells[REASON] =
			cell_toned(cell_text(remark), share->doubts ? TONE_BAD : TONE_QUIET);
	view_row(view, view->nodes, breakdown, cells);
}

/* From level 3 on, what is below its threshold under a parent that is too has little meaning. */
static bool deserves_row(const struct view *view, const struct breakdown *breakdown, size_t at)
{
	const struct node *nodes = view->topdown->tree.nodes.items;
	if (view->options.show_all || !is_for_people(view) || nodes[at].level < 3 ||
	    share_may_be_over(&breakdown->shares[nodes[at].parent]))
		return true;
	for (size_t below = at; below < nodes[at].end; below++) {
		const struct share *share = &breakdown->shares[below];
		if (share->measured &&
		    (nodes[below].named || share_may_be_over(share) || share->doubts ||
		     share->zero_events || !share_has_value(share)))
			return true;
	}
	return false;
}

static void add_kind_heading(struct view *view, const struct breakdown *breakdown, size_t kind)
{
	double percent = breakdown->kinds[kind].percent;
	struct cell cells[COLUMN_COUNT] = {
		[NAME] = cell_toned(cell_text(view->topdown->tree.kinds.items[kind]), TONE_STRONG),
	};
	if (!isnan(percent))
		cells[BAR] = cell_text(
			percent ? report_printf(view->report, "%.1f%% of the cycles", percent)
				: "nothing ran here");
	view_row(view, view->nodes, breakdown, cells);
}

static void add_line(struct view *view, const struct breakdown *breakdown, size_t kind)
{
	const struct tree *tree = &view->topdown->tree;
	struct cell cells[COUNT_OF(view->line_columns)] = { 0 };
	size_t count = view->lines->column_count;
	enum tally_status worst = TALLY_EXACT;
	for (size_t at = 0; at < tree->nodes.count; at++) {
		const struct share *share = &breakdown->shares[at];
		if (!share->measured ||
		    !text_equal(tree->nodes.items[at].pmu, tree->kinds.items[kind]))
			continue;
		worst = MAX(worst, share->reading.status);
		cells[line_column_of(view->line_columns, count, tree->nodes.items[at].name)] =
			!share_has_value(share)
				? CELL_NO_VALUE
				: cell_toned(cell_printf(view->report, "%.1f%%%s",
							 (double)share->reading.value,
							 share->doubts ? "!" : ""),
					     share_may_be_over(share) ? tone_of_share(share)
								      : TONE_PLAIN);
	}
	cells[LABEL_COUNT] = cell_text(tree->kinds.items[kind]);
	cells[count - 2] = cell_of_status(worst);
	cells[count - 1] = cell_text(finding_in_brief(view, &breakdown->kinds[kind].finding));
	view_row(view, view->lines, breakdown, cells);
}

static struct tally_error *add_kind(struct view *view, const struct breakdown *breakdown,
				    size_t kind)
{
	const struct tree *tree = &view->topdown->tree;
	bool idle = breakdown->kinds[kind].percent == 0, any = false;
	for (size_t at = 0; at < tree->nodes.count; at++) {
		if (!breakdown->shares[at].measured ||
		    !text_equal(tree->nodes.items[at].pmu, tree->kinds.items[kind]))
			continue;
		if (!any && tree->kinds.count > 1 && is_for_people(view) && !view->lines)
			add_kind_heading(view, breakdown, kind);
		any = true;
		if (!idle)
			view_gather_notes(view, breakdown, at);
		if (view->lines || (idle && is_for_people(view)))
			continue;
		if (deserves_row(view, breakdown, at))
			add_node(view, breakdown, at, kind);
		else
			view->hidden++;
	}
	if (any && !idle && view->lines)
		add_line(view, breakdown, kind);
	return any ? view_add_finding(view, breakdown, kind) : NULL;
}

static void add_extra(struct view *view, const struct breakdown *breakdown, size_t index)
{
	const struct metric *metric = view->topdown->extras.items[index];
	const struct metric_result *result = &breakdown->extras[index];
	bool idle = breakdown_is_idle(breakdown, &view->topdown->tree, metric->pmu);
	if (idle && is_for_people(view))
		return;
	const char *label =
		metric->pmu ? report_printf(view->report, "%s/%s/", metric->pmu, metric->name)
			    : metric->name;
	struct cell cells[COLUMN_COUNT] = {
		[PMU] = cell_text(metric->pmu),
		[NAME] = cell_text(is_for_people(view) ? label : metric->name),
		[VALUE] = value_cell(view, result->reading, metric->unit),
		[THRESHOLD] = threshold_cell(result->threshold),
		[REASON] = cell_text(is_for_people(view) ? NULL : result->reading.reason.cause),
		[BAR] = cell_text(*metric->unit == '%' ? NULL : metric->unit),
	};
	if (result->reading.status != TALLY_EXACT && !idle)
		complaints_add(view->report, &view->complaints, label, &result->reading, true);
	view_row(view, view->metrics, breakdown, cells);
}

struct tally_error *view_add(struct view *view, const struct breakdown *breakdown)
{
	for (size_t kind = 0; kind < view->topdown->tree.kinds.count; kind++)
		TRY(add_kind(view, breakdown, kind));
	for (size_t i = 0; i < view->topdown->extras.count; i++)
		add_extra(view, breakdown, i);
	return NULL;
}

static struct view view_of(const struct topdown_result *topdown, struct topdown_view options,
			   struct report *report, bool final)
{
	const struct experiment *experiment = &topdown->counts->experiment;
	return (struct view){
		topdown,
		options,
		report,
		/* The rows of CSV all have the same columns. */
		.has_times =
			experiment->timing.interval && (!final || options.format == FORMAT_CSV),
		.has_places = experiment->split.threads || experiment->split.scope != SCOPE_ALL ||
			      experiment->target.cgroups.count,
	};
}

struct tally_error *topdown_report_interval(struct topdown_result *topdown,
					    const struct results *interval,
					    struct topdown_view options, struct report *report)
{
	struct view view = view_of(topdown, options, report, false);
	double time = (double)interval->time / 1e9;
	report_field(report, "time", cell_number(time, 3));
	TRY(view_start(&view));
	VEC_EACH(row, &interval->rows) {
		struct breakdown breakdown;
		TRY(breakdown_start(&breakdown, topdown, &report->arena));
		TRY(breakdown_measure(&breakdown, topdown, interval, row, &report->arena));
		breakdown.time = time;
		topdown->inexact |= !breakdown_is_exact(&breakdown, &topdown->tree);
		TRY(view_add(&view, &breakdown));
	}
	return NULL;
}

static void note_drill(const struct topdown_result *topdown, struct report *report)
{
	report_field(report, "steps", cell_number(topdown->steps.count, 0));
	if (topdown->counts->outcome.failures && !topdown->counts->experiment.ignore_failure)
		REPORT_WARN(report, "--ignore-failure goes on",
			    "the drill stopped after run %zu, since the command failed",
			    topdown->runs);
	if (topdown->steps.count < 2)
		return;
	report_field(report, "step_difference", cell_number(topdown->step_difference, 0));
	if (!topdown->steps_differ)
		return;
	REPORT_WARN(report,
		    "make the command repeatable, or measure all levels in one run, with -l",
		    "the runs of the drill did not do the same work: CPU time differs by %.1f%% "
		    "between its steps, so a level may not explain the one above",
		    topdown->step_difference);
}

static void add_heading(const struct topdown_result *topdown, struct report *report)
{
	const struct stat_result *stat = topdown->counts;
	size_t runs = topdown->runs;
	unsigned modes = 0;
	for (size_t i = 0; i < stat->binding.set.chosen.count; i++)
		modes |= binding_modes(&stat->binding, i);
	const char *mode = !modes ? "all" : modes & MODIFIER_KERNEL ? "kernel" : "user";
	stat_describe_runs(stat, runs, report);
	report_field(report, "mode", cell_text(mode));
	report->title =
		report_printf(report, "Top-down for: %s%s%s", stat_describe_target(stat, report),
			      modes ? report_printf(report, "  (%s mode)", mode) : "",
			      runs > 1 ? report_printf(report, "  (%zu runs)", runs) : "");
	if (topdown->request->drill)
		note_drill(topdown, report);
}

struct tally_error *topdown_report(const struct topdown_result *topdown,
				   struct topdown_view options, struct report *report)
{
	const struct stat_request *request = topdown->counts->request;
	if (request->method.only_plan)
		return stat_report(topdown->counts, (struct stat_view){ options.format }, report);
	VEC_EACH(step, &topdown->steps)
		if ((*step)->ended_well)
			stat_note_errata(&(*step)->counts, report);
	TRY(stat_explain(topdown->counts, report));
	add_heading(topdown, report);
	struct view view = view_of(topdown, options, report, true);
	TRY(view_start(&view));
	VEC_EACH(breakdown, &topdown->breakdowns)
		TRY(view_add(&view, breakdown));
	view_finish(&view);
	/* Shares cannot be added up, so merge needs the counts. */
	return is_member(&request->member) && !topdown->request->drill
		       ? stat_add_counts(topdown->counts, report)
		       : NULL;
}
