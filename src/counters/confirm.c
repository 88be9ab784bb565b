#include "counters/confirm.h"

#include "plan/rules.h"

enum {
	CONFLICTS_MAX = 64, /* with more, it is quicker to do with a counter less */
};

struct candidate {
	struct member members[GROUP_MEMBERS_MAX];
	size_t count;
};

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
	take_group(candidate, plan, group);
	for (const struct group *other = plan->groups.items;
	     other->pass == PASS_EVERY && other < group; other++)
		if (other->pmu == group->pmu)
			take_group(candidate, plan, other);
}

static struct tally_error *confirm_on(const struct plan *plan, const struct pmu *pmu,
				      struct site site, const struct group **refused)
{
	struct candidate candidate;
	VEC_EACH(group, &plan->groups) {
		if (group->pmu != pmu)
			continue;
		enum trial_result result;
		gather(&candidate, plan, group);
		TRY(trial_run(candidate.members, candidate.count, site, group->pinned, &result));
		if (result != TRIAL_RAN) {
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
	const struct pmu *done[PACKING_PMU_MAX];
	size_t done_count = 0;
	VEC_EACH(group, &plan->groups) {
		bool new_pmu = group->source == SOURCE_CORE && done_count < PACKING_PMU_MAX;
		for (size_t i = 0; i < done_count; i++)
			new_pmu &= done[i] != group->pmu;
		if (!new_pmu)
			continue;
		done[done_count++] = group->pmu;
		int cpus[TOUR_SAMPLE_MAX];
		size_t count = tour_sample(tour, group->pmu, cpus);
		for (size_t i = 0; i < count; i++) {
			*cpu = cpus[i];
			TRY(confirm_on(plan, group->pmu, tour_visit(tour, *cpu), refused));
			if (*refused)
				return NULL;
		}
	}
	return NULL;
}

/* Drops every member without which @candidate still fails. */
static struct tally_error *shrink(struct candidate *candidate, struct site site, bool pinned)
{
	for (size_t i = candidate->count; i-- > 0 && candidate->count > 1;) {
		if (i == 0 && rules_is_slots(&candidate->members[0].code))
			break;
		struct candidate without = *candidate;
		memmove(&without.members[i], &without.members[i + 1],
			(--without.count - i) * sizeof(struct member));
		enum trial_result result;
		TRY(trial_run(without.members, without.count, site, pinned, &result));
		if (result != TRIAL_RAN)
			*candidate = without;
	}
	return NULL;
}

static unsigned free_general(const struct supply *supply)
{
	unsigned general = (unsigned)__builtin_popcountll(supply->counters & GENERAL_COUNTERS);
	return general > supply->held ? general - supply->held : 0;
}

/* Many events fit only the first few counters. How many copies of one run together tells which. */
static struct tally_error *measure_reach(struct knowledge *knowledge, size_t pmu, struct site site,
					 bool pinned, bool *learnt)
{
	const struct supply *supply = &knowledge->supplies[pmu];
	unsigned room = free_general(supply);
	for (size_t i = 0; i < knowledge->events->events.count; i++) {
		struct demand *demand = &knowledge->demands[i * knowledge->cores->count + pmu];
		if ((demand->counters & supply->counters) !=
			    (supply->counters & GENERAL_COUNTERS) ||
		    demand->pair)
			continue;
		const struct event *event = &knowledge->events->events.items[i];
		struct member member = {
			.event = event, .code = *plan_code_on(event, knowledge->cores->items[pmu])
		};
		unsigned copies;
		TRY(capacity_of_copies(&member, site, pinned, TRIAL_RAN, room, &copies));
		if (copies && copies < room) {
			demand->counters = FIRST_COUNTERS(copies);
			*learnt = true;
		}
	}
	return NULL;
}

struct tally_error *confirm_learn(struct knowledge *knowledge, const struct plan *plan,
				  const struct group *refused, int cpu)
{
	size_t pmu = 0;
	while (knowledge->cores->items[pmu] != refused->pmu)
		pmu++;
	struct site site = tour_visit(knowledge->tour, cpu);
	struct candidate culprits;
	gather(&culprits, plan, refused);
	TRY(shrink(&culprits, site, refused->pinned));

	bool learnt = false;
	if (culprits.count > 1 && !knowledge->reach_measured[pmu]) {
		knowledge->reach_measured[pmu] = true;
		TRY(measure_reach(knowledge, pmu, site, refused->pinned, &learnt));
	}
	if (learnt)
		return NULL;

	size_t asked[GROUP_MEMBERS_MAX], asked_count = 0;
	for (size_t i = 0; i < culprits.count; i++) {
		const struct member *member = &culprits.members[i];
		if (member->role == ROLE_ASKED)
			asked[asked_count++] = member->index;
		else if (member->role == ROLE_ANCHOR)
			learnt = knowledge->anchor_refused = true;
	}
	if (learnt)
		return NULL;

	struct supply *supply = &knowledge->supplies[pmu];
	if (asked_count == 1) {
		/* No PMU has this counter, so the event is left without a place. */
		knowledge->demands[asked[0] * knowledge->cores->count + pmu].counters = UINT64_C(1)
											<< 63;
	} else if (asked_count && asked_count < free_general(supply) &&
		   knowledge->conflicts.count < CONFLICTS_MAX) {
		TRY_ALLOC(VEC_PUSH(&knowledge->arena, &knowledge->conflicts,
				   (struct event_pair){ asked[0], asked[asked_count - 1] }));
	} else if (free_general(supply)) {
		supply->held++;
	} else {
		supply->counters = 0;
	}
	return NULL;
}
