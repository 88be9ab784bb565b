/* Sets of counters on the simulated Intel and AMD machines, whose truth tests/sim/sim.c gives. */
#include <stdio.h>

#include "../unit/unit.h"
#include "host/perf/direct.h"
#include "host/sched.h"
#include "sim.h"

static size_t pages_asked_for;

/* The simulator has no registers to read. */
direct_page *__wrap_direct_map(int fd);
direct_page *__wrap_direct_map(int fd)
{
	(void)fd;
	pages_asked_for++;
	return NULL;
}

static struct tally_counters *open_on(const char *machine, const char *scenario, const char *events,
				      uint64_t flags)
{
	struct tally_counters *counters;
	sim_start(machine, scenario);
	pages_asked_for = 0;
	assert_succeeds(tally_counters_open_with(
		events, &(struct tally_options){ sizeof(struct tally_options), flags }, &counters));
	return counters;
}

static void finish(struct tally_counters *counters)
{
	tally_counters_close(counters);
	assert_int_equal(sim_stop(), 0);
}

TEST(top_down_events_are_never_read_from_their_register)
{
	uint64_t values[2];
	struct tally_counters *counters = open_on("icelake", "", "instructions", 0);
	assert_int_equal(pages_asked_for, 1);
	finish(counters);

	counters = open_on("icelake", "", "instructions,topdown-retiring", 0);
	assert_int_equal(pages_asked_for, 0);
	sim_work("time=1ms");
	assert_int_equal(tally_counters_read(counters, values), TALLY_EXACT);
	assert_int_equal(values[0], 2000000);
	assert_near(values[1], 0.4 * 8000000, 40000);
	finish(counters);
}

TEST(on_a_hybrid_cpu_the_kinds_of_core_add_up)
{
	uint64_t value;
	struct tally_counters *counters = open_on("alderlake", "", "instructions", 0);
	sim_work("time=1ms");
	assert_true(host_move_to(5));
	sim_work("time=2ms");
	assert_int_equal(tally_counters_read(counters, &value), TALLY_EXACT);
	assert_int_equal(value, 6000000);
	finish(counters);

	counters = open_on("alderlake", "", "cpu_core/instructions/", 0);
	assert_true(host_move_to(0));
	sim_work("time=1ms");
	assert_true(host_move_to(5));
	sim_work("time=2ms");
	assert_int_equal(tally_counters_read(counters, &value), TALLY_EXACT);
	assert_int_equal(value, 2000000);
	finish(counters);
}

TEST(apples_cores_count_events_whose_order_the_plan_changes)
{
	uint64_t values[3];
	struct tally_counters *counters = open_on("apple", "", "cycles,branches,instructions", 0);
	sim_work("time=1ms");
	assert_true(host_move_to(3));
	sim_work("time=2ms,ipc=2");
	assert_int_equal(tally_counters_read(counters, values), TALLY_EXACT);
	assert_true(values[0] == 6000000 && values[1] == 2000000 && values[2] == 10000000);
	finish(counters);
}

TEST(a_trace_is_no_count)
{
	struct tally_value value;
	struct tally_counters *counters = open_on("skylake", "", "intel_pt//u", 0);
	assert_int_equal(tally_counters_explain(counters, &value, sizeof(value)),
			 TALLY_UNSUPPORTED);
	assert_true(value.value == TALLY_NO_VALUE && strstr(value.cause, "AUX") && value.remedy);
	finish(counters);
}

#define TWELVE "r1,r2,r4,r5,r6,r7,r8,r9,r11,r12,r13,r14"
static const uint64_t codes[] = { 1, 2, 4, 5, 6, 7, 8, 9, 0x11, 0x12, 0x13, 0x14 };

