#include "hotspots/share.h"

#include <math.h>
#include <sys/param.h>

static const double NORMAL_975 = 1.959963984540054;

/* The samples of a bucket are taken to weigh the same. */
void whole_add(struct whole *whole, const struct bucket *bucket)
{
	whole->samples += bucket->samples;
	whole->period += bucket->period;
	whole->squares += (double)bucket->period * (double)bucket->period / (double)bucket->samples;
}

/* Kish's formula. */
double whole_effective_samples(const struct whole *whole)
{
	return whole->period ? (double)whole->period * (double)whole->period / whole->squares : 0;
}

/* Wilson's interval, which holds up near 0 and 100%, where most functions are. */
struct reading whole_share(const struct whole *whole, uint64_t period)
{
	if (!whole->period)
		return reading_missing(TALLY_NOT_COUNTED,
				       (struct reason){ .cause = "there are no samples" });
	double share = MIN((double)period / (double)whole->period, 1),
	       pull = NORMAL_975 * NORMAL_975 / MAX(whole_effective_samples(whole), 1),
	       centre = (share + pull / 2) / (1 + pull),
	       margin = sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull);
	struct reading reading = {
		.value = 100 * share,
		.low = share > 0 ? 100 * (centre - margin) : 0,
		.high = share < 1 ? 100 * (centre + margin) : 100,
		.coverage = 1,
		.reason = { .cause = "it is sampled" },
		.status = TALLY_ESTIMATED,
		.has_interval = true,
	};
	if (whole->damage)
		reading_demote(&reading, TALLY_PARTIAL, (struct reason){ .cause = whole->damage });
	return reading;
}
