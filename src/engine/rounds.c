#include "engine/rounds.h"

#include <sys/param.h>

void rounds_add(struct rounds *rounds, const struct result *result)
{
	const struct reading *reading = &result->reading;
	if (!rounds->count++)
		rounds->worst = *result;
	if (!reading_has_value(reading))
		return;
	if (!rounds->values.count || reading->status > rounds->worst.reading.status)
		rounds->worst = *result;
	spread_add(&rounds->values, reading->value);
	rounds->coverage += reading->coverage;
	rounds->margin += reading->has_interval ? (reading->high - reading->low) / 2 : 0;
	rounds->raw += result->raw;
	rounds->running += result->running;
}

struct result rounds_mean(const struct rounds *rounds)
{
	struct result mean = rounds->worst;
	struct reading *reading = &mean.reading;
	size_t counted = rounds->values.count;
	if (rounds->count < 2 || !counted)
		return mean;
	reading->coverage = rounds->coverage / (double)rounds->count;
	if (counted < rounds->count)
		reading_demote(
			reading, TALLY_ESTIMATED,
			(struct reason){ .cause = "it was counted in only some of the runs" });
	if (counted < 2)
		return mean;

	reading->value = rounds->values.mean;
	mean.standard_error = spread_standard_error(&rounds->values);
	mean.raw = rounds->raw / counted;
	mean.running = rounds->running / counted;
	/* An estimate's error may be the same in every run, and then the spread does not show it.
	 */
	double margin = MAX(spread_margin(&rounds->values), rounds->margin / (double)counted);
	reading->has_interval = reading->status != TALLY_PARTIAL;
	reading->low = MAX((double)reading->value - margin, 0);
	reading->high = (double)reading->value + margin;
	return mean;
}
