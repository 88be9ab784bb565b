#include "count/counters/confirm.h"

#include <sys/param.h>

#include "count/plan/rules.h"

/* No PMU has this counter, so an event that demands it is left without a place. */
#define NO_COUNTER (UINT64_C(1) << 63)

enum {
	GROUPS_ON_OTHER_CPUS = 16, /* their free counters are measured, so a few groups will do */
	SURELY_FREE = 5,    /* every kind of core of a hybrid has six general counters or more */
	CONFLICTS_MAX = 64, /* with more, it is quicker to do with a counter less */
};

struct candidate {
	struct member members[GROUP_MEMBERS_MAX];
	size_t count;
};

/* Where and how a group is tried. */
struct test {
	struct site site;
	bool pinned;
	enum trial_result enough;
};

static struct test test_on(struct tour *tour, int cpu, bool pinned)
{
	return cpu < 0 ? (struct test){ SITE_SELF, pinned, TRIAL_STARVED }
		       : (struct test){ tour_visit(tour, cpu), pinned, TRIAL_RAN };
}

static struct tally_error *try_candidate(const struct candidate *candidate, struct test test,
					 bool *passed)
{
	enum trial_result result;
	TRY(trial_run(candidate->members, candidate->count, test.site, test.pinned, &result));
	*passed = result <= test.enough;
	return NULL;
}

static void take_group(struct candidate *candidate, const struct plan *plan,
		       const struct group *group)
{
	for (size_t i = 0; i < group->count && candidate->count < GROUP_MEMBERS_MAX; i++)
		candidate->members[candidate->count++] = plan->members.items[group->first + i];
}

/* A group must run beside the one that is on in every pass, which comes before all others. */
static void gather(struct candidate *candidate, const struct plan *plan, const struct group *group)
{
	candidate->count = 0;
	for (const struct group *other = plan->groups.items;
	     other->pass == PASS_EVERY && other < group; other++)
		if (other->pmu == group->pmu)
			take_group(candidate, plan, other);
	size_t own = candidate->count;
	take_group(candidate, plan, group);
	/* They are tried as one group, so slots must lead it, whichever of them it came from. */
	struct member *members = candidate->members;
	if (own && own < candidate->count && rules_is_slots(&members[own].code) &&
	    !rules_is_slots(&members[0].code)) {
		struct member first = members[0];
		members[0] = members[own];
		members[own] = first;
	}
}

/* It counts nothing that was asked for, and no other plan would do without it. */
static bool only_keeps_time(const struct plan *plan, const struct group *group)
{
	return group->count == 1 && plan->members.items[group->first].role == ROLE_HELPER;
}

/* The kernel would run such a group, though the vendor says that its counts cannot be trusted. */
static bool may_crowd_a_loner(const struct plan *plan, const struct group *group)
{
	for (size_t i = 0; !plan->packed && group->count > 1 && i < group->count; i++)
		if (plan->members.items[group->first + i].code.taken_alone)
			return true;
	return false;
}

/* Where no trial can run, a group that opens may still lack the counter that a watchdog has. */
static bool may_overfill_unseen(const struct plan *plan, const struct group *group,
				struct test test)
{
	return !plan->packed && group->count > SURELY_FREE && test.enough != TRIAL_RAN;
}

static struct tally_error *confirm_on(const struct plan *plan, const struct pmu *pmu,
				      struct test test, size_t most, const struct group **refused)
{
	struct candidate candidate;
	size_t tried = 0;
	VEC_EACH(group, &plan->groups) {
		if (group->pmu != pmu || only_keeps_time(plan, group))
			continue;
		if (tried == most)
			break;
		bool passed;
		gather(&candidate, plan, group);
		if (!tried++)
			group_reseat_holders(candidate.members, test.site);
		test.pinned = group->pinned;
		TRY(try_candidate(&candidate, test, &passed));
		if (!passed || may_crowd_a_loner(plan, group) ||
		    may_overfill_unseen(plan, group, test)) {
			*refused = group;
			break;
		}
	}
	return NULL;
}

