/*
 * Tied events form bundles, and bundles are packed into passes: by two greedy rules, and then, if
 * neither meets the lower bound, by a search of limited length, which is complete for small sets.
 */
#include "count/plan/packing.h"

#include <sys/param.h>

#include "count/plan/bin.h"
#include "count/plan/bound.h"

enum {
	SEARCH_STEPS = 100000,
	SEARCH_DEPTH = 128, /* more bundles than this are left to the greedy rules */
	SPREAD_TRIES = 3,
};

struct bundle {
	index_vec events;
	double weight;	   /* how hard it is to place */
	uint64_t likeness; /* equal for bundles that can stand in for each other */
	uint64_t shape;	   /* equal also if only the values for their extra registers differ */
	bool alone, uses_general, has_conflict;
	size_t pass, best_pass;
};

/* A pass is a header and a bin for each PMU. */
struct pass {
	size_t general_bundles;
	bool closed; /* to general counters, by an event that must be alone */
	struct bin bins[];
};

struct packer {
	struct arena arena;
	const struct packing_problem *problem;
	struct packing *packing;
	VEC(struct bundle) bundles;
	VEC(struct pass *) passes;
	struct pass *empty, *scratch;
	size_t pass_size, best, steps;
	int *pass_of;	    /* as the work stands */
	bool *has_conflict; /* for each event */
};

static bool add_event(const struct packer *packer, struct pass *pass, size_t event)
{
	for (size_t pmu = 0; pmu < packer->problem->pmu_count; pmu++)
		if (!bin_add(&pass->bins[pmu], demand_in(packer->problem, event, pmu)))
			return false;
	return true;
}

static bool add_events(const struct packer *packer, struct pass *pass, const index_vec *events)
{
	VEC_EACH(event, events)
		if (!add_event(packer, pass, *event))
			return false;
	return true;
}

static struct pass *copy_to_scratch(struct packer *packer, const struct pass *pass)
{
	return memcpy(packer->scratch, pass, packer->pass_size);
}

/* Whether one of @events conflicts with one of @others, or with an event that is in @pass. */
static bool conflicts(const struct packer *packer, const index_vec *events, const index_vec *others,
		      int pass)
{
	VEC_EACH(pair, &packer->problem->conflicts) {
		const size_t ends[2] = { pair->first, pair->second };
		for (int side = 0; side < 2; side++)
			if (VEC_HAS(events, ends[side]) &&
			    (others ? VEC_HAS(others, ends[!side])
				    : packer->pass_of[ends[!side]] == pass))
				return true;
	}
	return false;
}

static bool needs_counter(const struct packer *packer, size_t event)
{
	for (size_t pmu = 0; pmu < packer->problem->pmu_count; pmu++)
		if (demand_in(packer->problem, event, pmu)->counters)
			return true;
	return false;
}

static bool fits_empty_pass(struct packer *packer, size_t event)
{
	return !(packer->has_conflict[event] &&
		 conflicts(packer, &(index_vec){ &event, 1, 1 }, NULL, PASS_EVERY)) &&
	       add_event(packer, copy_to_scratch(packer, packer->empty), event);
}

static void stir(uint64_t *hash, uint64_t trait)
{
	*hash = (*hash ^ *hash >> 29 ^ trait) * UINT64_C(0x9e3779b97f4a7c15) + 1;
}

static void weigh(const struct packer *packer, struct bundle *bundle)
{
	VEC_EACH(event, &bundle->events) {
		bundle->has_conflict |= packer->has_conflict[*event];
		stir(&bundle->shape, packer->has_conflict[*event] ? *event + 1 : 0);
		for (size_t pmu = 0; pmu < packer->problem->pmu_count; pmu++) {
			const struct demand *demand = demand_in(packer->problem, *event, pmu);
			uint64_t choices = demand->counters & packer->empty->bins[pmu].usable;
			if (choices)
				bundle->weight +=
					(1.0 + demand->pair) / __builtin_popcountll(choices) +
					demand->sole +
					(demand->extra ? 1.0 / extra_register_count(demand->extra)
						       : 0);
			bundle->alone |= demand->alone;
			bundle->uses_general |= !!(choices & GENERAL_COUNTERS);
			stir(&bundle->shape, choices);
			stir(&bundle->shape, demand->extra << 3 | demand->sole << 2 |
						     demand->pair << 1 | demand->alone);
			stir(&bundle->likeness, demand->extra ? demand->extra_value : 0);
		}
	}
	stir(&bundle->likeness, bundle->shape);
}

static int hardest_first(const void *left, const void *right)
{
	const struct bundle *a = left, *b = right;
	if (a->alone != b->alone)
		return ORDER_OF(b->alone, a->alone);
	if (a->weight != b->weight)
		return ORDER_OF(b->weight, a->weight);
	if (a->shape != b->shape)
		return ORDER_OF(a->shape, b->shape);
	return ORDER_OF(a->likeness, b->likeness) ?: ORDER_OF(*a->events.items, *b->events.items);
}

