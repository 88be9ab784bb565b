#include "sample/hotspots/share.h"

#include <sys/param.h>

#include "base/stats/spread.h"

/* The samples of a bucket without squares are taken to weigh the same. */
void whole_add(struct whole *whole, const struct bucket *bucket)
{
	whole->samples += bucket->samples;
	whole->period += bucket->period;
	whole->squares += bucket->squares
				  ?: (double)bucket->period * (double)bucket->period /
					     (double)bucket->samples;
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
	double share = MIN((double)period / (double)whole->period, 1);
	struct reading reading =
		whole->is_timed ? reading_exact(100 * share)
				: proportion_reading(share, whole_effective_samples(whole));
	if (whole->is_inferred)
		reading_demote(
			&reading, TALLY_ESTIMATED,
			(struct reason){
				.cause = "some times or places are inferred, or stacks cut" });
	if (whole->damage)
		reading_demote(&reading, TALLY_PARTIAL, (struct reason){ .cause = whole->damage });
	return reading;
}
