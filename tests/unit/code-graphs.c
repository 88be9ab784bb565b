/* Loops and slowest cycles of random graphs, against slow and plain methods. */
#include "binary/code/nest.h"
#include "binary/code/ratio.h"
#include "unit.h"

enum {
	MOST_NODES = 9,
	ROUNDS = 4000,
};

static unsigned below(unsigned limit)
{
	static unsigned short seed[3] = { 1, 2, 3 };
	return nrand48(seed) % limit;
}

static void add_blocks(struct flow *flow, struct arena *arena, size_t count)
{
	while (count--)
		assert_true(VEC_PUSH(arena, &flow->blocks, (struct block){ 0 }));
}

static void add_edge(struct flow *flow, struct arena *arena, uint32_t from, uint32_t to)
{
	REQUIRE(VEC_PUSH(arena, &flow->blocks.items[from].successors, to), "no memory");
}

/* The blocks that one edge or more lead to from @from, through only those in @allowed. */
static unsigned reach(const struct flow *flow, uint32_t from, unsigned allowed)
{
	unsigned reached = 0;
	for (size_t round = 0; round < flow->blocks.count; round++)
		for (uint32_t i = 0; i < flow->blocks.count; i++)
			VEC_EACH(next, &flow->blocks.items[i].successors)
				if (i == from || reached >> i & 1)
					reached |= 1U << *next & allowed;
	return reached;
}

static bool dominates(const struct flow *flow, uint32_t above, uint32_t block)
{
	return !above || above == block ||
	       (block && !(reach(flow, 0, ~(1U << above)) >> block & 1));
}

static unsigned natural_loop(const struct flow *flow, uint32_t header)
{
	unsigned members = 0;
	for (uint32_t i = 0; i < flow->blocks.count; i++)
		members |= dominates(flow, header, i) << i;
	unsigned loop = 0;
	for (uint32_t i = 0; i < flow->blocks.count; i++)
		loop |= (members >> i & reach(flow, i, members) >> header & 1) << i;
	return loop;
}

static unsigned members_of(const struct nest *nest, const struct cycle *cycle, size_t blocks)
{
	unsigned members = 0;
	for (uint32_t i = 0; i < blocks; i++)
		members |= cycle_holds(nest, cycle, i) << i;
	return members;
}

static void check_nest(const struct flow *flow, const struct nest *nest, unsigned *irreducible)
{
	size_t count = flow->blocks.count;
	unsigned headers = 0;
	bool reducible = true;
	VEC_EACH(cycle, &nest->cycles)
		reducible &= !cycle->irreducible;
	*irreducible += !reducible;
	VEC_EACH(cycle, &nest->cycles) {
		unsigned members = members_of(nest, cycle, count);
		headers |= 1U << cycle->header;
		assert_int_equal(__builtin_popcount(members), cycle->count);
		for (uint32_t i = 0; i < count; i++)
			if (members >> i & 1)
				assert_int_equal(reach(flow, i, members), members);
		if (reducible)
			assert_int_equal(members, natural_loop(flow, cycle->header));
		if (cycle->outer != NOWHERE)
			assert_false(members &
				     ~members_of(nest, &nest->cycles.items[cycle->outer], count));
	}
	for (uint32_t i = 0; i < count; i++) {
		assert_int_equal(nest->cycle_of[i] != NOWHERE, reach(flow, i, ~0U) >> i & 1);
		assert_false(reach(flow, i, ~headers) >> i & 1);
	}
}

TEST(loops_are_natural_and_cover_every_cycle)
{
	unsigned irreducible = 0;
	for (int round = 0; round < ROUNDS; round++) {
		AUTO(arena_free) struct arena arena = { 0 };
		struct flow flow = { 0 };
		uint32_t count = 1 + below(MOST_NODES);
		add_blocks(&flow, &arena, count);
		for (uint32_t i = 1; i < count; i++)
			add_edge(&flow, &arena, below(i), i);
		for (uint32_t extra = below(count + 3); extra; extra--)
			add_edge(&flow, &arena, below(count), below(count));
		struct nest nest;
		assert_succeeds(nest_find(&nest, &arena, &flow, 0));
		check_nest(&flow, &nest, &irreducible);
	}
	assert_in_range(irreducible, ROUNDS / 20, ROUNDS / 2);
}

/* Recursion would overflow the stack here, and a quadratic method would not end. */
TEST(deep_nests_with_side_entries_are_no_trouble)
{
	enum {
		DEPTH = 100000
	};
	AUTO(arena_free) struct arena arena = { 0 };
	struct flow flow = { 0 };
	add_blocks(&flow, &arena, 2 * DEPTH + 1);
	for (uint32_t i = 0; i < 2 * DEPTH; i++)
		add_edge(&flow, &arena, i, i + 1);
	for (uint32_t i = 1; i <= DEPTH; i++) {
		add_edge(&flow, &arena, 2 * DEPTH + 1 - i, i);
		add_edge(&flow, &arena, 0, DEPTH + 1);
	}
	struct nest nest;
	assert_succeeds(nest_find(&nest, &arena, &flow, 0));
	assert_int_equal(nest.cycles.count, DEPTH);
	assert_int_equal(nest.cycles.items->depth, DEPTH);
}

static double slowest_from(const link_vec *links, uint32_t start, uint32_t at, unsigned visited,
			   double time, double laps)
{
	double slowest = 0;
	VEC_EACH(link, links) {
		if (link->from == at && link->to == start)
			slowest = fmax(slowest, (time + link->time) / (laps + link->laps));
		else if (link->from == at && link->to > start && !(visited >> link->to & 1))
			slowest = fmax(slowest, slowest_from(links, start, link->to,
							     visited | 1U << link->to,
							     time + link->time, laps + link->laps));
	}
	return slowest;
}

TEST(the_slowest_cycle_is_found)
{
	for (int round = 0; round < 5 * ROUNDS; round++) {
		AUTO(arena_free) struct arena arena = { 0 };
		link_vec links = { 0 }, cycle;
		uint32_t count = 1 + below(MOST_NODES);
		for (uint32_t left = below(3 * count); left; left--) {
			struct link link = { below(count), below(count),
					     below(round % 2 ? 3 : 30) };
			link.laps = link.from >= link.to;
			assert_true(VEC_PUSH(&arena, &links, link));
		}
		assert_succeeds(slowest_cycle(&arena, &links, count, &cycle));
		double time = 0, laps = 0, expected = 0;
		for (size_t i = 0; i < cycle.count; i++) {
			assert_int_equal(cycle.items[i].from,
					 cycle.items[(i + 1) % cycle.count].to);
			time += cycle.items[i].time;
			laps += cycle.items[i].laps;
		}
		for (uint32_t i = 0; i < count; i++)
			expected = fmax(expected, slowest_from(&links, i, i, 0, 0, 0));
		assert_near(cycle.count ? time / laps : 0, expected, 1e-9);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loops_are_natural_and_cover_every_cycle),
		cmocka_unit_test(deep_nests_with_side_entries_are_no_trouble),
		cmocka_unit_test(the_slowest_cycle_is_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
