/* The table and the notes of `perftally diff`. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/diff/diff.h"
#include "report/plot.h"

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
	LOW,
	HIGH,
	UNIT,
	PERCENT,
	SAMPLES_BEFORE,
	SAMPLES_AFTER,
	STATUS,
	VERDICT,
	REASON,
	SHOWN_BEFORE,
	SHOWN_AFTER,
	SHOWN_CHANGE,
	SHOWN_MARGIN,
	SHOWN_PERCENT,
	SHOWN_VERDICT,
	SHOWN_NAME,
	SHOWN_PLACE,
	COLUMN_COUNT,

	NAME_SHOWN = 60, /* bytes */
};

static const struct column columns[COLUMN_COUNT] = {
	[NAME] = { "function", FOR_MACHINES },
	[MODULE] = { "module", FOR_MACHINES },
	[FILE_NAME] = { "file", FOR_MACHINES },
	[LINE] = { "line", FOR_MACHINES },
	[OFFSET] = { "offset", FOR_MACHINES },
	[MODULE_BEFORE] = { "module_before", FOR_MACHINES },
	[FILE_BEFORE] = { "file_before", FOR_MACHINES },
	[LINE_BEFORE] = { "line_before", FOR_MACHINES },
	[BEFORE] = { "before", FOR_MACHINES },
	[AFTER] = { "after", FOR_MACHINES },
	[CHANGE] = { "change", FOR_MACHINES },
	[LOW] = { "low", FOR_MACHINES },
	[HIGH] = { "high", FOR_MACHINES },
	[UNIT] = { "unit", FOR_MACHINES },
	[PERCENT] = { "percent", FOR_MACHINES },
	[SAMPLES_BEFORE] = { "samples_before", FOR_MACHINES },
	[SAMPLES_AFTER] = { "samples_after", FOR_MACHINES },
	[STATUS] = { "status", FOR_MACHINES },
	[VERDICT] = { "verdict", FOR_MACHINES },
	[REASON] = { "reason", FOR_MACHINES },
	[SHOWN_BEFORE] = { "before", FOR_PEOPLE, .right = true },
	[SHOWN_AFTER] = { "after", FOR_PEOPLE, .right = true },
	[SHOWN_CHANGE] = { "change", FOR_PEOPLE, .right = true },
	[SHOWN_MARGIN] = { "95%", FOR_PEOPLE, .right = true, .joined = true },
	[SHOWN_PERCENT] = { "", FOR_PEOPLE, .right = true },
	[SHOWN_VERDICT] = { "verdict", FOR_PEOPLE },
	[SHOWN_NAME] = { "function", FOR_PEOPLE },
	[SHOWN_PLACE] = { "where", FOR_PEOPLE },
};

static const char verdicts[][16] = {
	[DIFF_UNJUDGED] = "unjudged", [DIFF_INCONCLUSIVE] = "inconclusive",
	[DIFF_MORE] = "more",	      [DIFF_LESS] = "less",
	[DIFF_NEW] = "new",	      [DIFF_VANISHED] = "vanished",
};

/* For people, all rows have one unit. */
struct scale {
	const char *machine_unit, *unit;
	double size;
	int decimals;
};

static struct scale scale_of(const struct diff_job *job)
{
	static const char times[][4] = { "ns", "µs", "ms", "s" },
			  counts[][12] = { "", "thousand", "million", "billion" };
	const struct perf_event_attr *attr =
		&job->firsts[0].sums.recording.events.items[job->events[0]].attr;
	bool is_time =
		attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						     attr->config == PERF_COUNT_SW_TASK_CLOCK);
	double most = MAX(job->diff.total.means[0], job->diff.total.means[1]), size = 1;
	size_t step = 0;
	for (; step + 1 < COUNT_OF(times) && most / size >= 10000; step++)
		size *= 1000;
	return (struct scale){ is_time ? "ns" : "events", is_time ? times[step] : counts[step],
			       size, most / size < 100 ? 2 : 1 };
}

