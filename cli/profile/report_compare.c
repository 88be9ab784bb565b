/* Two profiles side by side. Their runs were not interleaved, so there are figures and no verdicts.
 */
#include <math.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/text.h"
#include "cli/profile/report.h"
#include "cli/profile/report_view.h"
#include "tools/profile/budget.h"

enum {
	FUNCTIONS_SHOWN = 12,
	NAME_SHOWN = 56, /* bytes */
};

enum {
	NAME,
	DETAIL,
	UNIT,
	BEFORE,
	AFTER = BEFORE + FIGURE_CELLS,
	CHANGE = AFTER + FIGURE_CELLS,
	SHOWN = CHANGE + FIGURE_CELLS,
};

static const struct column columns[] = {
	{ "name", FOR_MACHINES },
	{ "detail", FOR_MACHINES },
	{ "unit", FOR_MACHINES },
	FIGURE_COLUMNS("before", "before_"),
	FIGURE_COLUMNS("after", "after_"),
	FIGURE_COLUMNS("change", ""),
	{ "", FOR_PEOPLE, .wraps = true },
	{ "before", FOR_PEOPLE, .right = true },
	{ "after", FOR_PEOPLE, .right = true },
	{ "change", FOR_PEOPLE, .right = true },
	{ "95%", FOR_PEOPLE },
	{ "status", FOR_PEOPLE },
};

struct pair {
	const char *name, *detail, *unit;
	const char *label; /* for people, if not the name */
	uint8_t depth;
	struct reading sides[2];
	bool by_difference; /* and not in percent of what it was */
};

static struct reading not_counted(void)
{
	return reading_missing(TALLY_NOT_COUNTED, (struct reason){ 0 });
}

static struct reading change_of(const struct pair *pair)
{
	struct reading before = pair->sides[0], after = pair->sides[1], change;
	if (pair->by_difference) {
		before = (struct reading){ -before.value, -before.high, -before.low,
					   .status = before.status,
					   .has_interval = before.has_interval };
		change = reading_sum(&after, &before);
	} else {
		struct reading less_one = reading_exact(-1);
		change = reading_ratio(&after, &before);
		change = reading_sum(&change, &less_one);
		reading_scale(&change, 100);
	}
	/* A single run is exact, but says nothing of the next one. */
	change.has_interval &=
		before.has_interval && after.has_interval && reading_has_value(&change);
	return change;
}

static void add_pair(struct report *report, struct table *table, const struct pair *pair)
{
	struct reading change = change_of(pair);
	const char *unit = pair->by_difference ? "" : "%";
	struct reading worst = { .status = TALLY_DENIED };
	for (int side = 0; side < 2; side++)
		if (reading_has_value(&pair->sides[side]) &&
		    (!reading_has_value(&worst) || pair->sides[side].status > worst.status))
			worst = pair->sides[side];
	struct cell cells[COUNT_OF(columns)] = {
		cell_text(pair->name),
		cell_text_or_null(pair->detail),
		cell_text(pair->unit),
		[SHOWN] = cell_text(
			report_keep(report, text_shorten(&report->arena, pair->label ?: pair->name,
							 NAME_SHOWN))),
		cell_amount(report, &pair->sides[0], pair->unit),
		cell_amount(report, &pair->sides[1], pair->unit),
		reading_has_value(&change)
			? cell_text(report_printf(report, "%+.1f%s", (double)change.value, unit))
			: CELL_NONE,
		change.has_interval
			? cell_toned(cell_text(report_printf(report, "%+.1f%s to %+.1f%s",
							     change.low, unit, change.high, unit)),
				     TONE_QUIET)
			: CELL_NONE,
		cell_status(reading_has_value(&worst) ? &worst : &change),
	};
	cells[SHOWN].depth = pair->depth;
	cells_of_figure(cells + BEFORE, &pair->sides[0]);
	cells_of_figure(cells + AFTER, &pair->sides[1]);
	cells_of_figure(cells + CHANGE, &change);
	report_row(report, table, cells);
}

