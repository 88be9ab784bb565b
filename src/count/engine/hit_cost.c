#include "count/engine/hit_cost.h"

#include <sys/param.h>

/* In instructions or cycles. The labs' kernels take 170 for a fault, and 250 for a switch. */
static const struct excess each_hit = { .likely = 200, .least = 50, .most = 600 };

#define BRANCH_SHARE 0.2
#define NEGLIGIBLE_COUNT 50000 /* a few interrupts add as much */

static bool is_ours(const struct event *event)
{
	return event->optional && event->source == SOURCE_SOFTWARE &&
	       (event_counts_faults(event) || event->usage == USAGE_SWITCHES);
}

static double weight_of(const struct event *event)
{
	if (!event_sees_kernel_work(event))
		return 0;
	if (text_equal(event->meaning, "branches"))
		return BRANCH_SHARE;
	return text_equal(event->meaning, "instructions") || text_equal(event->meaning, "cycles");
}

/* The share of the time that was spent on the kinds of core that count @event. */
static double share_of(const struct meter *meter, enum period period, const struct event *event)
{
	double share = 0;
	VEC_EACH(member, &meter->plan->members)
		if (member->role == ROLE_ASKED && member->event == event)
			share += meter_share_of_kind(meter, period,
						     &meter->plan->groups.items[member->group]);
	return MIN(share, 1);
}

/* Of @hits, a @share is likely to be in a count. Unless that is all, any part of them may be. */
static void add_hits(struct excess *sum, double hits, double share)
{
	sum->likely += hits * each_hit.likely * share;
	sum->least += share < 1 - NEGLIGIBLE_SHARE ? 0 : hits * each_hit.least;
	sum->most += hits * each_hit.most;
}

static void take_off(struct reading *reading, struct excess excess)
{
	if (!reading_has_value(reading) || reading->value <= 0 ||
	    excess.likely <= MAX(NEGLIGIBLE_SHARE * reading->value, NEGLIGIBLE_COUNT))
		return;
	reading->only_approximate = reading_was_counted_throughout(reading);
	reading_take_off(reading, excess,
			 (struct reason){ "to count faults and switches beside it is work for the "
					  "kernel, and what that usually adds is taken off",
					  "name it alone with -e, or count only user mode" });
}

void hit_cost_take_off(const struct meter *meter, enum period period, struct results *results)
{
	const struct event *events = meter->plan->events->events.items;
	size_t count = meter->plan->events->events.count;
	double time = results_cpu_time(results);
	for (size_t i = 0; i < count; i++) {
		double weight = weight_of(&events[i]);
		if (weight <= 0)
			continue;
		double share = share_of(meter, period, &events[i]);
		VEC_EACH(row, &results->rows) {
			struct excess excess = { 0 };
			double of_row = time > 0 ? (double)row->cpu_time.reading.value / time : 1;
			add_hits(&excess, (double)meter->tracked_faults[period] * weight,
				 share * of_row);
			for (size_t other = 0; other < count; other++)
				if (is_ours(&events[other]))
					add_hits(&excess, (double)row->counts[other].raw * weight,
						 share);
			take_off(&row->counts[i].reading, excess);
		}
	}
}
