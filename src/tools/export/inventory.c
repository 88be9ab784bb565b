#include "tools/export/inventory.h"

#include "host/sched.h"

void inventory_free(struct inventory *inventory)
{
	machine_free(&inventory->machine);
	arena_free(&inventory->arena);
	*inventory = (struct inventory){ 0 };
}

static struct tally_error *measure_counters(struct inventory *inventory, const struct watch *watch)
{
	AUTO(survey_free) struct survey survey = { 0 };
	struct cpus cpus = watch->supervisor->allowed;
	if (watch->request->cpus)
		cpus_intersect(&cpus, watch->request->cpus);
	TRY(survey_start(&survey));
	return census_take(&inventory->arena, &inventory->machine, &survey, &cpus,
			   &inventory->counters);
}

static struct holding *find(const struct inventory *inventory, const struct holding *wanted)
{
	VEC_EACH(known, &inventory->holdings)
		if (text_equal(known->name, wanted->name) &&
		    text_equal(known->kind, wanted->kind) &&
		    text_equal(known->counter, wanted->counter) &&
		    text_equal(known->pinned, wanted->pinned))
			return known;
	return NULL;
}

static struct tally_error *add(struct inventory *inventory, const char *kind, const char *name,
			       const struct held_event *event, size_t count)
{
	struct holding holding = { kind, name, "unknown", "unknown", count };
	if (event->counter != COUNTER_UNKNOWN)
		holding.counter = held_counter_name(event->counter);
	if (event->state != HELD_UNKNOWN)
		holding.pinned = event->pinned ? "true" : "false";
	struct holding *known = find(inventory, &holding);
	if (!known && inventory->holdings.count >= HOLDINGS_MAX) {
		holding.kind = holding.name = "others";
		known = find(inventory, &holding);
	}
	if (known)
		known->events += holding.events;
	else
		TRY_ALLOC((holding.name = arena_copy(&inventory->arena, holding.name)) &&
			  VEC_PUSH(&inventory->arena, &inventory->holdings, holding));
	return NULL;
}

/* holders_find() leaves out its caller. */
static struct tally_error *add_monitor(struct inventory *inventory, const struct monitor *monitor)
{
	VEC_EACH(metered, &monitor->meter.banks) {
		VEC_EACH(group, &monitor->meter.plan->groups) {
			if (!bank_has(&metered->bank, group) ||
			    !group_is_in_pass(group, monitor->meter.pass))
				continue;
			struct held_event event = { .counter = held_counter_on(group->pmu),
						    .state = HELD_ACTIVE,
						    .pinned = group->pinned };
			TRY(add(inventory, "self", "perftally", &event, group->count));
		}
	}
	return NULL;
}

static struct tally_error *add_others(struct inventory *inventory, const struct holders *holders,
				      bool competing)
{
	VEC_EACH(holder, &holders->all) {
		const char *kind = holder_kind_name(holder->kind);
		VEC_EACH(event, &holder->events)
			if (event->state <= HELD_WAITING && held_event_competes(event) == competing)
				TRY(add(inventory, kind, holder->comm, event, 1));
	}
	return NULL;
}

static struct tally_error *find_holders(struct inventory *inventory, const struct watch *watch)
{
	AUTO(holders_free) struct holders holders = { 0 };
	TRY(holders_find(&holders));
	inventory->complete = !holders.blind_spot.cause;
	if (watch->monitor)
		TRY(add_monitor(inventory, watch->monitor));
	ROSTER_EACH(entry, &watch->roster)
		if (entry->monitor)
			TRY(add_monitor(inventory, entry->monitor));
	/* Those that take counters are the last to lose their names to the limit. */
	TRY(add_others(inventory, &holders, true));
	TRY(add_others(inventory, &holders, false));
	inventory->source = holders.inspected ? "bpf" : "procfs";
	return NULL;
}

struct tally_error *inventory_take(struct inventory *inventory, const struct watch *watch)
{
	inventory_free(inventory);
	inventory->date = host_date();
	struct tally_error *error = measure_counters(inventory, watch);
	return error_first(error, find_holders(inventory, watch));
}