/* The pairs of one table, in the order in which they were first named. */
struct pairing {
	struct report *report;
	struct entry {
		struct pair pair;
		UT_hash_handle hh;
	} * entries;
	struct pair spare; /* stands in when memory runs out */
};

static void pairing_free(struct pairing *pairing)
{
	HASH_CLEAR(hh, pairing->entries);
}

static struct pair *pair_named(struct pairing *pairing, struct pair fresh)
{
	struct report *report = pairing->report;
	const char *key = report_printf(report, "%s\n%s", fresh.name, fresh.detail ?: "");
	struct entry *entry;
	HASH_FIND_STR(pairing->entries, key, entry);
	if (entry)
		return &entry->pair;
	if (ARENA_NEW(&report->arena, entry, 1)) {
		entry->pair = fresh;
		entry->pair.sides[0] = entry->pair.sides[1] = not_counted();
		HASH_ADD_KEYPTR(hh, pairing->entries, key, strlen(key), entry);
		if (HASH_ADDED(entry))
			return &entry->pair;
	}
	report->out_of_memory = true;
	return &pairing->spare;
}

static void add_pairs(struct pairing *pairing, const char *key, const char *title,
		      size_t most_shown)
{
	struct report *report = pairing->report;
	struct table *shown = report_table(
			     report, (struct table){ key, title, COLUMNS(columns), FOR_PEOPLE }),
		     *all = report_table(
			     report, (struct table){ key, title, COLUMNS(columns), FOR_MACHINES });
	for (struct entry *entry = pairing->entries; entry; entry = entry->hh.next) {
		add_pair(report, all, &entry->pair);
		if (most_shown && (reading_has_value(&entry->pair.sides[0]) ||
				   reading_has_value(&entry->pair.sides[1]))) {
			add_pair(report, shown, &entry->pair);
			most_shown--;
		}
	}
}

static void add_counts(struct report *report, const struct diagnosis sides[2])
{
	AUTO(pairing_free) struct pairing pairing = { report };
	for (int side = 0; side < 2; side++)
		VEC_EACH(count, &sides[side].saved.counts)
			pair_named(&pairing, (struct pair){ count->name, .unit = count->unit })
				->sides[side] = count->reading;
	add_pairs(&pairing, "counts", "Counts a run", SIZE_MAX);
}

static void add_trees(struct report *report, const struct diagnosis sides[2])
{
	AUTO(pairing_free) struct pairing pairing = { report };
	for (int side = 0; side < 2; side++) {
		const char *paths[TREE_LEVELS_MAX + 1] = { 0 };
		VEC_EACH(node, &sides[side].saved.nodes) {
			const char *above = paths[node->level - 1] ?: node->pmu ?: "";
			/* The path keeps a node under its parent when the rows are sorted. */
			paths[node->level] = report_printf(report, "%s/%s", above, node->name);
			struct pair fresh = { node->name, paths[node->level], "%",
					      .depth = node->level - 1, .by_difference = true };
			pair_named(&pairing, fresh)->sides[side] = node->share;
		}
	}
#define BY_PATH(a, b) strcmp((a)->pair.detail, (b)->pair.detail)
	HASH_SORT(pairing.entries, BY_PATH);
	add_pairs(&pairing, "nodes", "Top-down trees, with changes in points", SIZE_MAX);
}

/* A share of the samples as nanoseconds a run, with the errors of both. */
static struct reading time_of(const struct saved_profile *saved, const struct budget *budget,
			      struct reading share)
{
	struct reading cpu = figure_named(&saved->counts, "task-clock"),
		       time = reading_combine(&share, &cpu);
	time.value = share.value * cpu.value;
	time.low = share.low * MAX(cpu.low, 0);
	time.high = share.high * cpu.high;
	time.has_interval &= share.has_interval && cpu.has_interval;
	reading_scale(&time, budget->sampled / 100);
	return time;
}

static int by_change(const struct entry *a, const struct entry *b)
{
	const struct reading *x = a->pair.sides, *y = b->pair.sides;
	return ORDER_OF(fabs(value_or_zero(y[1]) - value_or_zero(y[0])),
			fabs(value_or_zero(x[1]) - value_or_zero(x[0])));
}

