#include "count/plan/residents.h"

#include "count/plan/rules.h"

enum {
	MOST_REFUSALS = 4, /* of ordinary events: the next ones are unlikely to fit either */
};

/* Its problem has one more event for each anchor on each kind, with no demand until tried. */
struct chooser {
	struct arena *arena;
	const struct packing_problem *given;
	const struct event *events;
	struct plan_layout *layout;
	struct packing_problem problem;
	struct demand *demands;
	struct packing best, trial;
};

static struct demand *demand_of(const struct chooser *chooser, size_t event, size_t kind)
{
	return &chooser->demands[event * chooser->problem.pmu_count + kind];
}

static bool rotates(const struct chooser *chooser, size_t event)
{
	return chooser->best.pass_of[event] >= 0;
}

static bool is_resident(const struct chooser *chooser, size_t event)
{
	return chooser->best.pass_of[event] == PASS_EVERY;
}

static size_t broken_ties(const struct chooser *chooser, const int *pass_of)
{
	size_t broken = 0;
	VEC_EACH(tie, &chooser->problem.ties)
		broken += pass_of[tie->first] >= 0 && pass_of[tie->second] >= 0 &&
			  pass_of[tie->first] != pass_of[tie->second];
	return broken;
}

/* Keeps those after the first @known if that costs nothing, or with @worth_a_pass no event. */
static struct tally_error *try_residents(struct chooser *chooser, size_t known, bool worth_a_pass,
					 bool *kept)
{
	struct packing *best = &chooser->best, *trial = &chooser->trial;
	index_vec *residents = &chooser->problem.residents;
	TRY(packing_solve(&chooser->problem, trial));
	*kept = trial->unplaced <= best->unplaced &&
		(worth_a_pass ||
		 (trial->passes <= best->passes &&
		  broken_ties(chooser, trial->pass_of) <= broken_ties(chooser, best->pass_of)));
	for (size_t i = known; i < residents->count; i++)
		*kept &= trial->pass_of[residents->items[i]] == PASS_EVERY;
	if (*kept) {
		struct packing former = *best;
		*best = *trial;
		*trial = former;
	} else {
		residents->count = known;
	}
	return NULL;
}

static struct tally_error *try_event(struct chooser *chooser, size_t event, bool worth_a_pass,
				     bool *kept)
{
	size_t known = chooser->problem.residents.count;
	TRY_ALLOC(VEC_PUSH(chooser->arena, &chooser->problem.residents, event));
	return try_residents(chooser, known, worth_a_pass, kept);
}

/* A kind of core whose events fit one pass leaves the problem. */
static struct tally_error *settle_kind(struct chooser *chooser, size_t kind)
{
	struct packing_problem alone = chooser->problem;
	struct demand *demands;
	TRY_ALLOC(ARENA_NEW(chooser->arena, demands, alone.event_count));
	for (size_t event = 0; event < alone.event_count; event++)
		demands[event] = *demand_of(chooser, event, kind);
	alone.pmu_count = 1;
	alone.demands = demands;
	alone.supplies += kind;
	TRY(packing_solve(&alone, &chooser->trial));
	if (chooser->trial.passes > 1 || chooser->trial.unplaced)
		return NULL;
	chooser->layout->steady_kinds |= 1U << kind;
	for (size_t event = 0; event < alone.event_count; event++)
		*demand_of(chooser, event, kind) = (struct demand){ 0 };
	return NULL;
}

static uint64_t fixed_choices(const struct chooser *chooser, const struct demand *demand,
			      size_t kind)
{
	return demand->counters & chooser->problem.supplies[kind].counters & ~GENERAL_COUNTERS;
}

static bool has_free_fixed_counter(const struct chooser *chooser, const struct demand *demand,
				   size_t kind)
{
	uint64_t choices = fixed_choices(chooser, demand, kind);
	VEC_EACH(resident, &chooser->problem.residents)
		choices &= ~demand_of(chooser, *resident, kind)->counters;
	return choices;
}

static bool sits_on_fixed_counters(const struct chooser *chooser, size_t event)
{
	for (size_t kind = 0; kind < chooser->problem.pmu_count; kind++) {
		const struct demand *demand = demand_of(chooser, event, kind);
		if (demand->counters && !has_free_fixed_counter(chooser, demand, kind))
			return false;
	}
	return true;
}

/* There is one counter for slots, so those that depend on it stay or go together. */
static struct tally_error *take_fixed_counters(struct chooser *chooser)
{
	size_t known = chooser->problem.residents.count;
	bool kept;
	for (size_t event = 0; event < chooser->given->event_count; event++)
		if (rotates(chooser, event) && rules_uses_slots(&chooser->events[event]))
			TRY_ALLOC(VEC_PUSH(chooser->arena, &chooser->problem.residents, event));
	if (known < chooser->problem.residents.count)
		TRY(try_residents(chooser, known, true, &kept));
	for (size_t event = 0; event < chooser->given->event_count; event++)
		if (rotates(chooser, event) && !rules_uses_slots(&chooser->events[event]) &&
		    sits_on_fixed_counters(chooser, event))
			TRY(try_event(chooser, event, true, &kept));
	return NULL;
}