struct tally_error *confirm_plan(const struct plan *plan, struct tour *tour,
				 const struct group **refused, int *cpu)
{
	*refused = NULL;
	struct pmu *room[PACKING_PMU_MAX];
	pmu_vec done = { room };
	VEC_EACH(group, &plan->groups) {
		if (group->source != SOURCE_CORE || done.count == PACKING_PMU_MAX ||
		    VEC_HAS(&done, group->pmu))
			continue;
		done.items[done.count++] = group->pmu;
		int cpus[TOUR_SAMPLE_MAX];
		size_t count = tour_sample(tour, group->pmu, cpus);
		for (size_t i = 0; i < MAX(count, 1); i++) {
			*cpu = count ? cpus[i] : -1;
			TRY(confirm_on(plan, group->pmu, test_on(tour, *cpu, false),
				       i ? GROUPS_ON_OTHER_CPUS : SIZE_MAX, refused));
			if (*refused)
				return NULL;
		}
	}
	return NULL;
}

static bool has_metric(const struct candidate *candidate)
{
	for (size_t i = 0; i < candidate->count; i++)
		if (rules_needs_slots(&candidate->members[i].code))
			return true;
	return false;
}

/* Drops every member without which @candidate still fails. */
static struct tally_error *shrink(struct candidate *candidate, struct test test)
{
	for (size_t i = candidate->count; i-- > 0 && candidate->count > 1;) {
		if (i == 0 && has_metric(candidate))
			break;
		struct candidate without = *candidate;
		memmove(&without.members[i], &without.members[i + 1],
			(--without.count - i) * sizeof(struct member));
		bool passed;
		TRY(try_candidate(&without, test, &passed));
		if (!passed)
			*candidate = without;
	}
	return NULL;
}

static unsigned free_general(const struct supply *supply)
{
	unsigned general = (unsigned)__builtin_popcountll(supply->counters & GENERAL_COUNTERS);
	return general > supply->held ? general - supply->held : 0;
}

static struct demand *demand_of(const struct knowledge *knowledge, size_t event, size_t pmu)
{
	return &knowledge->demands[event * knowledge->cores->count + pmu];
}

/* Many events fit only the first few counters. How many copies of one run together tells which. */
static struct tally_error *measure_reach(struct knowledge *knowledge, size_t pmu, struct test test,
					 bool *learnt)
{
	const struct supply *supply = &knowledge->supplies[pmu];
	for (size_t i = 0; i < knowledge->events->events.count; i++) {
		struct demand *demand = demand_of(knowledge, i, pmu);
		uint64_t choices = demand->counters & supply->counters;
		if (!choices || choices & ~GENERAL_COUNTERS || demand->pair)
			continue;
		const struct event *event = &knowledge->events->events.items[i];
		struct member member = {
			.event = event, .code = *plan_code_on(event, knowledge->cores->items[pmu])
		};
		unsigned copies,
			most = MIN(free_general(supply), (unsigned)__builtin_popcountll(choices));
		TRY(capacity_of_copies(&member, test.site, test.pinned, test.enough, most,
				       &copies));
		if (copies < most) {
			demand->counters = copies ? FIRST_COUNTERS(copies) : NO_COUNTER;
			*learnt = true;
		}
	}
	return NULL;
}

/* The members that nobody asked for give way first. False if none of them is to blame. */
static bool blame_own_members(struct knowledge *knowledge, size_t pmu, const struct plan *plan,
			      const struct group *refused, const struct candidate *culprits)
{
	bool blamed = false;
	for (size_t i = 0; i < culprits->count; i++) {
		const struct member *member = &culprits->members[i];
		if (member->role == ROLE_ANCHOR)
			return knowledge->anchor_refused = true;
		blamed |= member->role == ROLE_HELPER && rules_is_slots(&member->code) &&
			  &plan->groups.items[member->group] == refused;
	}
	/* Without the slots that we added, its metrics cannot be counted. */
	for (size_t i = refused->first; blamed && i < refused->first + refused->count; i++) {
		const struct member *member = &plan->members.items[i];
		if (rules_needs_slots(&member->code))
			demand_of(knowledge, member->index, pmu)->counters = NO_COUNTER;
	}
	return blamed;
}

