#include "tools/export/totals.h"

static void add(struct total *total, const struct reading *reading, bool level)
{
	total->status = reading->status;
	total->coverage = reading->coverage;
	total->inexact_rounds += reading->status != TALLY_EXACT;
	if (reading_has_value(reading))
		total->value = reading->value + (level ? 0 : total->value);
}

void totals_add_round(struct totals *totals, const struct event_list *events, const struct row *row)
{
	for (size_t i = 0; i < events->events.count; i++) {
		struct reading reading = row->counts[i].reading;
		bool level = events->events.items[i].level;
		if (totals->missed && !level)
			reading_demote(&reading, TALLY_PARTIAL,
				       (struct reason){ .cause = "its counters were opened anew" });
		totals->events[i].is_foreign = !row->counts[i].applies;
		if (row->counts[i].applies)
			add(&totals->events[i], &reading, level);
	}
	totals->shown = true;
	totals->missed = false;
}

void totals_lose_round(struct totals *totals, size_t event_count)
{
	for (size_t i = 0; i < event_count; i++)
		add(&totals->events[i], &(struct reading){ .status = TALLY_NOT_COUNTED }, false);
	totals->shown = totals->missed = true;
}