/* With @only_work, instructions and cycles, on which most ratios and corrections rest. */
static struct tally_error *fill_spare_counters(struct chooser *chooser, bool only_work)
{
	for (size_t event = 0, refusals = 0;
	     event < chooser->given->event_count && refusals < MOST_REFUSALS; event++) {
		bool kept;
		if (!rotates(chooser, event) || rules_uses_slots(&chooser->events[event]) ||
		    plan_counts_work(&chooser->events[event]) != only_work)
			continue;
		TRY(try_event(chooser, event, false, &kept));
		refusals += !kept;
	}
	return NULL;
}

static bool kind_knows_work(const struct chooser *chooser, size_t kind)
{
	VEC_EACH(event, &chooser->problem.residents) {
		const struct demand *demand = demand_of(chooser, *event, kind);
		if (is_resident(chooser, *event) && demand->counters &&
		    (*event >= chooser->given->event_count ||
		     plan_counts_work(&chooser->events[*event]) ||
		     fixed_choices(chooser, demand, kind)))
			return true;
	}
	return false;
}

static struct tally_error *try_anchor(struct chooser *chooser, enum anchor anchor, size_t kind,
				      bool only_fixed)
{
	size_t asked = chooser->given->event_count, kinds = chooser->problem.pmu_count,
	       event = asked + anchor * kinds + kind;
	struct demand demand = *demand_in(chooser->given, asked + anchor, kind);
	if (only_fixed ? !has_free_fixed_counter(chooser, &demand, kind)
		       : !demand.counters || kind_knows_work(chooser, kind))
		return NULL;
	bool kept;
	*demand_of(chooser, event, kind) = demand;
	TRY(try_event(chooser, event, false, &kept));
	if (kept)
		chooser->layout->anchor_kinds[anchor] |= 1U << kind;
	else
		*demand_of(chooser, event, kind) = (struct demand){ 0 };
	return NULL;
}

/* Each counter in use makes a turn dearer, so one kind of cycles is enough. */
static struct tally_error *add_anchors(struct chooser *chooser, size_t kind)
{
	TRY(try_anchor(chooser, ANCHOR_INSTRUCTIONS, kind, true));
	TRY(try_anchor(chooser, ANCHOR_CYCLES, kind, true));
	if (!(chooser->layout->anchor_kinds[ANCHOR_CYCLES] & 1U << kind))
		TRY(try_anchor(chooser, ANCHOR_REFERENCE_CYCLES, kind, true));
	return try_anchor(chooser, ANCHOR_INSTRUCTIONS, kind, false);
}

/* Events that the solution left out stay out. */
static struct tally_error *start(struct chooser *chooser)
{
	const struct packing_problem *given = chooser->given;
	struct packing_problem *problem = &chooser->problem;
	size_t kinds = given->pmu_count;
	*problem = *given;
	problem->event_count += ANCHORS * kinds;
	problem->residents.capacity = problem->residents.count;
	TRY_ALLOC(ARENA_NEW(chooser->arena, chooser->demands, problem->event_count * kinds) &&
		  ARENA_NEW(chooser->arena, chooser->best.pass_of, problem->event_count) &&
		  ARENA_NEW(chooser->arena, chooser->trial.pass_of, problem->event_count));
	problem->demands = chooser->demands;
	for (size_t event = 0; event < given->event_count; event++)
		if (chooser->layout->pass_of[event] != PASS_NONE)
			memcpy(demand_of(chooser, event, 0), demand_in(given, event, 0),
			       kinds * sizeof(struct demand));
	for (size_t kind = 0; kinds > 1 && kind < kinds; kind++)
		TRY(settle_kind(chooser, kind));
	return packing_solve(problem, &chooser->best);
}

struct tally_error *residents_choose(struct arena *arena, const struct packing_problem *problem,
				     const struct event_list *events, struct plan_layout *layout)
{
	/* The kernel starts an exclusive group only where no other is on. */
	VEC_EACH(event, &events->events)
		if (event->modifiers & MODIFIER_EXCLUSIVE)
			return NULL;
	struct chooser chooser = { arena, problem, events->events.items, layout };
	memset(layout->anchor_kinds, 0, sizeof(layout->anchor_kinds));
	TRY(start(&chooser));
	if (chooser.best.passes > 1) {
		TRY(take_fixed_counters(&chooser));
		TRY(fill_spare_counters(&chooser, true));
		for (size_t kind = 0; layout->anchors && kind < problem->pmu_count; kind++)
			if (!(layout->steady_kinds & 1U << kind))
				TRY(add_anchors(&chooser, kind));
		TRY(fill_spare_counters(&chooser, false));
	}
	/* What only the steady kinds count has demanded nothing. */
	for (size_t event = 0; event < problem->event_count; event++)
		if (chooser.best.pass_of[event] == PASS_NONE && layout->pass_of[event] != PASS_NONE)
			chooser.best.pass_of[event] = PASS_EVERY;
	layout->pass_of = chooser.best.pass_of;
	layout->passes = chooser.best.passes;
	layout->rotating = true;
	return NULL;
}