static enum tone tone_of(const struct diff_row *row)
{
	return !diff_is_sure(row->verdict) ? TONE_QUIET
	       : row->change.value > 0	   ? TONE_BAD
					   : TONE_GOOD;
}

static void put_amounts(struct report *report, const struct scale *scale,
			const struct diff_row *row, struct cell *cells)
{
	const struct reading *change = &row->change;
	double value = (double)change->value,
	       percent = row->means[0] > 0 ? 100 * value / row->means[0] : NAN;
	for (enum side side = 0; side < SIDES; side++) {
		cells[BEFORE + side] = cell_number(row->means[side], 0);
		cells[SAMPLES_BEFORE + side] = cell_number(row->amounts[side].all.samples, 0);
		cells[SHOWN_BEFORE + side] =
			row->amounts[side].all.samples
				? cell_number(row->means[side] / scale->size, scale->decimals)
				: CELL_NO_VALUE;
	}
	cells_of_share(cells + CHANGE, change);
	cells[UNIT] = cell_text(scale->machine_unit);
	cells[PERCENT] = cell_number(percent, 1);
	cells[STATUS] = cell_text(tally_status_name(change->status));
	cells[VERDICT] = cell_text(verdicts[row->verdict]);
	cells[REASON] = cell_text(row->verdict ? NULL : change->reason.cause);
	cells[SHOWN_CHANGE] =
		cell_text(report_printf(report, "%+.*f", scale->decimals, value / scale->size));
	if (change->has_interval)
		cells[SHOWN_MARGIN] =
			cell_toned(cell_text(report_printf(report, "±%.*f", scale->decimals,
							   (change->high - value) / scale->size)),
				   TONE_QUIET);
	if (diff_is_sure(row->verdict) && isfinite(percent))
		cells[SHOWN_PERCENT] = cell_text(report_printf(report, "%+.0f%%", percent));
	cells[SHOWN_VERDICT] =
		cell_toned(cell_text(row->verdict		       ? verdicts[row->verdict]
				     : change->status == TALLY_PARTIAL ? "partial"
								       : "few samples"),
			   tone_of(row));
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
	cells[SHOWN_NAME] = cell_text(
		report_keep(report, text_shorten(&report->arena, spot->owner->name, NAME_SHOWN)));
	const char *place = place_text(report, spot), *earlier = place;
	if (before && (before->owner->file || before->number != spot->number))
		earlier = place_text(report, before);
	cells[SHOWN_PLACE] = cell_text(
		text_equal(place, earlier) ? place
					   : report_printf(report, "%s, was %s", place, earlier));
}

static void add_to_plot(struct report *report, struct plot *plot, const struct diff *diff,
			const struct diff_row *row, const struct cell *cells)
{
	double factor = 100 / diff->total.means[SIDE_BEFORE];
	if (!row->change.has_interval || !isfinite(factor))
		return;
	report_series(report, plot,
		      (struct plot_series){
			      diff->by && cells[SHOWN_PLACE].text ? cells[SHOWN_PLACE].text
								  : cells[SHOWN_NAME].text,
			      tone_of(row),
			      (double)row->change.value * factor,
			      row->change.low * factor,
			      row->change.high * factor,
		      });
}

static struct table *add_table(struct report *report, const char *title, enum audience audience,
			       struct table **total)
{
	struct table *rows = report_table(
		report, (struct table){ "changes", title, COLUMNS(columns), audience });
	*total = report_table(
		report, (struct table){ "total", COLUMNS(columns), audience, .continues = true });
	return rows;
}

