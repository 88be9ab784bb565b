/* Call trees against a walk of every stack, on random stacks that recurse much. */
#include "base/stats/random.h"
#include "report/flame.h"
#include "sample/hotspots/accesses.h"
#include "sample/hotspots/flames.h"
#include "sample/hotspots/ranking.h"
#include "unit.h"

enum {
	THREADS = 3,
	FUNCTIONS = 7,
	PLACES = 20,
};

static void make_sums(struct sample_sums *sums, uint64_t seed, uint32_t functions, uint32_t stacks)
{
	struct arena *arena = &sums->arena;
	struct module *module;
	assert_succeeds(module_open(&(struct wanted){ .path = "/no/such/binary" }, &module));
	bool made = VEC_PUSH(arena, &sums->modules, module);
	for (int i = 0; i < THREADS; i++)
		made &= VEC_PUSH(arena, &sums->threads, (struct thread){ 1, 1 + i, "thread" });
	for (uint32_t i = 0; i < functions; i++)
		made &= VEC_PUSH(arena, &sums->functions, (struct function){ module });
	for (uint32_t i = 0; i < functions + PLACES; i++)
		made &= VEC_PUSH(arena, &sums->places, (struct place){ i, i % functions });
	for (uint32_t i = 0; i < stacks; i++) {
		struct stack stack = { random_below(&seed, functions + PLACES),
				       i % 50 ? random_below(&seed, i) : NO_INDEX };
		struct bucket bucket = { random_below(&seed, 2),
					 random_below(&seed, THREADS),
					 random_below(&seed, stacks),
					 -1,
					 1,
					 1 + random_below(&seed, 1000) };
		made &= VEC_PUSH(arena, &sums->stacks, stack) &&
			VEC_PUSH(arena, &sums->buckets, bucket);
	}
	assert_true(made);
}

static void free_made(struct sample_sums *sums)
{
	VEC_EACH(module, &sums->modules)
		module_free(*module);
	arena_free(&sums->arena);
}

static uint32_t function_at(const struct sample_sums *sums, uint32_t stack)
{
	return stack == NO_INDEX ? NO_INDEX
				 : sums->places.items[sums->stacks.items[stack].place].function;
}

struct expected {
	uint64_t self, total;
	uint64_t called_by[FUNCTIONS], calls[FUNCTIONS];
};

/* Of event 0, in the thread with @tid or, with -1, in all. */
static struct expected walk(const struct sample_sums *sums, int64_t tid, uint32_t function)
{
	struct expected expected = { 0 };
	VEC_EACH(bucket, &sums->buckets) {
		uint32_t inner = NO_INDEX, callee = NO_INDEX, caller = NO_INDEX;
		bool seen = false;
		if (bucket->event || (tid >= 0 && tid != sums->threads.items[bucket->thread].tid))
			continue;
		for (uint32_t at = bucket->stack; at != NO_INDEX;) {
			uint32_t here = function_at(sums, at);
			at = sums->stacks.items[at].caller;
			if (here == function) {
				caller = seen ? caller : function_at(sums, at);
				callee = inner;
				seen = true;
			}
			inner = here;
		}
		expected.self += function_at(sums, bucket->stack) == function ? bucket->period : 0;
		expected.total += seen ? bucket->period : 0;
		if (caller != NO_INDEX)
			expected.called_by[caller] += bucket->period;
		if (callee != NO_INDEX)
			expected.calls[callee] += bucket->period;
	}
	return expected;
}

static uint32_t function_of(const struct labels *labels, uint32_t label)
{
	return (uint32_t)(label_at(labels, label)->function - labels->sums->functions.items);
}

TEST(self_and_total_are_those_of_a_walk)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		AUTO(free_made) struct sample_sums sums = { 0 };
		AUTO(labels_free)
		struct labels labels = { &sums, BY_FUNCTION | (seed % 2 ? BY_THREAD : 0) };
		AUTO(calltree_free) struct calltree tree = { 0 };
		hotspot_vec rows = { 0 };
		make_sums(&sums, seed, FUNCTIONS, 400);
		assert_succeeds(calltree_build(&tree, &labels, 0));
		assert_succeeds(hotspots_rank(&tree, false, &sums.arena, &rows));
		assert_int_equal(rows.count, FUNCTIONS * (seed % 2 ? THREADS : 1));
		VEC_EACH(row, &rows) {
			struct expected expected = walk(&sums, label_at(&labels, row->runner)->tid,
							function_of(&labels, row->code));
			assert_int_equal(row->self, expected.self);
			assert_int_equal(row->total, expected.total);
			assert_true(row == rows.items || row[-1].self >= row->self);
		}
	}
}

static void check_root(const struct calltree *tree, uint64_t total, const uint64_t *children)
{
	uint64_t found[FUNCTIONS] = { 0 };
	const struct call *root = &tree->calls[tree->first_root];
	assert_int_equal(root->total, total);
	assert_int_equal(root->sibling, NO_INDEX);
	for (uint32_t i = root->child; i != NO_INDEX; i = tree->calls[i].sibling)
		found[function_of(tree->labels, tree->calls[i].label)] = tree->calls[i].total;
	assert_memory_equal(found, children, sizeof(found));
}

