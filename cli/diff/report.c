#include "cli/diff/report.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "host/sched.h"
#include "report/complaints.h"
#include "report/plot.h"
#include "report/readings.h"

enum {
	NAME,
	MODULE,
	FILE_NAME,
	LINE,
	OFFSET,
	MODULE_BEFORE,
	FILE_BEFORE,
	LINE_BEFORE,
	BEFORE,
	AFTER,
	CHANGE,
	PERCENT,
	SURE_PERCENT,
	SAMPLES_BEFORE,
	SAMPLES_AFTER,
	STATUS,
	VERDICT,
	REASON,
	REMARK,
	PLACE,
	COLUMN_COUNT,

	NAME_SHOWN = 60, /* bytes */
};

/* A side without samples has no amount to show. */
static struct cell show_mean(struct report *texts, struct cell cell)
{
	(void)texts;
	return cell.number ? cell : CELL_NO_VALUE;
}

static const struct column columns[COLUMN_COUNT] = {
	[NAME] = { "function", FOR_ALL, .order = 1, .most = NAME_SHOWN },
	[MODULE] = { "module", FOR_MACHINES },
	[FILE_NAME] = { "file", FOR_MACHINES },
	[LINE] = { "line", FOR_MACHINES },
	[OFFSET] = { "offset", FOR_MACHINES },
	[MODULE_BEFORE] = { "module_before", FOR_MACHINES },
	[FILE_BEFORE] = { "file_before", FOR_MACHINES },
	[LINE_BEFORE] = { "line_before", FOR_MACHINES },
	[BEFORE] = { "before", FOR_ALL, .right = true, .show = show_mean },
	[AFTER] = { "after", FOR_ALL, .right = true, .show = show_mean },
	[CHANGE] = { "change", FOR_ALL,
		     PARTS(VALUE_PART(FOR_ALL), MARGIN_PART(),
			   INTERVAL_PARTS(.lacking = LACKING_NULL), UNIT_PART(FOR_MACHINES)) },
	[PERCENT] = { "percent", FOR_MACHINES },
	[SURE_PERCENT] = { "", FOR_PEOPLE, .right = true },
	[SAMPLES_BEFORE] = { "samples_before", FOR_MACHINES },
	[SAMPLES_AFTER] = { "samples_after", FOR_MACHINES },
	[STATUS] = { "status", FOR_MACHINES },
	[VERDICT] = { "verdict", FOR_MACHINES },
	[REASON] = { "reason", FOR_MACHINES },
	[REMARK] = { "verdict", FOR_PEOPLE },
	[PLACE] = { "where", FOR_PEOPLE, .order = 1 },
};

static const char verdicts[][16] = {
	[DIFF_UNJUDGED] = "unjudged", [DIFF_INCONCLUSIVE] = "inconclusive",
	[DIFF_MORE] = "more",	      [DIFF_LESS] = "less",
	[DIFF_NEW] = "new",	      [DIFF_VANISHED] = "vanished",
};

/* One event's comparison. */
struct comparison {
	const struct diff *diff;
	const char *event, *rows_key, *total_key;
	bool is_time;
	enum audience audience;
};

/* For people, all rows have one unit. */
static struct unit_scale scale_of(const struct comparison *comparison)
{
	double most = MAX(comparison->diff->total.means[0], comparison->diff->total.means[1]);
	struct unit_scale scale = scale_for(comparison->is_time ? "ns" : "", most, SCALING_FULL);
	scale.decimals = most / scale.size < 100 ? 2 : 1;
	return scale;
}

static enum tone tone_of(const struct diff_row *row)
{
	return !diff_is_sure(row->verdict) ? TONE_QUIET
	       : row->change.value > 0	   ? TONE_BAD
					   : TONE_GOOD;
}

static void put_amounts(struct report *report, const struct comparison *comparison,
			const struct diff_row *row, struct cell *cells)
{
	const struct reading *change = &row->change;
	struct unit_scale scale = scale_of(comparison);
	double percent = row->means[0] > 0 ? 100 * (double)change->value / row->means[0] : NAN;
	for (enum side side = 0; side < SIDES; side++) {
		cells[BEFORE + side] = cell_scaled(cell_number(row->means[side], 0), scale);
		cells[SAMPLES_BEFORE + side] = cell_number(row->amounts[side].all.samples, 0);
	}
	cells[CHANGE] = cell_of_reading(report, change, comparison->is_time ? "ns" : "events");
	cells[CHANGE] = cell_scaled(cell_styled(cells[CHANGE], NUMBER_SIGNED, 0), scale);
	cells[PERCENT] = cell_number(percent, 1);
	if (diff_is_sure(row->verdict) && isfinite(percent))
		cells[SURE_PERCENT] =
			cell_styled(cells[PERCENT], NUMBER_SIGNED | NUMBER_PERCENT, 0);
	cells[STATUS] = cell_of_status(change->status);
	cells[VERDICT] = cell_text(verdicts[row->verdict]);
	cells[REASON] = cell_text(row->verdict ? NULL : change->reason.cause);
	const char *unjudged = change->status == TALLY_PARTIAL ? "partial" : "few samples";
	cells[REMARK] =
		cell_toned(row->verdict ? cells[VERDICT] : cell_text(unjudged), tone_of(row));
}

static const char *place_text(struct report *report, const struct diff_spot *spot)
{
	const struct owner *owner = spot->owner;
	const char *home = owner->file ?: owner->module->name;
	if (*home == '/' || *home == '.')
		home = basename(home);
	return owner->by_offset ? report_printf(report, "%s +%#" PRIx64, home, spot->number)
	       : spot->number	? report_printf(report, "%s:%" PRIu64, home, spot->number)
	       : !owner->file && owner->has_namesakes
		       ? report_printf(report, "%s #%zu", home, owner->rank + 1)
		       : home;
}

