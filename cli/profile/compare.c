/* The tables of two profiles side by side. */
#include "cli/profile/figures.h"
#include "cli/profile/tables.h"
#include "tools/profile/comparison.h"

enum {
	FUNCTIONS_SHOWN = 12,
	NAME_SHOWN = 56, /* bytes */
};

static const struct column columns[] = {
	{ "name", FOR_MACHINES },
	{ "", FOR_PEOPLE, .wraps = true, .most = NAME_SHOWN },
	{ "detail", FOR_MACHINES },
	{ "unit", FOR_MACHINES },
	{ "before", FOR_ALL, .prefixed = true, PARTS(FIGURE_PARTS) },
	{ "after", FOR_ALL, .prefixed = true, PARTS(FIGURE_PARTS) },
	{ "change", FOR_MACHINES, SHARE_PARTS },
	{ "change", FOR_PEOPLE, .right = true },
	{ "95%", FOR_PEOPLE },
	{ "status", FOR_PEOPLE },
};

/* The worst of the sides that have values. */
static enum tally_status status_of(const struct figure_pair *pair)
{
	enum tally_status before = pair->sides[0].status, after = pair->sides[1].status;
	if (status_has_value(before))
		return status_has_value(after) && after > before ? after : before;
	return status_has_value(after) ? after : pair->change.status;
}

static void add_pair(struct report *report, struct table *table, const struct figure_pair *pair)
{
	const struct reading *change = &pair->change;
	const char *unit = pair->by_difference ? "" : "%";
	struct cell label = cell_text(pair->label ?: pair->name), amount = CELL_NONE,
		    range = CELL_NONE;
	label.depth = pair->depth;
	if (reading_has_value(change))
		amount = cell_printf(report, "%+.1f%s", (double)change->value, unit);
	if (change->has_interval)
		range = cell_printf(report, "%+.1f%s to %+.1f%s", change->low, unit, change->high,
				    unit);
	report_row(report, table,
		   (struct cell[]){
			   cell_text(pair->name),
			   label,
			   cell_text_or_null(pair->detail),
			   cell_text(pair->unit),
			   cell_of_reading(report, &pair->sides[0], pair->unit),
			   cell_of_reading(report, &pair->sides[1], pair->unit),
			   cell_of_reading(report, change, unit),
			   amount,
			   cell_toned(range, TONE_QUIET),
			   cell_of_status(status_of(pair)),
		   });
}

static void add_table(struct report *report, const char *key, const char *title,
		      const figure_pair_vec *pairs, size_t most_shown)
{
	struct table *shown =
		report_table(report, (struct table){ key, title, COLUMNS(columns), FOR_PEOPLE });
	struct table *all =
		report_table(report, (struct table){ key, title, COLUMNS(columns), FOR_MACHINES });
	VEC_EACH(pair, pairs) {
		add_pair(report, all, pair);
		if (most_shown &&
		    (reading_has_value(&pair->sides[0]) || reading_has_value(&pair->sides[1]))) {
			add_pair(report, shown, pair);
			most_shown--;
		}
	}
}

struct tally_error *profile_compare(const struct diagnosis sides[2], struct report *report)
{
	const char *before = sides[0].folder, *after = sides[1].folder;
	report->title = report_printf(report, "Profiles: %s before, and %s after", before, after);
	report_field(report, "before", cell_text(before));
	report_field(report, "after", cell_text(after));
	struct comparison pairs = { 0 };
	TRY(comparison_make(&pairs, &report->arena, sides));
	add_table(report, "counts", "Counts a run", &pairs.counts, SIZE_MAX);
	add_table(report, "nodes", "Top-down trees, with changes in points", &pairs.nodes,
		  SIZE_MAX);
	add_table(report, "functions",
		  "Functions whose own time a run differs most (-: no samples)", &pairs.functions,
		  FUNCTIONS_SHOWN);
	add_table(report, "findings", "Findings, as shares of each run (-: not found)",
		  &pairs.findings, SIZE_MAX);
	comparison_explain(sides, report);
	return NULL;
}
