#include "count/plan/plan.h"

#include "count/plan/rules.h"

enum {
	/* The kernel limits a group's read to 16 KiB, and checks each new member against all. */
	SOFTWARE_GROUP_MAX = 128,
};

void plan_free(struct plan *plan)
{
	arena_free(&plan->arena);
	*plan = (struct plan){ 0 };
}

const struct event_code *plan_code_on(const struct event *event, const struct pmu *pmu)
{
	VEC_EACH(code, &event->codes)
		if (code->pmu == pmu)
			return code;
	return NULL;
}

static struct tally_error *start_group(struct plan *plan, enum event_source source, struct pmu *pmu,
				       int pass)
{
	struct group group = {
		.first = plan->members.count,
		.source = source,
		.pmu = pmu,
		.pass = pass,
		.lane_first = plan->groups.count,
		.lane_count = 1,
	};
	TRY_ALLOC(VEC_PUSH(&plan->arena, &plan->groups, group));
	return NULL;
}

/* Adds to the last group. Does nothing without a @code. */
static struct tally_error *add_member(struct plan *plan, const struct event *event,
				      const struct event_code *code, enum member_role role)
{
	if (!code)
		return NULL;
	struct member member = { event, *code, role, .group = plan->groups.count - 1 };
	if (role == ROLE_ASKED)
		member.index = (size_t)(event - plan->events->events.items);
	TRY_ALLOC(VEC_PUSH(&plan->arena, &plan->members, member));
	struct group *group = VEC_LAST(&plan->groups);
	group->count++;
	group->exclusive |= role == ROLE_ASKED && event->modifiers & MODIFIER_EXCLUSIVE;
	return NULL;
}

struct member plan_witness(void)
{
	static const struct event witness = { .name = "witness",
					      .source = SOURCE_SOFTWARE,
					      .modifiers = MODIFIER_USER };
	return (struct member){ &witness,
				{ .type = PERF_TYPE_SOFTWARE, .config = { PERF_COUNT_SW_DUMMY } },
				ROLE_WITNESS };
}

static struct tally_error *add_witness(struct plan *plan)
{
	struct member witness = plan_witness();
	TRY(start_group(plan, SOURCE_SOFTWARE, NULL, PASS_EVERY));
	/* Pinned, it takes no turn in the kernel's rotation of flexible groups. */
	VEC_LAST(&plan->groups)->pinned = plan->has_witness = true;
	return add_member(plan, witness.event, &witness.code, witness.role);
}

/* Makes `slots` the leader of the last group if its top-down metrics need that. */
static struct tally_error *lead_with_slots(struct plan *plan)
{
	struct group *group = VEC_LAST(&plan->groups);
	size_t slots = SIZE_MAX;
	const struct event *metric = NULL;
	for (size_t i = group->first; i < plan->members.count; i++) {
		const struct member *member = &plan->members.items[i];
		if (rules_needs_slots(&member->code))
			metric = member->event;
		else if (slots == SIZE_MAX && rules_is_slots(&member->code))
			slots = i;
	}
	if (!metric)
		return NULL;
	if (slots == SIZE_MAX) {
		struct event *helper;
		struct event_code code = rules_slots(group->pmu);
		TRY_ALLOC(ARENA_NEW(&plan->arena, helper, 1));
		*helper = (struct event){ .name = "slots", .modifiers = metric->modifiers };
		slots = plan->members.count;
		TRY(add_member(plan, helper, &code, ROLE_HELPER));
	}
	struct member *members = plan->members.items, leader = members[slots];
	memmove(&members[group->first + 1], &members[group->first],
		(slots - group->first) * sizeof(leader));
	members[group->first] = leader;
	return NULL;
}

/* Puts the last group's members in the order that its driver needs. Equal ones keep theirs. */
static void order_members(struct plan *plan)
{
	struct member *members = plan->members.items;
	size_t first = VEC_LAST(&plan->groups)->first;
	for (size_t next = first + 1; next < plan->members.count; next++) {
		struct member member = members[next];
		unsigned place = rules_place_in_group(&member.code);
		size_t at = next;
		for (; at > first && rules_place_in_group(&members[at - 1].code) > place; at--)
			members[at] = members[at - 1];
		members[at] = member;
	}
}

