#include "count/engine/switch_cost.h"

#include <sys/param.h>

/* In instructions or cycles, for one event and switch. The labs' kernels take 70 to 100. */
static const struct excess usual = { .likely = 80, .least = 20, .most = 250 };

#define BRANCH_SHARE 0.2
#define NEGLIGIBLE_COUNT 10000 /* one interrupt adds as much */

/* One is needed for any count, as the witness. A whole CPU's events are never stopped. */
static size_t further_events(const struct meter *meter)
{
	size_t count = 0;
	VEC_EACH(group, &meter->plan->groups)
		count += group->source == SOURCE_SOFTWARE ? group->count : 0;
	return count && meter->banks.count && meter->banks.items[0].bank.site.pid > 0 &&
			       !meter->banks.items[0].bank.site.cgroup
		       ? count - 1
		       : 0;
}

static double weight_of(const struct event *event)
{
	if (!event_sees_kernel_work(event))
		return 0;
	if (text_equal(event->meaning, "branches"))
		return BRANCH_SHARE;
	return text_equal(event->meaning, "instructions") || text_equal(event->meaning, "cycles");
}

static void take_off(struct reading *reading, double stops)
{
	if (!reading_has_value(reading) ||
	    stops * usual.likely <= MAX(NEGLIGIBLE_SHARE * reading->value, NEGLIGIBLE_COUNT))
		return;
	reading->only_approximate = reading_was_counted_throughout(reading);
	reading_take_off(
		reading,
		(struct excess){ stops * usual.likely, stops * usual.least, stops * usual.most },
		(struct reason){ "the kernel stops and starts our software events at each context "
				 "switch, and what that usually adds is taken off",
				 "count it without software events, or only in user mode" });
}

void switch_cost_take_off(const struct meter *meter, uint64_t accounted, struct results *results)
{
	const struct event_list *list = meter->plan->events;
	double events = (double)further_events(meter);
	VEC_EACH(row, &results->rows) {
		double switches = results->rows.count == 1 ? (double)accounted : 0;
		for (size_t i = 0; i < list->events.count; i++)
			if (list->events.items[i].usage == USAGE_SWITCHES &&
			    reading_has_value(&row->counts[i].reading) && row->counts[i].raw)
				switches = (double)row->counts[i].raw;
		for (size_t i = 0; i < list->events.count; i++)
			take_off(&row->counts[i].reading,
				 switches * events * weight_of(&list->events.items[i]));
	}
}