static void put_spot(const struct diff_spot *spot, struct cell *module, struct cell *file,
		     struct cell *line)
{
	const struct owner *owner = spot ? spot->owner : NULL;
	*module = cell_text_or_null(owner ? owner->module->name : NULL);
	*file = cell_text_or_null(owner ? owner->file : NULL);
	*line = owner && spot->number && !owner->by_offset ? cell_number(spot->number, 0)
							   : CELL_NO_VALUE;
}

static void put_place(struct report *report, const struct diff_row *row, struct cell *cells)
{
	const struct diff_spot *before = row->spots[SIDE_BEFORE],
			       *spot = row->spots[SIDE_AFTER] ?: before;
	cells[NAME] = cell_text(spot->owner->name);
	put_spot(spot, &cells[MODULE], &cells[FILE_NAME], &cells[LINE]);
	put_spot(before, &cells[MODULE_BEFORE], &cells[FILE_BEFORE], &cells[LINE_BEFORE]);
	cells[OFFSET] = spot->owner->by_offset ? cell_number(spot->number, 0) : CELL_NONE;
	const char *place = place_text(report, spot), *earlier = place;
	if (before && (before->owner->file || before->number != spot->number))
		earlier = place_text(report, before);
	cells[PLACE] = cell_text(text_equal(place, earlier)
					 ? place
					 : report_printf(report, "%s, was %s", place, earlier));
}

static void add_to_plot(struct report *report, struct plot *plot, const struct diff *diff,
			const struct diff_row *row, const struct cell *cells)
{
	double factor = 100 / diff->total.means[SIDE_BEFORE];
	if (!plot || !row->change.has_interval || !isfinite(factor))
		return;
	const char *label = diff->by && cells[PLACE].text
				    ? cells[PLACE].text
				    : report_shorten(report, cells[NAME].text, NAME_SHOWN);
	report_series(report, plot,
		      (struct plot_series){ label, tone_of(row), (double)row->change.value * factor,
					    row->change.low * factor, row->change.high * factor });
}

static struct table *add_table(struct report *report, const struct comparison *comparison,
			       const char *title, enum audience audience, struct table **total)
{
	struct table *rows = report_table(
		report, (struct table){ comparison->rows_key, title, COLUMNS(columns), audience });
	*total = report_table(report, (struct table){ comparison->total_key, COLUMNS(columns),
						      audience, .continues = true });
	return rows;
}

static void add_tables(struct report *report, const struct comparison *comparison, size_t most_rows)
{
	const struct diff *diff = comparison->diff;
	struct unit_scale scale = scale_of(comparison);
	const char *title =
		report_printf(report, "%s a run%s%s, by %s", comparison->event,
			      *scale.unit ? ", in " : "", scale.unit, diff_by_name(diff->by));
	struct table *shown_total, *total,
		*shown = add_table(report, comparison, title, comparison->audience & FOR_PEOPLE,
				   &shown_total),
		*all = add_table(report, comparison, NULL, comparison->audience & FOR_MACHINES,
				 &total);
	struct plot *plot = comparison->audience != FOR_ALL
				    ? NULL
				    : report_plot(report, PLOT_INTERVALS,
						  "Change, in percent of a whole run before", "%");
	struct cell sum[COLUMN_COUNT] = { [NAME] = cell_text("[total]") };
	put_amounts(report, comparison, &diff->total, sum);
	size_t hidden = 0;
	for (size_t i = 0; i < diff->rows.count; i++) {
		const struct diff_row *row = &diff->rows.items[i];
		struct cell cells[COLUMN_COUNT] = { 0 };
		put_amounts(report, comparison, row, cells);
		put_place(report, row, cells);
		report_row(report, all, cells);
		if (most_rows && i >= most_rows && !diff_is_sure(row->verdict)) {
			hidden++;
			continue;
		}
		report_row(report, shown, cells);
		add_to_plot(report, plot, diff, row, cells);
	}
	report_row(report, total, sum);
	report_row(report, shown_total, sum);
	add_to_plot(report, plot, diff, &diff->total, sum);
	if (hidden && comparison->audience & FOR_PEOPLE)
		REPORT_NOTE(report, "--top 0", "%zu more row%s without a sure change", hidden,
			    plural(hidden));
}

void diff_report(struct diff_result *result, size_t most_rows)
{
	const char *const *operands = result->request->operands;
	struct report *report = &result->report;
	report->title = report_printf(
		report, "From %s to %s%s", operands[SIDE_BEFORE], operands[SIDE_AFTER],
		result->request->runs_commands
			? report_printf(report, ", %zu run%s each", result->rounds,
					plural(result->rounds))
			: "");
	report_field(report, "before", cell_text(operands[SIDE_BEFORE]));
	report_field(report, "after", cell_text(operands[SIDE_AFTER]));
	report_field(report, "event", cell_text(result->event->name));
	report_field(report, "by", cell_text(diff_by_name(result->diff.by)));
	report_field(report, "runs", cell_number(result->rounds, 0));
	report_field(report, "intervals",
		     cell_text(result->rounds > 1 ? "between-runs" : "sampling"));
	add_tables(report,
		   &(struct comparison){ &result->diff, result->event->name, "changes", "total",
					 recorded_event_is_clock(result->event), FOR_ALL },
		   most_rows);
	const double *asleep = result->sleeps.total.means;
	if (result->has_sleeps)
		add_tables(report,
			   &(struct comparison){
				   &result->sleeps, WALL_ASLEEP, "sleeps", "sleeps_total", true,
				   FOR_JSON | (MAX(asleep[0], asleep[1]) >= MILLISECOND ? FOR_PEOPLE
											: 0) },
			   most_rows);
	diff_explain(result);
}