bool plan_sees_kernel_work(const struct plan *plan)
{
	VEC_EACH(member, &plan->members)
		if (member->role == ROLE_ASKED && event_sees_kernel_work(member->event))
			return true;
	return false;
}

bool plan_group_has(const struct plan *plan, const struct group *group, size_t index)
{
	return (group->steady ? plan->pass_of[index] != PASS_NONE
			      : plan->pass_of[index] == group->pass) &&
	       plan_code_on(&plan->events->events.items[index], group->pmu);
}

/* The events of one pass, or of every pass, and what goes with them. */
struct lane {
	int pass;
	index_vec events;
	bool has_anchors, pinned;
};

static struct tally_error *fill_core_group(struct plan *plan, const struct plan_layout *layout,
					   const struct lane *lane, const index_vec *events,
					   unsigned kind)
{
	const struct pmu *pmu = VEC_LAST(&plan->groups)->pmu;
	VEC_EACH(index, events) {
		const struct event *event = &plan->events->events.items[*index];
		TRY(add_member(plan, event, plan_code_on(event, pmu), ROLE_ASKED));
	}
	for (enum anchor anchor = 0; lane->has_anchors && anchor < ANCHORS; anchor++) {
		if (!(layout->anchor_kinds[anchor] & kind))
			continue;
		const struct event *event = &layout->anchors[anchor];
		plan->anchor = plan->anchor ?: event;
		TRY(add_member(plan, event, plan_code_on(event, pmu), ROLE_ANCHOR));
	}
	/* Only its clock can tell time on another kind of core from time without a counter. */
	if (!VEC_LAST(&plan->groups)->count && layout->timekeeper)
		TRY(add_member(plan, layout->timekeeper, plan_code_on(layout->timekeeper, pmu),
			       ROLE_HELPER));
	order_members(plan);
	return lead_with_slots(plan);
}

static struct tally_error *add_lane(struct plan *plan, const struct plan_layout *layout,
				    const struct lane *lane, const index_vec *all)
{
	size_t lane_first = plan->groups.count;
	for (size_t i = 0; i < layout->cores->count; i++) {
		bool steady = layout->steady_kinds & 1U << i;
		if (steady && lane->pass != PASS_EVERY)
			continue;
		TRY(start_group(plan, SOURCE_CORE, layout->cores->items[i], lane->pass));
		TRY(fill_core_group(plan, layout, lane, steady ? all : &lane->events, 1U << i));
		struct group *group = VEC_LAST(&plan->groups);
		group->steady = steady;
		group->pinned = lane->pinned;
		/* An exclusive group never starts behind another of its class, as the witness. */
		group->exclusive &= !group->pinned;
		plan->groups.count -= !group->count;
	}
	for (size_t i = lane_first; i < plan->groups.count; i++) {
		plan->groups.items[i].lane_first = lane_first;
		plan->groups.items[i].lane_count = plan->groups.count - lane_first;
	}
	return NULL;
}

static struct tally_error *add_core_groups(struct plan *plan, const struct plan_layout *layout)
{
	/* That of every pass, then pass by pass. */
	struct lane *lanes;
	index_vec all = { 0 };
	TRY_ALLOC(ARENA_NEW(&plan->arena, lanes, plan->passes + 1));
	for (size_t i = 0; i < plan->events->events.count; i++) {
		const struct event *event = &plan->events->events.items[i];
		if (event->source != SOURCE_CORE)
			continue;
		int pass = event_is_absent(event) ? PASS_NONE
			   : layout->pass_of	  ? layout->pass_of[i]
						  : 0;
		plan->pass_of[i] = pass;
		if (pass == PASS_NONE)
			continue;
		if (!plan->has_witness)
			TRY(add_witness(plan));
		struct lane *lane = &lanes[pass == PASS_EVERY ? 0 : pass + 1];
		lane->pinned |= pass == PASS_EVERY &&
				(!layout->rotating || event->modifiers & MODIFIER_PINNED);
		TRY_ALLOC(VEC_PUSH(&plan->arena, &lane->events, i) &&
			  VEC_PUSH(&plan->arena, &all, i));
	}
	/* A turn reads each group that is on, so anchors get no group of their own. */
	bool has_residents = lanes->events.count || layout->steady_kinds,
	     anchors_stay = has_residents && layout->rotating;
	for (size_t i = 0; i <= plan->passes; i++) {
		struct lane *lane = &lanes[i];
		lane->pass = i ? (int)i - 1 : PASS_EVERY;
		lane->has_anchors = anchors_stay == (lane->pass == PASS_EVERY);
		lane->pinned |= layout->pinned;
		if (i ? lane->events.count : has_residents)
			TRY(add_lane(plan, layout, lane, &all));
	}
	return NULL;
}