TEST(passes_are_exact_beside_the_watchdog_and_rotation_is_an_estimate)
{
	uint64_t values[COUNT_OF(codes)];
	struct tally_counters *counters = open_on("zen4", "watchdog", TWELVE, TALLY_PASSES);
	assert_int_equal(tally_counters_passes(counters), 3);
	while (tally_counters_next_pass(counters))
		sim_work("time=1ms");
	assert_int_equal(tally_counters_read(counters, values), TALLY_EXACT);
	for (size_t i = 0; i < COUNT_OF(codes); i++)
		assert_int_equal(values[i], codes[i] * 1000);
	finish(counters);

	counters = open_on("zen4", "watchdog", TWELVE, 0);
	sim_work("time=300ms");
	assert_int_equal(tally_counters_read(counters, values), TALLY_ESTIMATED);
	for (size_t i = 0; i < COUNT_OF(codes); i++)
		assert_near(values[i], codes[i] * 300000, codes[i] * 3000);
	finish(counters);
}

TEST(capacity_is_the_least_on_any_cpu)
{
	struct tally_pmus *pmus;
	sim_start("skylake", "hold pinned cpu=2; hold count=2 cpu=1");
	assert_succeeds(tally_pmus_measure(&pmus));
	const struct tally_pmu *pmu = pmus->first;
	REQUIRE(pmu && pmu->core && pmu->next && !pmu->next->core, "one core does not come first");
	assert_string_equal(pmu->cpus, "0-3");
	assert_true(pmu->general == 4 && pmu->fixed == 3);
	assert_true(pmu->free == 2 && pmu->free_if_pinned == 3);
	tally_pmus_free(pmus);
	assert_int_equal(sim_stop(), 0);
}

/* Gives whether the failing call was reached. */
static bool count_despite(const char *kind, unsigned nth, uint64_t flags)
{
	char scenario[80];
	snprintf(scenario, sizeof(scenario), "fail call=%s nth=%u errno=%s", kind, nth,
		 strcmp(kind, "read") == 0 ? "EIO" : "EMFILE");
	assert_int_equal(sim_restart(scenario), 0);
	struct tally_counters *counters = NULL;
	struct tally_error *error = tally_counters_open_with(
		flags ? TWELVE : "r1,r2",
		&(struct tally_options){ sizeof(struct tally_options), flags }, &counters);
	if (!error) {
		uint64_t values[COUNT_OF(codes)];
		while (flags && tally_counters_next_pass(counters))
			sim_work("time=1ms,cpu=0");
		if (!flags)
			sim_work("time=1ms,cpu=0");
		bool exact = tally_counters_read(counters, values) == TALLY_EXACT;
		for (size_t i = 0; exact && i < tally_counters_size(counters); i++)
			REQUIRE(values[i] == codes[i] * 1000, "%s: exact, but wrong", scenario);
	}
	tally_error_free(error);
	tally_counters_close(counters);
	return sim_has_failed();
}

TEST(whichever_call_fails_nothing_wrong_is_exact_and_nothing_is_left)
{
	static const char *const kinds[] = { "open", "read", "switch", "move", "file" };
	static const char *const machines[] = { "skylake", "alderlake" };
	unsigned failed = 0;
	for (size_t machine = 0; machine < COUNT_OF(machines); machine++) {
		sim_start(machines[machine], "");
		for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
			for (unsigned nth = 1; count_despite(kinds[kind], nth, 0); nth++)
				failed++;
			for (unsigned nth = 1; count_despite(kinds[kind], nth, TALLY_PASSES); nth++)
				failed++;
		}
		assert_int_equal(sim_stop(), 0);
	}
	assert_true(failed > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(top_down_events_are_never_read_from_their_register),
		cmocka_unit_test(on_a_hybrid_cpu_the_kinds_of_core_add_up),
		cmocka_unit_test(apples_cores_count_events_whose_order_the_plan_changes),
		cmocka_unit_test(a_trace_is_no_count),
		cmocka_unit_test(passes_are_exact_beside_the_watchdog_and_rotation_is_an_estimate),
		cmocka_unit_test(capacity_is_the_least_on_any_cpu),
		cmocka_unit_test(whichever_call_fails_nothing_wrong_is_exact_and_nothing_is_left),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
