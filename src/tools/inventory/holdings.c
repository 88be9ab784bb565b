#include "tools/inventory/holdings.h"

enum {
	MOST_REMEDIES = 8,
};

static int compare_texts(const char *a, const char *b)
{
	return strverscmp(a ?: "", b ?: "");
}

/* Hardware first. Equal for events that make one holding. */
static int by_likeness(const void *first, const void *second)
{
	const struct held_event *a = first, *b = second;
	const int orders[] = {
		ORDER_OF(a->counter == COUNTER_NONE, b->counter == COUNTER_NONE),
		compare_texts(a->name, b->name),
		ORDER_OF(a->target_tid, b->target_tid),
		compare_texts(a->target_comm, b->target_comm),
		compare_texts(a->cgroup, b->cgroup),
		ORDER_OF(a->cpu < 0, b->cpu < 0),
		ORDER_OF(b->pinned, a->pinned),
		ORDER_OF(a->state, b->state),
		ORDER_OF(a->kept_by, b->kept_by),
	};
	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

bool holding_next(struct holder *holder, struct holding *holding)
{
	if (!holder->events.count)
		return false;
	if (!holding->event)
		VEC_SORT(&holder->events, by_likeness);
	const struct held_event *first =
		holding->event ? holding->event + holding->count : holder->events.items;
	*holding = (struct holding){ first };
	for (const struct held_event *event = first;
	     event <= VEC_LAST(&holder->events) && !by_likeness(first, event); event++) {
		holding->count++;
		if (event->cpu >= 0)
			cpus_add(&holding->cpus, event->cpu);
	}
	return holding->count;
}

static void add_remedies(struct report *report, const struct holders *holders)
{
	size_t told = 0;
	bool flexible = false;
	VEC_EACH(holder, &holders->all) {
		bool certain = holder->kind == HOLDER_GOVERNOR;
		VEC_EACH(event, &holder->events) {
			if (!held_event_competes(event) || event->counter == COUNTER_UNKNOWN)
				continue;
			certain = true;
			flexible |=
				event->state && event->counter == COUNTER_CORE && !event->pinned;
		}
		if (!holder->remedy || told++ >= MOST_REMEDIES)
			continue;
		report_note(report,
			    report_printf(report, "%s%s %s hardware counters", holder->comm,
					  holder->pid
						  ? report_printf(report, " (pid %d)", holder->pid)
						  : "",
					  certain ? "uses" : "may use"),
			    holder->remedy);
	}
	if (told > MOST_REMEDIES)
		report_note(report, report_printf(report, "and %zu more", told - MOST_REMEDIES),
			    "--format json has a remedy for each");
	if (flexible)
		report_note(report, "holders that are not pinned give way to events that are",
			    "perftally stat --pin");
}

void holders_explain(const struct holders *holders, struct report *report)
{
	if (!holders->all.count)
		report_note(report,
			    holders->blind_spot.cause ? "no holder of perf events can be seen"
						      : "nobody has perf events open",
			    NULL);
	add_remedies(report, holders);
	if (holders->blind_spot.cause)
		report_warn(report, holders->blind_spot.cause, holders->blind_spot.remedy);
	if (holders->unreadable)
		report_warn(report,
			    report_printf(report, "%zu process%s could not be read",
					  holders->unreadable,
					  holders->unreadable == 1 ? "" : "es"),
			    NULL);
}