static struct tally_error *make_bundles(struct packer *packer)
{
	const struct packing_problem *problem = packer->problem;
	struct arena *arena = &packer->arena;
	index_vec *sets, **set_of;
	TRY_ALLOC(ARENA_NEW(arena, sets, problem->event_count) &&
		  ARENA_NEW(arena, set_of, problem->event_count));
	for (size_t event = 0; event < problem->event_count; event++) {
		if (packer->pass_of[event] == PASS_EVERY || !needs_counter(packer, event))
			continue;
		if (!fits_empty_pass(packer, event)) {
			packer->packing->unplaced++;
			continue;
		}
		set_of[event] = &sets[event];
		TRY_ALLOC(VEC_PUSH(arena, &sets[event], event));
	}
	VEC_EACH(tie, &problem->ties) {
		index_vec *kept = set_of[tie->first], *joined = set_of[tie->second];
		if (!kept || !joined || kept == joined || conflicts(packer, kept, joined, 0) ||
		    !add_events(packer, copy_to_scratch(packer, packer->empty), kept) ||
		    !add_events(packer, packer->scratch, joined))
			continue;
		VEC_EACH(event, joined) {
			TRY_ALLOC(VEC_PUSH(arena, kept, *event));
			set_of[*event] = kept;
		}
		joined->count = 0;
	}
	for (size_t event = 0; event < problem->event_count; event++) {
		struct bundle bundle = { .events = sets[event] };
		weigh(packer, &bundle);
		if (bundle.events.count)
			TRY_ALLOC(VEC_PUSH(arena, &packer->bundles, bundle));
	}
	VEC_SORT(&packer->bundles, hardest_first);
	return NULL;
}

static void mark(struct packer *packer, const struct bundle *bundle, int pass)
{
	VEC_EACH(event, &bundle->events)
		packer->pass_of[*event] = pass;
}

/* Adds @bundle to pass @index if it fits; otherwise changes nothing. */
static bool place(struct packer *packer, struct bundle *bundle, size_t index)
{
	struct pass *pass = packer->passes.items[index];
	if ((bundle->uses_general && pass->closed) || (bundle->alone && pass->general_bundles))
		return false;
	VEC_EACH(event, &bundle->events)
		for (size_t pmu = 0; pmu < packer->problem->pmu_count; pmu++)
			if (bin_surely_refuses(&pass->bins[pmu],
					       demand_in(packer->problem, *event, pmu)))
				return false;
	if ((bundle->has_conflict && conflicts(packer, &bundle->events, NULL, (int)index)) ||
	    !add_events(packer, copy_to_scratch(packer, pass), &bundle->events))
		return false;

	packer->passes.items[index] = packer->scratch;
	packer->scratch = pass;
	pass = packer->passes.items[index];
	pass->general_bundles += bundle->uses_general;
	pass->closed |= bundle->alone;
	for (size_t pmu = 0; pmu < packer->problem->pmu_count; pmu++)
		bin_settle(&pass->bins[pmu]);
	bundle->pass = index;
	mark(packer, bundle, (int)index);
	return true;
}

static struct tally_error *add_pass(struct packer *packer)
{
	struct pass *pass = arena_array(&packer->arena, 1, packer->pass_size);
	TRY_ALLOC(pass && VEC_PUSH(&packer->arena, &packer->passes, pass));
	memcpy(pass, packer->empty, packer->pass_size);
	return NULL;
}

static void start_over(struct packer *packer)
{
	VEC_EACH(pass, &packer->passes)
		memcpy(*pass, packer->empty, packer->pass_size);
	VEC_EACH(bundle, &packer->bundles)
		mark(packer, bundle, PASS_NONE);
}

static void keep_as_best(struct packer *packer, size_t passes)
{
	packer->best = passes;
	VEC_EACH(bundle, &packer->bundles)
		bundle->best_pass = bundle->pass;
}

/*
 * Where a bundle's search can start: what refused its twin will refuse it too. In a large set, one
 * of the same shape is twin enough; looking further back seldom helps, and takes quadratic time.
 */
static size_t first_candidate(const struct packer *packer, const struct bundle *bundle)
{
	if (bundle == packer->bundles.items)
		return 0;
	bool twin = packer->bundles.count > SEARCH_DEPTH ? bundle[-1].shape == bundle->shape
							 : bundle[-1].likeness == bundle->likeness;
	return twin ? bundle[-1].pass : 0;
}

static struct tally_error *pack_first_fit(struct packer *packer)
{
	VEC_EACH(bundle, &packer->bundles) {
		for (size_t index = first_candidate(packer, bundle);; index++) {
			if (index == packer->passes.count)
				TRY(add_pass(packer));
			if (place(packer, bundle, index))
				break;
		}
	}
	keep_as_best(packer, packer->passes.count);
	return NULL;
}

/* Deals the bundles out in turn, which puts every pass's fixed counters to use. */
static void pack_spread(struct packer *packer, size_t passes)
{
	start_over(packer);
	size_t next = 0;
	VEC_EACH(bundle, &packer->bundles)
		for (size_t tried = 1; !place(packer, bundle, next++ % passes); tried++)
			if (tried == passes)
				return;
	keep_as_best(packer, passes);
}