static void add_functions(struct report *report, const struct diagnosis sides[2])
{
	AUTO(pairing_free) struct pairing pairing = { report };
	for (int side = 0; side < 2; side++) {
		const struct saved_profile *saved = &sides[side].saved;
		struct budget budget = budget_of(saved);
		VEC_EACH(function, &saved->time.functions) {
			if (!value_or_zero(function->self))
				continue;
			/* By name alone, since two builds of a program seldom share a file name. */
			struct reading time = time_of(saved, &budget, function->self),
				       *known = &pair_named(&pairing,
							    (struct pair){ function->spot.function,
									   .unit = "ns" })
							 ->sides[side];
			*known = reading_has_value(known) ? reading_sum(known, &time) : time;
		}
	}
	HASH_SORT(pairing.entries, by_change);
	add_pairs(&pairing, "functions",
		  "Functions whose own time a run differs most (-: no samples)", FUNCTIONS_SHOWN);
}

static void add_findings(struct report *report, const struct diagnosis sides[2])
{
	AUTO(pairing_free) struct pairing pairing = { report };
	for (int side = 0; side < 2; side++) {
		VEC_EACH(lead, &sides[side].leads) {
			const char *function = lead->spot.function;
			struct pair fresh = { lead->kind, function, "%", .by_difference = true,
					      .label = function
							       ? report_printf(report, "%s in %s",
									       lead->kind, function)
							       : NULL };
			pair_named(&pairing, fresh)->sides[side] = lead->share;
		}
	}
	add_pairs(&pairing, "findings", "Findings, as shares of each run (-: not found)", SIZE_MAX);
}

static void warn_if_unlike(struct report *report, const char *what, const char *before,
			   const char *after)
{
	if (before && after && !text_equal(before, after))
		report_warn(
			report,
			report_printf(report, "the %s differ: %s, then %s", what, before, after),
			NULL);
}

static void warn_of_differences(struct report *report, const struct diagnosis sides[2])
{
	const struct manifest *before = &sides[0].saved.manifest, *after = &sides[1].saved.manifest;
	bool same = before->command.count == after->command.count;
	for (size_t i = 0; same && i < before->command.count; i++)
		same = text_equal(before->command.items[i], after->command.items[i]);
	if (!same)
		report_warn(report,
			    report_printf(report, "the commands differ: %s, then %s",
					  sides[0].command, sides[1].command),
			    NULL);
	warn_if_unlike(report, "machines", before->host, after->host);
	warn_if_unlike(report, "CPUs", before->cpu, after->cpu);
	warn_if_unlike(report, "numbers of CPUs", report_printf(report, "%zu", before->cpus),
		       report_printf(report, "%zu", after->cpus));
	warn_if_unlike(report, "kernels", before->kernel, after->kernel);
	warn_if_unlike(report, "sampled events", sides[0].saved.time.event,
		       sides[1].saved.time.event);
}

struct tally_error *profile_compare(const char *before, const char *after, struct report *report,
				    bool *damaged)
{
	AUTO(diagnosis_free) struct diagnosis first = { 0 };
	AUTO(diagnosis_free) struct diagnosis second = { 0 };
	TRY(diagnosis_make(&first, report, before));
	TRY(diagnosis_make(&second, report, after));
	const struct diagnosis sides[2] = { first, second };
	report->title = report_printf(report, "Profiles: %s before, and %s after", before, after);
	report_field(report, "before", cell_text(report_printf(report, "%s", before)));
	report_field(report, "after", cell_text(report_printf(report, "%s", after)));
	add_counts(report, sides);
	add_trees(report, sides);
	add_functions(report, sides);
	add_findings(report, sides);
	report_note(
		report,
		"the two were measured at different times, so a change may be the machine's; the "
		"intervals cover only the scatter within each",
		"for a verdict, 'perftally bench COMMAND COMMAND' interleaves their runs");
	*damaged = diagnosis_warn(&first, report);
	*damaged |= diagnosis_warn(&second, report);
	warn_of_differences(report, sides);
	return NULL;
}