static void add_tables(struct diff_job *job)
{
	struct report *report = &job->report;
	const struct diff *diff = &job->diff;
	struct scale scale = scale_of(job);
	const char *title = report_printf(
		report, "%s a run%s%s, by %s", recorded_event_name(&job->firsts[0], job->events[0]),
		*scale.unit ? ", in " : "", scale.unit, diff_by_name(diff->by));
	struct table *shown_total, *total,
		*shown = add_table(report, title, FOR_PEOPLE, &shown_total),
		*all = add_table(report, NULL, FOR_MACHINES, &total);
	struct plot *plot = report_plot(report, PLOT_INTERVALS,
					"Change, in percent of a whole run before", "%");
	struct cell sum[COLUMN_COUNT] = {
		[NAME] = cell_text("[total]"), [SHOWN_NAME] = cell_text("[total]")
	};
	put_amounts(report, &scale, &diff->total, sum);
	size_t hidden = 0;
	for (size_t i = 0; i < diff->rows.count; i++) {
		const struct diff_row *row = &diff->rows.items[i];
		struct cell cells[COLUMN_COUNT] = { 0 };
		put_amounts(report, &scale, row, cells);
		put_place(report, row, cells);
		report_row(report, all, cells);
		if (job->most_rows && i >= job->most_rows && !diff_is_sure(row->verdict)) {
			hidden++;
			continue;
		}
		report_row(report, shown, cells);
		add_to_plot(report, plot, diff, row, cells);
	}
	report_row(report, total, sum);
	report_row(report, shown_total, sum);
	add_to_plot(report, plot, diff, &diff->total, sum);
	if (hidden)
		report_note(report,
			    report_printf(report, "%zu more row%s without a sure change", hidden,
					  plural(hidden)),
			    "--top 0");
}

static void add_notes(struct diff_job *job)
{
	struct report *report = &job->report;
	const struct diff *diff = &job->diff;
	if (diff->judged)
		report_note(
			report,
			report_printf(report,
				      "all is estimated from samples. The intervals %s, and hold "
				      "together for the %zu row%s with %d samples or more",
				      job->rounds > 1 ? "are between runs" : "are of sampling",
				      diff->judged, plural(diff->judged), DIFF_SAMPLES_MIN),
			NULL);
	bool unmatched = false;
	VEC_EACH(row, &diff->rows)
		unmatched |=
			row->verdict == DIFF_VANISHED && row->spots[SIDE_BEFORE]->owner->nameless;
	if (unmatched)
		report_warn(report,
			    "functions without names match only if their code is the same, so one "
			    "that was changed shows as vanished and new",
			    "build without stripping");
	if (job->rounds == 1)
		report_warn(report,
			    "with one run a side, only sampling error is known: a busy machine or "
			    "another run of the same program can show a change too",
			    job->runs_commands
				    ? "--runs 10"
				    : "give diff the two commands, to run each ten times");
	if (diff->gap)
		report_warn(report,
			    report_printf(report,
					  "%s, so amounts are too low and nothing is judged",
					  diff->gap),
			    NULL);
	if (job->interrupted_by)
		report_warn(report,
			    report_printf(report, "interrupted after %zu round%s", job->rounds,
					  plural(job->rounds)),
			    NULL);
	for (enum side side = 0; side < SIDES; side++)
		recorded_notes(&job->firsts[side], report, true);
}

void diff_report(struct diff_job *job)
{
	struct report *report = &job->report;
	report->title = report_printf(
		report, "From %s to %s%s", job->operands[SIDE_BEFORE], job->operands[SIDE_AFTER],
		job->runs_commands ? report_printf(report, ", %zu run%s each", job->rounds,
						   plural(job->rounds))
				   : "");
	report_field(report, "before", cell_text(job->operands[SIDE_BEFORE]));
	report_field(report, "after", cell_text(job->operands[SIDE_AFTER]));
	report_field(report, "event",
		     cell_text(recorded_event_name(&job->firsts[0], job->events[0])));
	report_field(report, "by", cell_text(diff_by_name(job->diff.by)));
	report_field(report, "runs", cell_number(job->rounds, 0));
	report_field(report, "intervals", cell_text(job->rounds > 1 ? "between-runs" : "sampling"));
	add_tables(job);
	add_notes(job);
}
