#include "report/readings.h"

const struct column share_parts[] = {
	VALUE_PART(FOR_ALL),	   MARGIN_PART(), INTERVAL_PARTS(.lacking = LACKING_NULL),
	STATUS_PART(FOR_MACHINES), { 0 },
};

const struct column bare_share_parts[] = {
	VALUE_PART(FOR_ALL),
	MARGIN_PART(),
	INTERVAL_PARTS(.lacking = LACKING_NULL),
	{ 0 },
};

struct cell cell_of_reading(struct report *report, const struct reading *reading, const char *unit)
{
	struct reading *copy;
	if (!REPORT_NEW(report, copy, 1))
		return CELL_NONE;
	*copy = *reading;
	return (struct cell){ .type = CELL_READING, .reading = copy, .unit = unit };
}

struct cell cell_of_share(struct report *report, const struct reading *percent)
{
	return cell_styled(cell_of_reading(report, percent, "%"), NUMBER_PERCENT, 2);
}

struct cell show_coverage(struct report *texts, struct cell cell)
{
	const struct reading *reading = cell.reading;
	if (reading->coverage >= 1 || !reading_has_value(reading))
		return CELL_NONE;
	/* Rounded down, so that only the whole run shows as 100%. */
	return cell_toned(
		cell_printf(texts, "(%.1f%%)", (double)(int)(reading->coverage * 1000) / 10),
		tone_of_status(reading->status));
}
