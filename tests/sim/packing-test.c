/* src/count/plan/packing.c on seeded random problems, against a checker and a brute force of its
 * own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/param.h>

#include "problems.h"

enum {
	SMALL_MAX = 10,
	SEATS_MAX = 128,
};

/* The events of one pass, residents included. */
struct party {
	size_t events[SEATS_MAX];
	size_t count;
};

/* What the contract makes of a problem, before any packing. */
struct analysis {
	const struct packing_problem *problem;
	struct party residents;
	int *bundle_of; /* an event that stands for those tied together, or PASS_ */
	size_t unplaced;
};

static const struct demand *demand_of(const struct packing_problem *problem, size_t event,
				      size_t pmu)
{
	return &problem->demands[event * problem->pmu_count + pmu];
}

/* Tries every assignment. Equal wishes take rising counters, which spares their permutations. */
static bool assign(const uint64_t *wishes, size_t count, uint64_t vacant, uint64_t above)
{
	if (!count)
		return true;
	for (uint64_t left = *wishes & vacant & above; left; left &= left - 1) {
		uint64_t counter = left & -left;
		bool same = count > 1 && wishes[1] == wishes[0];
		if (assign(wishes + 1, count - 1, vacant & ~counter, same ? -counter : UINT64_MAX))
			return true;
	}
	return false;
}