static struct tally_error *blame_asked_members(struct knowledge *knowledge, size_t pmu,
					       const struct candidate *culprits)
{
	struct supply *supply = &knowledge->supplies[pmu];
	size_t asked[GROUP_MEMBERS_MAX], count = 0, offcore = 0;
	for (size_t i = 0; i < culprits->count; i++) {
		if (culprits->members[i].role != ROLE_ASKED)
			continue;
		asked[count] = culprits->members[i].index;
		offcore += demand_of(knowledge, asked[count++], pmu)->extra == EXTRA_OFFCORE;
	}
	if (count == 1) {
		demand_of(knowledge, asked[0], pmu)->counters = NO_COUNTER;
	} else if (count == 2 && offcore == 2 && !supply->held_offcore) {
		supply->held_offcore = 1;
	} else if (count && count < free_general(supply) &&
		   knowledge->problem.conflicts.count < CONFLICTS_MAX) {
		TRY_ALLOC(VEC_PUSH(&knowledge->arena, &knowledge->problem.conflicts,
				   (struct event_pair){ asked[0], asked[count - 1] }));
	} else if (free_general(supply)) {
		supply->held++;
	} else {
		supply->counters = 0;
	}
	return NULL;
}

struct tally_error *confirm_learn(struct knowledge *knowledge, const struct plan *plan,
				  const struct group *refused, int cpu)
{
	size_t pmu = 0;
	while (knowledge->cores->items[pmu] != refused->pmu)
		pmu++;
	struct test test = test_on(knowledge->tour, cpu, refused->pinned);

	/* Holders differ from CPU to CPU, and with them what is in reach. */
	if (!cpus_has(&knowledge->reach_measured[pmu], MAX(cpu, 0))) {
		bool learnt = false;
		cpus_add(&knowledge->reach_measured[pmu], MAX(cpu, 0));
		TRY(measure_reach(knowledge, pmu, test, &learnt));
		if (learnt)
			return NULL;
	}
	struct candidate culprits;
	gather(&culprits, plan, refused);
	TRY(shrink(&culprits, test));
	return blame_own_members(knowledge, pmu, plan, refused, &culprits)
		       ? NULL
		       : blame_asked_members(knowledge, pmu, &culprits);
}

/* Whether @pmu could hold its part of the group from @first up to @end, if nobody else used it. */
static struct tally_error *try_device(const struct event *first, const struct event *end,
				      const struct pmu *pmu, bool *passed)
{
	struct candidate candidate;
	struct test test = { site_to_try(pmu), .enough = TRIAL_STARVED };
	candidate.count = 0;
	for (; first < end && candidate.count < GROUP_MEMBERS_MAX; first++) {
		const struct event_code *code = plan_code_on(first, pmu);
		if (code)
			candidate.members[candidate.count++] = (struct member){ first, *code };
	}
	return candidate.count > 1 ? try_candidate(&candidate, test, passed) : NULL;
}

struct tally_error *confirm_device_groups(struct event_list *events)
{
	struct event *last = events->events.items + events->events.count;
	for (struct event *first = events->events.items, *end; first < last; first = end) {
		for (end = first + 1; end < last && first->group && end->group == first->group;)
			end++;
		bool passed = true;
		for (const struct event *event = first; event < end; event++)
			VEC_EACH(code, &event->codes)
				if (passed && event->source == SOURCE_DEVICE)
					TRY(try_device(event, end, code->pmu, &passed));
		for (struct event *event = first; !passed && event < end; event++)
			if (event->source == SOURCE_DEVICE)
				event->group = 0;
	}
	return NULL;
}