/* Software never runs out of counters, so one group, read at once, holds it all. */
static struct tally_error *add_software_groups(struct plan *plan, enum event_source source)
{
	size_t count = 0;
	VEC_EACH(event, &plan->events->events) {
		if (event->source != source || !event->codes.count ||
		    (plan->has_witness && event == plan->members.items[0].event))
			continue;
		if (count++ % SOFTWARE_GROUP_MAX == 0)
			TRY(start_group(plan, source, NULL, PASS_EVERY));
		TRY(add_member(plan, event, event->codes.items, ROLE_ASKED));
	}
	return NULL;
}

/* These are left to the kernel to schedule: singly, or as the user grouped them. */
static struct tally_error *add_device_groups(struct plan *plan)
{
	const struct event *first = plan->events->events.items,
			   *end = first + plan->events->events.count;
	for (const struct event *event = first; event < end; event++) {
		if (event->source != SOURCE_DEVICE)
			continue;
		VEC_EACH(code, &event->codes) {
			bool done = false;
			for (const struct event *earlier = event;
			     event->group && earlier > first && earlier[-1].group == event->group;
			     earlier--)
				done |= plan_code_on(&earlier[-1], code->pmu) != NULL;
			if (done)
				continue;
			TRY(start_group(plan, SOURCE_DEVICE, code->pmu, PASS_EVERY));
			VEC_LAST(&plan->groups)->pinned = event->modifiers & MODIFIER_PINNED;
			const struct event *member = event;
			do
				TRY(add_member(plan, member, plan_code_on(member, code->pmu),
					       ROLE_ASKED));
			while (event->group && ++member < end && member->group == event->group);
		}
	}
	return NULL;
}

static struct tally_error *add_other_groups(struct plan *plan)
{
	TRY(add_software_groups(plan, SOURCE_SOFTWARE));
	TRY(add_software_groups(plan, SOURCE_TRACEPOINT));
	TRY(add_software_groups(plan, SOURCE_BREAKPOINT));
	return add_device_groups(plan);
}

struct tally_error *plan_build(struct plan *plan, const struct event_list *events,
			       const struct plan_layout *layout)
{
	plan_free(plan);
	plan->events = events;
	plan->has_steady_groups = layout->steady_kinds;
	plan->packed = layout->pass_of != NULL;
	plan->passes = plan->lower_bound = layout->passes ?: 1;
	TRY_ALLOC(ARENA_NEW(&plan->arena, plan->pass_of, events->events.count));
	for (size_t i = 0; i < events->events.count; i++)
		plan->pass_of[i] = PASS_EVERY;
	TRY(add_core_groups(plan, layout));
	return add_other_groups(plan);
}

struct tally_error *plan_make_clock_witness(struct plan *plan)
{
	VEC_EACH(member, &plan->members) {
		if (!plan->has_witness || !text_equal(member->event->meaning, "task-clock"))
			continue;
		plan->members.items[0] = *member;
		plan->members.items[0].group = 0;
		while (VEC_LAST(&plan->groups)->source != SOURCE_CORE)
			plan->members.count = plan->groups.items[--plan->groups.count].first;
		return add_other_groups(plan);
	}
	return NULL;
}