static int ascending(const void *a, const void *b)
{
	return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool counters_suffice(const struct packing_problem *problem, size_t pmu,
			     const struct party *party)
{
	const struct supply *supply = &problem->supplies[pmu];
	uint64_t wishes[3 * SEATS_MAX];
	size_t count = 0;
	while (count < supply->held)
		wishes[count++] = GENERAL_COUNTERS;
	for (size_t i = 0; i < party->count; i++) {
		const struct demand *demand = demand_of(problem, party->events[i], pmu);
		for (int copies = demand->counters ? 1 + demand->pair : 0; copies; copies--)
			wishes[count++] = demand->counters;
	}
	qsort(wishes, count, sizeof(*wishes), ascending);
	return assign(wishes, count, supply->counters, UINT64_MAX);
}

static bool registers_suffice(const struct packing_problem *problem, size_t pmu,
			      const struct party *party)
{
	unsigned values[EXTRA_KINDS] = { [EXTRA_OFFCORE] = problem->supplies[pmu].held_offcore };
	for (size_t i = 0; i < party->count; i++) {
		const struct demand *demand = demand_of(problem, party->events[i], pmu);
		bool fresh = demand->counters && demand->extra;
		for (size_t earlier = 0; earlier < i; earlier++) {
			const struct demand *other =
				demand_of(problem, party->events[earlier], pmu);
			fresh &= !other->counters || other->extra != demand->extra ||
				 other->extra_value != demand->extra_value;
		}
		if (fresh && ++values[demand->extra] > (demand->extra == EXTRA_OFFCORE ? 2U : 1U))
			return false;
	}
	return true;
}

static bool has(const struct party *party, size_t event)
{
	for (size_t i = 0; i < party->count; i++)
		if (party->events[i] == event)
			return true;
	return false;
}

static void join(struct party *party, size_t event)
{
	assert_true(party->count < SEATS_MAX);
	party->events[party->count++] = event;
}

static bool fits(const struct packing_problem *problem, const struct party *party)
{
	VEC_EACH(pair, &problem->conflicts)
		if (has(party, pair->first) && has(party, pair->second))
			return false;
	for (size_t pmu = 0; pmu < problem->pmu_count; pmu++)
		if (!registers_suffice(problem, pmu, party) ||
		    !counters_suffice(problem, pmu, party))
			return false;
	return true;
}

static bool loners_are_alone(const struct analysis *analysis, const struct party *party)
{
	const struct packing_problem *problem = analysis->problem;
	for (size_t a = analysis->residents.count; a < party->count; a++) {
		for (size_t b = analysis->residents.count; b < party->count; b++) {
			size_t loner = party->events[a], other = party->events[b];
			bool alone = false, general = false;
			for (size_t pmu = 0; pmu < problem->pmu_count; pmu++) {
				alone |= demand_of(problem, loner, pmu)->alone;
				general |= !!(demand_of(problem, other, pmu)->counters &
					      problem->supplies[pmu].counters & GENERAL_COUNTERS);
			}
			if (alone && general &&
			    analysis->bundle_of[loner] != analysis->bundle_of[other])
				return false;
		}
	}
	return true;
}

static bool fits_beside_residents(const struct analysis *analysis, size_t event)
{
	struct party party = analysis->residents;
	join(&party, event);
	return fits(analysis->problem, &party);
}

static bool counts_anywhere(const struct packing_problem *problem, size_t event)
{
	bool any = false;
	for (size_t pmu = 0; pmu < problem->pmu_count; pmu++)
		any |= demand_of(problem, event, pmu)->counters != 0;
	return any;
}

static void tie_if_possible(struct analysis *analysis, struct event_pair tie)
{
	int kept = analysis->bundle_of[tie.first], joined = analysis->bundle_of[tie.second];
	if (kept < 0 || joined < 0)
		return;
	struct party party = analysis->residents;
	for (size_t event = 0; event < analysis->problem->event_count; event++)
		if (analysis->bundle_of[event] == kept || analysis->bundle_of[event] == joined)
			join(&party, event);
	if (fits(analysis->problem, &party))
		for (size_t i = analysis->residents.count; i < party.count; i++)
			analysis->bundle_of[party.events[i]] = kept;
}

static struct analysis analyse(struct arena *arena, const struct packing_problem *problem)
{
	struct analysis analysis = { problem };
	assert_non_null(ARENA_NEW(arena, analysis.bundle_of, problem->event_count));
	VEC_EACH(event, &problem->residents)
		if (counts_anywhere(problem, *event) && fits_beside_residents(&analysis, *event))
			join(&analysis.residents, *event);
	for (size_t event = 0; event < problem->event_count; event++) {
		int *bundle = &analysis.bundle_of[event];
		*bundle = has(&analysis.residents, event) ? PASS_EVERY : PASS_NONE;
		if (*bundle == PASS_EVERY || !counts_anywhere(problem, event))
			continue;
		if (fits_beside_residents(&analysis, event))
			*bundle = (int)event;
		else
			analysis.unplaced++;
	}
	VEC_EACH(tie, &problem->ties)
		tie_if_possible(&analysis, *tie);
	return analysis;
}

/* Gives what is wrong with @packing, or NULL. */
static const char *fault_of(const struct analysis *analysis, const struct packing *packing)
{
	const struct packing_problem *problem = analysis->problem;
	int newest = -1;
	for (size_t event = 0; event < problem->event_count; event++) {
		int bundle = analysis->bundle_of[event], pass = packing->pass_of[event];
		if (bundle < 0 ? pass != bundle : pass < 0)
			return "an event is wrongly placed, resident or left out";
		if (bundle >= 0 && pass != packing->pass_of[bundle])
			return "a tie is broken";
		if (pass > newest + 1)
			return "passes are not numbered by their first event";
		newest = MAX(newest, pass);
	}
	if (packing->passes != (size_t)MAX(newest + 1, 1) ||
	    packing->unplaced != analysis->unplaced || packing->lower_bound > packing->passes)
		return "the totals are wrong";
	for (int pass = 0; pass <= newest; pass++) {
		struct party party = analysis->residents;
		for (size_t event = 0; event < problem->event_count; event++)
			if (packing->pass_of[event] == pass)
				join(&party, event);
		if (!fits(problem, &party) || !loners_are_alone(analysis, &party))
			return "a pass does not fit";
	}
	return NULL;
}

/* The fewest passes for every set of bundles, from the smaller sets up. */
static size_t brute_force(const struct analysis *analysis)
{
	size_t place_of[SMALL_MAX], bundles = 0, events = analysis->problem->event_count;
	for (size_t event = 0; event < events; event++)
		if (analysis->bundle_of[event] == (int)event)
			place_of[event] = bundles++;
	bool one_pass[1 << SMALL_MAX] = { true };
	size_t fewest[1 << SMALL_MAX] = { 0 }, all = (1U << bundles) - 1;
	for (size_t set = 1; set <= all; set++) {
		struct party party = analysis->residents;
		for (size_t event = 0; event < events; event++)
			if (analysis->bundle_of[event] >= 0 &&
			    set >> place_of[analysis->bundle_of[event]] & 1)
				join(&party, event);
		one_pass[set] = one_pass[set & (set - 1)] && fits(analysis->problem, &party) &&
				loners_are_alone(analysis, &party);
		fewest[set] = SMALL_MAX;
		for (size_t part = set; part; part = (part - 1) & set)
			if (one_pass[part])
				fewest[set] = MIN(fewest[set], 1 + fewest[set & ~part]);
	}
	return MAX(fewest[all], 1);
}

static struct packing solve_and_check(struct arena *arena, const struct analysis *analysis,
				      uint64_t seed)
{
	struct packing packing;
	assert_non_null(ARENA_NEW(arena, packing.pass_of, analysis->problem->event_count));
	assert_null(packing_solve(analysis->problem, &packing));
	const char *fault = fault_of(analysis, &packing);
	if (fault)
		fail_msg("seed %llu: %s", (unsigned long long)seed, fault);
	return packing;
}

static void is_as_short_as_brute_force(void **state)
{
	unsigned features = (unsigned)(uintptr_t)*state;
	size_t several = 0, cases = features == WITH_ALL ? 3000 : 400;
	for (uint64_t seed = 0; seed < cases; seed++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct packing_problem problem =
			problem_at_random(&arena, seed, 1 + seed % SMALL_MAX, features);
		struct analysis analysis = analyse(&arena, &problem);
		struct packing packing = solve_and_check(&arena, &analysis, seed);
		size_t fewest = brute_force(&analysis);
		if (packing.passes != fewest)
			fail_msg("seed %llu: %zu passes, where %zu will do",
				 (unsigned long long)seed, packing.passes, fewest);
		several += fewest > 1;
	}
	assert_true(several > cases / 4);
}

static void large_plans_are_valid(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 60; seed++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct packing_problem problem =
			problem_at_random(&arena, seed, 11 + seed * seed / 4, WITH_ALL);
		struct analysis analysis = analyse(&arena, &problem);
		solve_and_check(&arena, &analysis, seed);
	}
}