TEST(callers_and_callees_count_a_sample_once)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		AUTO(free_made) struct sample_sums sums = { 0 };
		AUTO(labels_free) struct labels labels = { &sums, BY_FUNCTION };
		AUTO(calltree_free) struct calltree tree = { 0 }, callers = { 0 }, callees = { 0 };
		bool chosen[1 + FUNCTIONS] = { 0 };
		uint32_t label = 1 + seed % FUNCTIONS;
		make_sums(&sums, seed, FUNCTIONS, 400);
		assert_succeeds(calltree_build(&tree, &labels, 0));
		chosen[label] = true;
		assert_succeeds(calltree_callers(&callers, &tree, chosen));
		assert_succeeds(calltree_callees(&callees, &tree, chosen));
		struct expected expected = walk(&sums, -1, function_of(&labels, label));
		check_root(&callers, expected.total, expected.called_by);
		check_root(&callees, expected.total, expected.calls);
	}
}

TEST(a_large_flame_graph_keeps_its_widest_frames)
{
	AUTO(free_made) struct sample_sums sums = { 0 };
	AUTO(labels_free) struct labels labels = { &sums, BY_FUNCTION };
	AUTO(calltree_free) struct calltree tree = { 0 };
	AUTO(report_free) struct report report = { 0 };
	make_sums(&sums, 1, 500, 100000);
	assert_succeeds(calltree_build(&tree, &labels, 0));
	assert_succeeds(flames_add(&report, &tree, "", ""));
	const struct flame *flame = report.flames.items[0];
	assert_in_range(flame->frames.count, 10000, 30000);
	assert_int_equal(1 + flame->frames.count + flame->left_out, tree.count);
	uint64_t narrowest = UINT64_MAX;
	size_t as_wide = 0;
	VEC_EACH(frame, &flame->frames)
		narrowest = frame->total < narrowest ? frame->total : narrowest;
	for (size_t i = 1; i < tree.count; i++)
		as_wide += tree.calls[i].total >= narrowest;
	assert_int_equal(as_wide, flame->frames.count);
}

TEST(intervals_hold_the_true_share_95_times_in_100)
{
	uint64_t seed = 1;
	for (int spread = 1; spread <= 100; spread *= 100) {
		int held = 0;
		for (int trial = 0; trial < 2000; trial++) {
			struct whole whole = { 0 };
			uint64_t part = 0;
			for (int i = 0; i < 300; i++) {
				struct bucket bucket = { .samples = 1,
							 .period = i % 4 ? 1 : spread };
				whole_add(&whole, &bucket);
				part += random_share(&seed) < 0.2 ? bucket.period : 0;
			}
			struct reading share = whole_share(&whole, part);
			assert_int_equal(share.status, TALLY_ESTIMATED);
			held += share.low <= 20 && share.high >= 20;
		}
		assert_in_range(held, 1860, 1940);
	}
}

TEST(a_share_says_when_it_is_worth_less)
{
	struct whole whole = { 0 };
	assert_int_equal(whole_share(&whole, 0).status, TALLY_NOT_COUNTED);
	whole = (struct whole){ 10, 10, 10, "it is cut off" };
	struct reading share = whole_share(&whole, 5);
	assert_true(share.status == TALLY_PARTIAL && !share.has_interval);
	assert_near(share.value, 50, 0);
}

TEST(memory_levels_are_named_from_either_encoding)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const uint64_t hit = PERF_MEM_S(LVL, HIT), unnumbered = PERF_MEM_S(LVLNUM, NA);
	const struct {
		uint64_t source;
		const char *name;
	} cases[] = {
		{ 0, "unknown" },
		{ PERF_MEM_S(LVL, NA) | unnumbered, "unknown" },
		{ hit | PERF_MEM_S(LVL, L2), "L2" },
		{ hit | PERF_MEM_S(LVL, LFB) | unnumbered, "L1 fill buffer" },
		{ hit | PERF_MEM_S(LVL, REM_RAM2), "remote RAM" },
		{ PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(REMOTE, REMOTE), "remote RAM" },
		{ PERF_MEM_S(LVLNUM, PMEM), "persistent memory" },
		{ PERF_MEM_S(LVL, MISS) | PERF_MEM_S(LVLNUM, L3), "L3 miss" },
		{ PERF_MEM_S(OP, STORE) | hit | PERF_MEM_S(LVL, L1), "store, L1" },
		{ hit | PERF_MEM_S(LVLNUM, L3) | PERF_MEM_S(SNOOP, HITM),
		  "L3, modified by another core" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(access_level_name(&arena, cases[i].source), cases[i].name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(self_and_total_are_those_of_a_walk),
		cmocka_unit_test(callers_and_callees_count_a_sample_once),
		cmocka_unit_test(a_large_flame_graph_keeps_its_widest_frames),
		cmocka_unit_test(intervals_hold_the_true_share_95_times_in_100),
		cmocka_unit_test(a_share_says_when_it_is_worth_less),
		cmocka_unit_test(memory_levels_are_named_from_either_encoding),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
