#include "count/engine/hit_cost.h"

#include <sys/param.h>

/* In instructions or cycles. The labs' kernels take 170 for a fault, and 250 for a switch. */
static const struct excess each_hit = { .likely = 200, .least = 50, .most = 600 };

#define BRANCH_SHARE 0.2
#define NEGLIGIBLE_COUNT 50000 /* a few interrupts add as much */

static double weight_of(const struct event *event)
{
	if (!event_sees_kernel_work(event))
		return 0;
	if (text_equal(event->meaning, "branches"))
		return BRANCH_SHARE;
	return text_equal(event->meaning, "instructions") || text_equal(event->meaning, "cycles");
}

static void take_off(struct reading *reading, double hits)
{
	struct excess excess = { hits * each_hit.likely, hits * each_hit.least,
				 hits * each_hit.most };
	if (!reading_has_value(reading) ||
	    excess.likely <= MAX(NEGLIGIBLE_SHARE * reading->value, NEGLIGIBLE_COUNT))
		return;
	reading->only_approximate = reading_was_counted_throughout(reading);
	reading_take_off(reading, excess,
			 (struct reason){ "to count faults and switches beside it is work for the "
					  "kernel, and what that usually adds is taken off",
					  "name it alone with -e, or count only user mode" });
}

void hit_cost_take_off(const struct meter *meter, uint64_t faults, struct results *results)
{
	const struct event *events = meter->plan->events->events.items;
	size_t count = meter->plan->events->events.count;
	VEC_EACH(row, &results->rows) {
		uint64_t hits = meter->tracker->counts_faults ? faults : 0;
		for (size_t i = 0; i < count; i++)
			if (events[i].optional && events[i].source == SOURCE_SOFTWARE &&
			    (event_counts_faults(&events[i]) || events[i].usage == USAGE_SWITCHES))
				hits += row->counts[i].raw;
		for (size_t i = 0; i < count; i++)
			take_off(&row->counts[i].reading, (double)hits * weight_of(&events[i]));
	}
}
