#include "count/counters/capacity.h"

#include "count/plan/rules.h"

enum {
	GENERAL_MAX = 32,
};

static const struct event in_user_mode = { .modifiers = MODIFIER_USER };

/* Tries @copies of @member, and one of @extra unless it is NULL. */
static struct tally_error *try_copies(const struct member *member, unsigned copies,
				      const struct member *extra, struct site site, bool pinned,
				      enum trial_result *result)
{
	struct member members[GENERAL_MAX + 2];
	size_t count = 0;
	if (extra)
		members[count++] = *extra;
	for (unsigned i = 0; i < copies && count < COUNT_OF(members); i++)
		members[count++] = *member;
	return trial_run(members, count, site, pinned, result);
}

struct tally_error *capacity_of_copies(const struct member *member, struct site site, bool pinned,
				       enum trial_result enough, unsigned most, unsigned *copies)
{
	/* All of them is the usual answer, so that is tried first. */
	unsigned fits = 0, fails = most + 1;
	for (unsigned tried = most; fits + 1 < fails; tried = (fits + fails) / 2) {
		enum trial_result result;
		TRY(try_copies(member, tried, NULL, site, pinned, &result));
		*(result <= enough ? &fits : &fails) = tried;
	}
	*copies = fits;
	return NULL;
}

struct gauge {
	const struct cpu_model *model;
	struct pmu *pmu;
	struct site site;
	struct member general;
};

/* A fixed counter is there if its event still fits when the general ones are full. */
static struct tally_error *measure(const struct gauge *gauge, bool pinned, enum trial_result enough,
				   struct counter_stock most, struct counter_stock *stock)
{
	*stock = (struct counter_stock){ 0 };
	TRY(capacity_of_copies(&gauge->general, gauge->site, pinned, enough, most.general,
			       &stock->general));
	struct member fixed = { gauge->general.event };
	for (size_t i = 0; rules_fixed_probe(gauge->model, gauge->pmu, i, &fixed.code); i++) {
		if (!(most.fixed & FIXED_COUNTER(i)))
			continue;
		enum trial_result result;
		TRY(try_copies(&gauge->general, stock->general, &fixed, gauge->site, pinned,
			       &result));
		stock->fixed |= result <= enough ? FIXED_COUNTER(i) : 0;
	}
	return NULL;
}

/* An event of a device's that is not its clock, which often has a fixed counter. */
static struct tally_error *find_device_probe(struct machine *machine, struct event_list *list,
					     struct gauge *gauge)
{
	static const struct event unfiltered = { 0 };
	struct pmu *pmu = gauge->pmu;
	gauge->general =
		(struct member){ &unfiltered,
				 .code = { .pmu = pmu, .type = pmu->type, .config = { 1 } } };
	machine_describe_pmu(machine, pmu);
	VEC_EACH(alias, &pmu->aliases) {
		if (strstr(*alias, "clock") || strstr(*alias, "cycles"))
			continue;
		const char *name = arena_printf(&list->arena, "%s/%s/", pmu->name, *alias);
		TRY_ALLOC(name);
		TRY(error_ignore_unless_memory(event_list_parse(list, machine, name)));
		const struct event_code *code =
			list->events.count ? plan_code_on(list->events.items, pmu) : NULL;
		if (code) {
			gauge->general.code = *code;
			break;
		}
	}
	return NULL;
}

struct tally_error *capacity_measure(struct machine *machine, const struct cpu_model *model,
				     struct pmu *pmu, struct site site, bool may_pin,
				     struct capacity *capacity)
{
	struct gauge gauge = { model, pmu, site, .general.event = &in_user_mode };
	AUTO(event_list_free) struct event_list scratch = { 0 };
	if (pmu->core)
		gauge.general.code = rules_general_probe(model, pmu);
	else
		TRY(find_device_probe(machine, &scratch, &gauge));

	group_reseat_holders(&gauge.general, gauge.site);
	if (!capacity->total.general)
		TRY(measure(&gauge, false, TRIAL_STARVED,
			    (struct counter_stock){ GENERAL_MAX, UINT64_MAX }, &capacity->total));
	TRY(measure(&gauge, false, TRIAL_RAN, capacity->total, &capacity->free));
	capacity->pinnable = capacity->free;
	/* Pinning takes counters from their holders for a moment, so only when there are any. */
	if (may_pin && capacity_is_shared(capacity))
		TRY(measure(&gauge, true, TRIAL_RAN, capacity->total, &capacity->pinnable));
	return NULL;
}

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
