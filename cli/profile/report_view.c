#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/common/recorded.h"
#include "cli/profile/report_view.h"
#include "tools/profile/budget.h"

enum {
	COMMAND_SHOWN = 120, /* bytes */
	NAME_SHOWN = 100,
};

struct tally_error *diagnosis_make(struct diagnosis *diagnosis, struct report *report,
				   const char *folder)
{
	struct saved_profile *saved = &diagnosis->saved;
	TRY(saved_profile_read(saved, &report->arena, folder));
	const char *command = "";
	VEC_EACH(word, &saved->manifest.command)
		if (strlen(command) <= COMMAND_SHOWN)
			command = report_printf(report, "%s%s%s", command, *command ? " " : "",
						*word);
	diagnosis->folder = folder;
	diagnosis->command =
		report_keep(report, text_shorten(&report->arena, *command ? command : "unknown",
						 COMMAND_SHOWN));
	return findings_make(saved, &diagnosis->leads);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	saved_profile_free(&diagnosis->saved);
}

bool diagnosis_warn(const struct diagnosis *diagnosis, struct report *report)
{
	const struct saved_profile *saved = &diagnosis->saved;
	VEC_EACH(damage, &saved->damage)
		report_warn(report, report_printf(report, "%s; the rest is reported", *damage),
			    "copy the folder again, or make a new profile");
	if (runs_differ_in_work(saved))
		report_warn(
			report,
			report_printf(report,
				      "the runs in %s differ severalfold in CPU time: the command "
				      "does not do the same work each time",
				      diagnosis->folder),
			"use --once, or have the command undo what an earlier run has left");
	if (saved->manifest.interrupted)
		report_warn(report,
			    report_printf(report, "the profile in %s was interrupted",
					  diagnosis->folder),
			    NULL);
	if (saved->manifest.exit_status)
		report_warn(
			report,
			report_printf(report,
				      "the command ended with status %d, so %s may not show its "
				      "usual work",
				      saved->manifest.exit_status, diagnosis->folder),
			NULL);
	return saved->damage.count;
}

/* @number, in the unit that suits @typical. */
static const char *in_unit(struct report *report, double number, double typical, const char *unit)
{
	double factor = 1;
	if (text_equal(unit, "%"))
		return report_printf(report, "%.1f%%", number);
	if (text_equal(unit, "ns")) {
		factor = typical >= 1e9 ? 1e-9 : 1e-6;
		unit = typical >= 1e9 ? "s" : "ms";
	} else if (text_equal(unit, "bytes")) {
		factor = 0x1p-20;
		unit = "MiB";
	}
	bool whole = factor == 1 && typical == (double)(int64_t)MIN(fabs(typical), 1e18);
	struct cell cell = cell_number(number * factor, whole ? 0 : decimals_for(typical * factor));
	return report_printf(report, "%s%s%s", report_cell_text(report, &cell), *unit ? " " : "",
			     unit);
}

const char *amount_text(struct report *report, const struct reading *reading, const char *unit)
{
	return in_unit(report, (double)reading->value, (double)reading->value, unit);
}

const char *margin_text(struct report *report, const struct reading *reading, const char *unit)
{
	double value = (double)reading->value,
	       margin = MAX(reading->high - value, value - reading->low);
	return reading_has_value(reading) && reading->has_interval && margin > 0
		       ? report_printf(report, "±%s", in_unit(report, margin, value, unit))
		       : NULL;
}

struct cell cell_amount(struct report *report, const struct reading *reading, const char *unit)
{
	return reading_has_value(reading) ? cell_text(amount_text(report, reading, unit))
					  : CELL_NO_VALUE;
}

struct cell cell_margin(struct report *report, const struct reading *reading, const char *unit)
{
	return cell_toned(cell_text(margin_text(report, reading, unit)), TONE_QUIET);
}

struct cell cell_status(const struct reading *reading)
{
	return cell_toned(cell_text(tally_status_name(reading->status)),
			  tone_of_status(reading->status));
}

void cells_of_figure(struct cell cells[static FIGURE_CELLS], const struct reading *reading)
{
	cells_of_share(cells, reading);
	cells[3] = cell_status(reading);
}

const char *spot_line_text(struct report *report, const struct spot *spot)
{
	return spot->file && spot->line
		       ? report_printf(report, "%s:%u", basename(spot->file), spot->line)
		       : NULL;
}

const char *spot_text(struct report *report, const struct spot *spot)
{
	if (!spot->function)
		return NULL;
	const char *name = report_keep(report,
				       text_shorten(&report->arena, spot->function, NAME_SHOWN)),
		   *line = spot_line_text(report, spot);
	if (line)
		return report_printf(report, "%s, at %s", name, line);
	return spot->module && !strstr(name, spot->module)
		       ? report_printf(report, "%s, in %s", name, spot->module)
		       : name;
}
