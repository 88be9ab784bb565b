#include "count/metrics/derived.h"

#include "fixture.h"
#include "unit.h"

enum {
	EVENTS_MAX = 4,
};

/* The events count 30, 120, 60 and 15 unless a test says otherwise, in 300 ns, 60 on a CPU. */
static struct reading readings[EVENTS_MAX];
static int pass_of[EVENTS_MAX];
static derivation_vec found;

static void derive(const char *text)
{
	static const int counts[EVENTS_MAX] = { 30, 120, 60, 15 };
	for (size_t i = 0; i < EVENTS_MAX; i++) {
		readings[i] = reading_exact(counts[i]);
		pass_of[i] = 0;
	}
	struct event_list *list = fixture_parse(text);
	found = (derivation_vec){ 0 };
	assert_succeeds(derivations_find(&list->arena, list, &found));
}

static const struct derivation *named(const char *name)
{
	VEC_EACH(derivation, &found)
		if (text_equal(derivation->name, name))
			return derivation;
	return NULL;
}

static struct reading metric(const char *name)
{
	REQUIRE(named(name), "no metric %s", name);
	return derivation_value(named(name),
				&(struct derivation_inputs){ readings, pass_of, reading_exact(300),
							     reading_exact(60) });
}

static void assert_metric(const char *text, const char *name, double value)
{
	derive(text);
	assert_int_equal(metric(name).status, TALLY_EXACT);
	assert_near(metric(name).value, value, 1e-9);
}

static void assert_no_metric(const char *text, const char *name)
{
	derive(text);
	REQUIRE(!named(name), "%s gave %s", text, name);
}

TEST(generic_ratios)
{
	static const char *const cases[][2] = {
		{ "branch-misses,branch-instructions", "branch-miss-rate" },
		{ "cache-misses,cache-references", "cache-miss-rate" },
		{ "stalled-cycles-frontend,cycles", "frontend-stall-rate" },
		{ "idle-cycles-backend,cpu/cpu-cycles/", "backend-stall-rate" },
		{ "l1d-load-miss,L1-dcache-loads", "L1-dcache-load-misses-rate" },
		{ "LLC-store-misses,LLC-stores", "LLC-store-misses-rate" },
		{ "dTLB-prefetch-misses,dTLB-prefetches", "dTLB-prefetch-misses-rate" },
		{ "branch-load-misses,branch-loads", "branch-load-misses-rate" },
	};
	fixture_use(SERVER);
	assert_metric("instructions,cycles", "ipc", 0.25);
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_metric(cases[i][0], cases[i][1], 25);
}

TEST(arm_ratios)
{
	static const char *const cases[][2] = {
		{ "r03,r04", "l1d_cache_refill-rate" },
		{ "r01,r14", "l1i_cache_refill-rate" },
		{ "r17,r16", "l2d_cache_refill-rate" },
		{ "r28,r27", "l2i_cache_refill-rate" },
		{ "r2a,r2b", "l3d_cache_refill-rate" },
		{ "r05,r25", "l1d_tlb_refill-rate" },
		{ "r02,r26", "l1i_tlb_refill-rate" },
		{ "r2d,r2f", "l2d_tlb_refill-rate" },
		{ "r2e,r30", "l2i_tlb_refill-rate" },
		{ "r42,r40", "l1d_cache_refill_rd-rate" },
		{ "r53,r51", "l2d_cache_refill_wr-rate" },
		{ "r33,r32", "ll_cache_miss-rate" },
		{ "LL_CACHE_MISS_RD,ll_cache_rd", "ll_cache_miss_rd-rate" },
		{ "br_mis_pred,br_pred", "br_mis_pred-rate" },
		{ "br_mis_pred_retired,br_retired", "br_mis_pred_retired-rate" },
		{ "stall_frontend,cpu_cycles", "frontend-stall-rate" },
		{ "stall_backend,cycles", "backend-stall-rate" },
	};
	fixture_use(ARM);
	assert_metric("inst_retired,r11", "ipc", 0.25);
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_metric(cases[i][0], cases[i][1], 25);
}

TEST(rates_and_clocks)
{
	fixture_use(SERVER);
	assert_metric("task-clock", "cpus-used", 0.1);
	assert_metric("cycles", "ghz", 0.5);
	assert_metric("faults", "faults/s", 5e8);
	assert_no_metric("cycles:u", "ghz");
	derive("wall-time,peak-memory,cas_count_read,occupancy");
	assert_int_equal(found.count, 0);
}

TEST(operands_have_one_scope_and_prefer_one_group)
{
	fixture_use(SERVER);
	assert_no_metric("instructions:u,cycles", "ipc:u");
	assert_no_metric("instructions,cycles:u", "ipc");
	assert_metric("instructions:u,cycles:k,cycles:u", "ipc:u", 0.5);
	assert_metric("cycles,{cycles,instructions}", "ipc", 0.5);
}

TEST(operands_count_on_the_same_cores)
{
	fixture_use(INTEL_HYBRID);
	assert_metric("instructions,cycles", "ipc", 0.25);
	assert_no_metric("cpu_atom/instructions/,cycles", "ipc");
	assert_no_metric("cpu_atom/instructions/,cpu_core/cycles/", "ipc");
	assert_no_metric("cpu_atom/cycles/", "ghz");
	assert_metric("cpu_core/instructions/,cpu_atom/cycles/,cpu_core/cycles/", "ipc", 0.5);
}

TEST(user_and_kernel_get_a_total_unless_it_was_counted)
{
	fixture_use(SERVER);
	assert_metric("cycles:u,cpu-cycles:k", "cycles", 150);
	assert_metric("r1a8:k,r1a8:u", "r1a8", 150);
	assert_metric("cpu/event=1/u,cpu/event=1/k", "cpu/event=1/", 150);
	assert_metric("cycles:uH,cycles:kH", "cycles:H", 150);
	assert_metric("r1a8:u:H,r1a8:k:H", "r1a8:H", 150);
	assert_no_metric("cycles:u,cycles:k,cycles", "cycles");
	assert_no_metric("r1:u,r2:k", "r1");
	assert_no_metric("cycles:u,cycles:kH", "cycles");
}

TEST(operands_from_different_passes_give_an_estimate)
{
	fixture_use(SERVER);
	derive("instructions,cycles");
	pass_of[1] = 1;
	assert_int_equal(metric("ipc").status, TALLY_ESTIMATED);
}

TEST(a_metric_is_no_better_than_its_operands)
{
	fixture_use(SERVER);
	derive("instructions,cycles");
	readings[1].status = TALLY_PARTIAL;
	assert_int_equal(metric("ipc").status, TALLY_PARTIAL);
	readings[1] = reading_exact(0);
	assert_int_equal(metric("ipc").status, TALLY_NOT_COUNTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_ratios),
		cmocka_unit_test(arm_ratios),
		cmocka_unit_test(rates_and_clocks),
		cmocka_unit_test(operands_have_one_scope_and_prefer_one_group),
		cmocka_unit_test(operands_count_on_the_same_cores),
		cmocka_unit_test(user_and_kernel_get_a_total_unless_it_was_counted),
		cmocka_unit_test(operands_from_different_passes_give_an_estimate),
		cmocka_unit_test(a_metric_is_no_better_than_its_operands),
	};
	return cmocka_run_group_tests(tests, NULL, fixture_teardown);
}
