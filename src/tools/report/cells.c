#include "tools/report/cells.h"

#include <math.h>
#include <sys/param.h>

struct cell cell_share(struct report *report, const struct reading *share)
{
	return reading_has_value(share)
		       ? cell_text(report_printf(report, "%.2f%%", (double)share->value))
		       : CELL_NO_VALUE;
}

struct cell cell_share_margin(struct report *report, const struct reading *share)
{
	double value = (double)share->value;
	if (!share->has_interval)
		return CELL_NONE;
	return cell_toned(cell_text(report_printf(report, "±%.2f",
						  MAX(share->high - value, value - share->low))),
			  TONE_QUIET);
}

void cells_of_share(struct cell cells[static 3], const struct reading *share)
{
	cells[0] = cell_number(reading_has_value(share) ? share->value : NAN, 2);
	cells[1] = cell_number(share->has_interval ? share->low : NAN, 2);
	cells[2] = cell_number(share->has_interval ? share->high : NAN, 2);
}
