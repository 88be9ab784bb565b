#include "cli/profile/figures.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/jit/naming.h"

enum {
	NAME_SHOWN = 100, /* bytes */
};

/* @number, in the unit that suits the reading of @cell. */
static const char *in_unit(struct report *texts, double number, struct cell cell)
{
	double typical = (double)cell.reading->value;
	if (*cell.unit == '%')
		return report_printf(texts, "%.1f%%", number);
	struct unit_scale scale = scale_for(cell.unit, typical, SCALING_USUAL);
	bool whole = scale.size == 1 && typical == (double)(int64_t)MIN(fabs(typical), 1e18);
	struct cell amount = cell_number(number / scale.size, whole ? 0 : scale.decimals);
	return report_printf(texts, "%s%s%s", report_cell_text(texts, &amount),
			     *scale.unit ? " " : "", scale.unit);
}

struct cell show_amount(struct report *texts, struct cell cell)
{
	return cell_text(in_unit(texts, (double)cell.reading->value, cell));
}

struct cell show_margin(struct report *texts, struct cell cell)
{
	const struct reading *reading = cell.reading;
	double margin = reading_margin(reading);
	if (!reading->has_interval || !(margin > 0))
		return CELL_NONE;
	return cell_toned(cell_printf(texts, "±%s", in_unit(texts, margin, cell)), TONE_QUIET);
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
	const char *name = report_shorten(report, spot->function, NAME_SHOWN),
		   *line = spot_line_text(report, spot);
	if (spot->at_head && (!line || text_equal(name, JIT_TOP_LEVEL)))
		return report_printf(report, "%s, somewhere in %s", name,
				     basename(spot->file ?: "?"));
	if (line)
		return report_printf(report, "%s, %sat %s", name,
				     spot->at_head ? "somewhere in the function " : "", line);
	return spot->module && !strstr(name, spot->module)
		       ? report_printf(report, "%s, in %s", name, spot->module)
		       : name;
}
