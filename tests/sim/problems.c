#include "problems.h"

#include <err.h>

#include "base/stats/random.h"

struct maker {
	struct arena *arena;
	uint64_t random;
	struct packing_problem problem;
	struct demand *demands;
	struct supply *supplies;
};

static void need(bool allocated)
{
	if (!allocated)
		errx(1, "out of memory");
}

static void start(struct maker *maker, size_t events, size_t pmus)
{
	need(ARENA_NEW(maker->arena, maker->demands, events * pmus) &&
	     ARENA_NEW(maker->arena, maker->supplies, pmus));
	maker->problem = (struct packing_problem){ events, pmus, maker->demands, maker->supplies };
}

static uint64_t below(struct maker *maker, uint64_t limit)
{
	return random_below(&maker->random, limit);
}

static bool one_in(struct maker *maker, uint64_t odds)
{
	return below(maker, odds) == 0;
}

static void add_pairs(struct maker *maker, pair_vec *pairs, size_t count)
{
	size_t events = maker->problem.event_count;
	while (events > 1 && count--) {
		size_t first = below(maker, events), step = 1 + below(maker, events - 1);
		need(VEC_PUSH(maker->arena, pairs,
			      (struct event_pair){ first, (first + step) % events }));
	}
}

static struct demand random_demand(struct maker *maker, unsigned features)
{
	struct demand demand = { GENERAL_COUNTERS };
	if (features & WITH_HYBRID && one_in(maker, 4))
		return (struct demand){ 0 };
	if (features & WITH_MASKS && one_in(maker, 2))
		demand.counters = 1 + below(maker, 15);
	if (features & WITH_FIXED && one_in(maker, 3)) {
		demand.counters = one_in(maker, 3) ? 0 : demand.counters;
		demand.counters |= FIXED_COUNTER(below(maker, 3));
	} else if (features & WITH_PAIRS) {
		demand.pair = one_in(maker, 4);
	}
	if (features & WITH_EXTRAS && one_in(maker, 2)) {
		demand.extra = one_in(maker, 3) ? EXTRA_FRONTEND : EXTRA_OFFCORE;
		demand.extra_value = below(maker, 5);
	}
	demand.alone = features & WITH_LONERS && one_in(maker, 8);
	return demand;
}

struct packing_problem problem_at_random(struct arena *arena, uint64_t seed, size_t events,
					 unsigned features)
{
	struct maker maker = { arena, seed };
	/* With everything at once, the rarer corners of each feature would never show. */
	if (features == WITH_ALL && seed % 3)
		features &= (unsigned)random_next(&maker.random);
	size_t pmus = features & WITH_HYBRID ? 2 + one_in(&maker, 4) : 1;
	start(&maker, events, pmus);
	for (struct supply *supply = maker.supplies; supply < maker.supplies + pmus; supply++) {
		uint64_t general = 2 + below(&maker, 4);
		supply->counters = FIRST_COUNTERS(general);
		supply->counters |= features & WITH_FIXED ? below(&maker, 8) * FIXED_COUNTER(0) : 0;
		supply->held = features & WITH_HELD ? (unsigned)below(&maker, general) : 0;
		supply->held_offcore = features & WITH_HELD && one_in(&maker, 4);
	}
	for (size_t i = 0; i < events * pmus; i++)
		maker.demands[i] = random_demand(&maker, features);
	if (features & WITH_TIES)
		add_pairs(&maker, &maker.problem.ties, below(&maker, events / 2 + 1));
	if (features & WITH_CONFLICTS)
		add_pairs(&maker, &maker.problem.conflicts, below(&maker, 8));
	for (size_t event = 0; features & WITH_RESIDENTS && event < events; event++)
		if (one_in(&maker, events))
			need(VEC_PUSH(arena, &maker.problem.residents, event));
	return maker.problem;
}

static struct demand intel_demand(struct maker *maker, uint64_t offcore_odds)
{
	if (one_in(maker, offcore_odds))
		return (struct demand){ 0xf, random_next(&maker->random), EXTRA_OFFCORE };
	if (one_in(maker, 20))
		return (struct demand){ GENERAL_COUNTERS, below(maker, 30), EXTRA_FRONTEND };
	if (one_in(maker, 20))
		return (struct demand){ GENERAL_COUNTERS | FIXED_COUNTER(below(maker, 2)) };
	if (one_in(maker, 50))
		return (struct demand){ one_in(maker, 2) ? 0x1 : FIXED_COUNTER(2) };
	return (struct demand){ one_in(maker, 2) ? 0xf : GENERAL_COUNTERS };
}

struct packing_problem problem_of_mix(struct arena *arena, enum mix mix, size_t events)
{
	const uint64_t fixed = FIXED_COUNTER(3) - FIXED_COUNTER(0);
	struct maker maker = { arena, mix };
	start(&maker, events, mix == MIX_HYBRID ? 2 : 1);
	maker.supplies[0] = (struct supply){ FIRST_COUNTERS(8) | fixed, .held = 1 };
	if (mix == MIX_PAIRS)
		maker.supplies[0].counters = FIRST_COUNTERS(6);
	if (mix == MIX_HYBRID)
		maker.supplies[1].counters = FIRST_COUNTERS(6) | fixed;

	struct demand *demand = maker.demands;
	for (size_t event = 0; event < events; event++) {
		*demand++ = mix == MIX_PAIRS
				    ? (struct demand){ GENERAL_COUNTERS, .pair = one_in(&maker, 4) }
				    : intel_demand(&maker, mix == MIX_OFFCORE ? 2 : 20);
		if (mix != MIX_HYBRID)
			continue;
		demand[-1].alone = one_in(&maker, 200);
		*demand++ = (struct demand){ one_in(&maker, 3) ? 0 : GENERAL_COUNTERS };
	}
	add_pairs(&maker, &maker.problem.ties, events / 8);
	if (mix == MIX_HYBRID)
		add_pairs(&maker, &maker.problem.conflicts, 64);
	return maker.problem;
}
