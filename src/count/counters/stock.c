/* Questions about capacities that have been measured. */
#include <sys/param.h>

#include "count/counters/capacity.h"

static void keep_least(struct counter_stock *least, struct counter_stock other)
{
	least->general = MIN(least->general, other.general);
	least->fixed &= other.fixed;
}

void capacity_keep_least(struct capacity *least, const struct capacity *other)
{
	keep_least(&least->free, other->free);
	keep_least(&least->pinnable, other->pinnable);
}

bool capacity_is_shared(const struct capacity *capacity)
{
	return capacity->free.general < capacity->total.general ||
	       capacity->free.fixed != capacity->total.fixed;
}