static void a_thousand_events_come_near_the_lower_bound(void **state)
{
	(void)state;
	for (enum mix mix = 0; mix < MIXES; mix++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct packing_problem problem = problem_of_mix(&arena, mix, 1000);
		struct analysis analysis = analyse(&arena, &problem);
		struct packing packing = solve_and_check(&arena, &analysis, mix);
		assert_in_range(packing.passes, 100, packing.lower_bound * 102 / 100);
	}
}

static void the_checker_notices_a_pass_that_is_too_full(void **state)
{
	(void)state;
	AUTO(arena_free) struct arena arena = { 0 };
	struct packing_problem problem = problem_at_random(&arena, 1, SMALL_MAX, 0);
	struct analysis analysis = analyse(&arena, &problem);
	struct packing packing = { (int[SMALL_MAX]){ 0 }, .passes = 1, .lower_bound = 1 };
	assert_string_equal(fault_of(&analysis, &packing), "a pass does not fit");
}

#define SHORTEST(features)                                                                         \
	{                                                                                          \
		"as short as brute force: " #features, is_as_short_as_brute_force,                 \
			.initial_state = (void *)(uintptr_t)(features)                             \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SHORTEST(WITH_MASKS),
		SHORTEST(WITH_FIXED | WITH_HELD),
		SHORTEST(WITH_EXTRAS | WITH_HELD),
		SHORTEST(WITH_PAIRS | WITH_HELD),
		SHORTEST(WITH_TIES | WITH_MASKS),
		SHORTEST(WITH_CONFLICTS),
		SHORTEST(WITH_RESIDENTS | WITH_FIXED),
		SHORTEST(WITH_LONERS | WITH_FIXED),
		SHORTEST(WITH_HYBRID | WITH_MASKS),
		SHORTEST(WITH_ALL),
		cmocka_unit_test(large_plans_are_valid),
		cmocka_unit_test(a_thousand_events_come_near_the_lower_bound),
		cmocka_unit_test(the_checker_notices_a_pass_that_is_too_full),
	};
	return cmocka_run_group_tests_name("packing", tests, NULL, NULL);
}
