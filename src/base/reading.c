#include "base/reading.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"

const char *tally_status_name(enum tally_status status)
{
	static const char names[][12] = {
		"exact",       "estimated",   "simulated", "partial",
		"not-counted", "unsupported", "denied",
	};
	return (size_t)status < COUNT_OF(names) ? names[status] : "unknown";
}

bool status_from_name(const char *name, enum tally_status *status)
{
	for (*status = TALLY_EXACT; !text_equal_any_case(name, tally_status_name(*status));
	     ++*status)
		if (*status == TALLY_DENIED)
			return false;
	return true;
}

struct reading reading_exact(long double value)
{
	return (struct reading){ .value = value, .coverage = 1 };
}

struct reading reading_missing(enum tally_status status, struct reason reason)
{
	return (struct reading){ .status = status, .reason = reason };
}

void reading_demote(struct reading *reading, enum tally_status status, struct reason reason)
{
	if (status <= reading->status)
		return;
	reading->status = status;
	reading->reason = reason;
	if (status >= TALLY_PARTIAL)
		reading->has_interval = false;
}

double reading_margin(const struct reading *reading)
{
	double value = (double)reading->value;
	return MAX(reading->high - value, value - reading->low);
}

static double low_of(const struct reading *reading)
{
	return reading->has_interval ? reading->low : (double)reading->value;
}

static double high_of(const struct reading *reading)
{
	return reading->has_interval ? reading->high : (double)reading->value;
}

static bool is_bounded(const struct reading *reading)
{
	return reading->status == TALLY_EXACT || reading->has_interval;
}

void reading_take_off(struct reading *reading, struct excess excess, struct reason reason)
{
	reading->low = (double)(uint64_t)MAX(low_of(reading) - excess.most, 0);
	reading->high = (double)(uint64_t)(MAX(high_of(reading) - excess.least, 0) + 1);
	reading->has_interval = is_bounded(reading);
	reading->value = (uint64_t)(MAX(reading->value - excess.likely, 0) + 0.5);
	reading_demote(reading, TALLY_ESTIMATED, reason);
}

bool reading_was_counted_throughout(const struct reading *reading)
{
	return reading->status == TALLY_EXACT ||
	       (reading->status == TALLY_ESTIMATED && reading->only_approximate);
}

struct reading reading_combine(const struct reading *a, const struct reading *b)
{
	struct reading result = *(b->status > a->status ? b : a);
	result.coverage = MIN(a->coverage, b->coverage);
	result.only_approximate &=
		reading_was_counted_throughout(a) && reading_was_counted_throughout(b);
	result.has_interval =
		is_bounded(a) && is_bounded(b) && (a->has_interval || b->has_interval);
	return result;
}

/* Intervals are combined end to end: wider than need be, but right however errors correlate. */
struct reading reading_sum(const struct reading *a, const struct reading *b)
{
	struct reading sum = reading_combine(a, b);
	sum.value = a->value + b->value;
	sum.low = low_of(a) + low_of(b);
	sum.high = high_of(a) + high_of(b);
	return sum;
}

struct reading reading_ratio(const struct reading *above, const struct reading *below)
{
	struct reading ratio = reading_combine(above, below);
	if (!reading_has_value(&ratio))
		return ratio;
	if (below->value <= 0)
		return reading_missing(TALLY_NOT_COUNTED,
				       (struct reason){ .cause = "its divisor is 0" });
	ratio.value = above->value / below->value;
	ratio.has_interval &= low_of(below) > 0;
	if (ratio.has_interval) {
		ratio.low = low_of(above) / high_of(below);
		ratio.high = high_of(above) / low_of(below);
	}
	return ratio;
}

void reading_scale(struct reading *reading, double factor)
{
	reading->value *= factor;
	reading->low *= factor;
	reading->high *= factor;
}