/* Tries every place for the bundles from @next on. @saved has room for one pass a bundle. */
static void search(struct packer *packer, size_t next, size_t used, char *saved)
{
	if (next == packer->bundles.count) {
		keep_as_best(packer, used);
		return;
	}
	struct bundle *bundle = &packer->bundles.items[next];
	for (size_t index = first_candidate(packer, bundle);
	     index <= used && MAX(used, index + 1) < packer->best &&
	     packer->best > packer->packing->lower_bound && packer->steps++ < SEARCH_STEPS;
	     index++) {
		if (!place(packer, bundle, index))
			continue;
		/* place() has left the pass as it was in the scratch. */
		memcpy(saved, packer->scratch, packer->pass_size);
		search(packer, next + 1, MAX(used, index + 1), saved + packer->pass_size);
		memcpy(packer->passes.items[index], saved, packer->pass_size);
		mark(packer, bundle, PASS_NONE);
	}
}

/* Passes are numbered by their first event, so that a plan reads in the order asked. */
static struct tally_error *publish(struct packer *packer)
{
	int *numbers, count = 0;
	TRY_ALLOC(ARENA_NEW(&packer->arena, numbers, packer->passes.count));
	VEC_EACH(bundle, &packer->bundles)
		mark(packer, bundle, (int)bundle->best_pass);
	for (size_t event = 0; event < packer->problem->event_count; event++) {
		int *pass = &packer->pass_of[event];
		if (*pass >= 0) {
			numbers[*pass] = numbers[*pass] ?: ++count;
			*pass = numbers[*pass] - 1;
		}
	}
	packer->packing->passes = (size_t)MAX(count, 1);
	return NULL;
}

/* A bundle that must be alone shares its pass with no other that could take a general counter. */
static struct tally_error *find_lower_bound(struct packer *packer)
{
	const struct packing_problem *problem = packer->problem;
	index_vec all = { 0 }, sociable = { 0 };
	uint64_t *scratch;
	size_t loners = 0;
	TRY_ALLOC(ARENA_NEW(&packer->arena, scratch, problem->event_count));
	VEC_EACH(bundle, &packer->bundles) {
		loners += bundle->alone && bundle->uses_general;
		VEC_EACH(event, &bundle->events) {
			TRY_ALLOC(VEC_PUSH(&packer->arena, &all, *event));
			if (loners && bundle->uses_general && !bundle->alone)
				TRY_ALLOC(VEC_PUSH(&packer->arena, &sociable, *event));
		}
	}
	size_t together = packing_lower_bound(problem, packer->empty->bins, &all, scratch),
	       apart = loners +
		       packing_lower_bound(problem, packer->empty->bins, &sociable, scratch);
	packer->packing->lower_bound = MAX(MAX(together, apart), 1);
	return NULL;
}

static struct tally_error *solve(struct packer *packer)
{
	const struct packing_problem *problem = packer->problem;
	struct packing *packing = packer->packing;
	TRY_ALLOC(packer->empty = arena_array(&packer->arena, 1, packer->pass_size));
	TRY_ALLOC(packer->scratch = arena_array(&packer->arena, 1, packer->pass_size));
	TRY_ALLOC(ARENA_NEW(&packer->arena, packer->has_conflict, problem->event_count));
	VEC_EACH(pair, &problem->conflicts)
		packer->has_conflict[pair->first] = packer->has_conflict[pair->second] = true;
	for (size_t pmu = 0; pmu < problem->pmu_count; pmu++)
		bin_start(&packer->empty->bins[pmu], &problem->supplies[pmu]);
	for (size_t event = 0; event < problem->event_count; event++)
		packer->pass_of[event] = PASS_NONE;
	VEC_EACH(event, &problem->residents) {
		if (!needs_counter(packer, *event) || !fits_empty_pass(packer, *event))
			continue;
		memcpy(packer->empty, packer->scratch, packer->pass_size);
		packer->pass_of[*event] = PASS_EVERY;
	}

	TRY(make_bundles(packer));
	TRY(find_lower_bound(packer));
	TRY(pack_first_fit(packer));
	for (size_t passes = packing->lower_bound;
	     passes < MIN(packer->best, packing->lower_bound + SPREAD_TRIES); passes++)
		pack_spread(packer, passes);
	if (packer->best > packing->lower_bound && packer->bundles.count <= SEARCH_DEPTH) {
		char *saved = arena_array(&packer->arena, packer->bundles.count, packer->pass_size);
		TRY_ALLOC(saved);
		start_over(packer);
		search(packer, 0, 0, saved);
	}
	return publish(packer);
}

struct tally_error *packing_solve(const struct packing_problem *problem, struct packing *packing)
{
	*packing = (struct packing){ .pass_of = packing->pass_of, .lower_bound = 1 };
	struct packer packer = {
		.problem = problem,
		.packing = packing,
		.pass_of = packing->pass_of,
		.pass_size = sizeof(struct pass) + problem->pmu_count * sizeof(struct bin),
	};
	struct tally_error *error = solve(&packer);
	arena_free(&packer.arena);
	return error;
}
