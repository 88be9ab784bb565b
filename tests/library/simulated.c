/* Sets of counters on the simulated Intel and AMD machines, whose truth tests/sim/sim.c gives. */
#include "../unit/unit.h"
#include "host/direct.h"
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

TEST(row_56_top_down_events_are_never_read_from_their_register)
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

TEST(on_a_hybrid_cpu_the_kinds_of_core_add_up_and_no_register_is_read)
{
	uint64_t value;
	struct tally_counters *counters = open_on("alderlake", "", "instructions", 0);
	assert_int_equal(pages_asked_for, 0);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(row_56_top_down_events_are_never_read_from_their_register),
		cmocka_unit_test(on_a_hybrid_cpu_the_kinds_of_core_add_up_and_no_register_is_read),
		cmocka_unit_test(passes_are_exact_beside_the_watchdog_and_rotation_is_an_estimate),
		cmocka_unit_test(capacity_is_the_least_on_any_cpu),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
