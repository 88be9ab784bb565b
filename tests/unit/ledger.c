/* Estimates from made-up reads of one resident event and two that take turns. */
#include "count/engine/ledger.h"

#include "unit.h"

enum {
	RESIDENT,
	EVENTS = 3,
	SLICES = 40,
	SLICE_TIME = 1000000,
};

static void count_for(struct tally *tally, uint64_t time)
{
	*tally =
		(struct tally){ tally->count + time, tally->enabled + time, tally->running + time };
}

/* Each event happens once a nanosecond. So many @turns read the resident @delay too late. */
static struct reading estimate_with(int turns, uint64_t delay)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct pmu pmu = { .core = true };
	struct event events[EVENTS] = { 0 };
	struct member members[EVENTS];
	struct group groups[EVENTS];
	int pass_of[EVENTS] = { PASS_EVERY, 0, 1 };
	for (size_t i = 0; i < EVENTS; i++) {
		events[i].scale = 1;
		members[i] = (struct member){ &events[i], .index = i, .group = i };
		groups[i] = (struct group){ i, 1, SOURCE_CORE, &pmu, pass_of[i], i, 1 };
	}
	struct event_list list = { .events = { events, EVENTS } };
	struct plan plan = { .events = &list,
			     .members = { members, EVENTS },
			     .groups = { groups, EVENTS },
			     .pass_of = pass_of,
			     .passes = 2 };
	struct tally now[EVENTS + 1] = { 0 }, entered[EVENTS + 1] = { 0 };
	struct bank bank = { &plan, { .pid = 1, .cpu = -1 }, .now = now };
	struct interference *interference;
	struct ledger *ledger;
	assert_null(interference_measure(&arena, &plan, NULL, &interference));
	assert_null(ledger_new(&arena, &plan, interference, &ledger));

	for (int slice = 0; slice < SLICES; slice++) {
		count_for(&now[1 + slice % 2], SLICE_TIME);
		uint64_t late = slice < 2 * turns ? delay : 0;
		count_for(&now[RESIDENT], slice % 2 ? SLICE_TIME - late : SLICE_TIME + late);
		ledger_enter(ledger, &bank, slice % 2, entered);
		assert_null(ledger_close_slice(ledger, slice % 2));
		memcpy(entered, now, sizeof(now));
	}
	struct ledger_entry *entries;
	struct reading reading = reading_exact(0);
	assert_null(ledger_estimate(ledger, &arena, &entries));
	ledger_correct(ledger, 1, &entries[1], &(struct account){ .present = true },
		       SLICES * SLICE_TIME, &reading);
	assert_int_equal(reading.status, TALLY_ESTIMATED);
	assert_near((double)reading.value, SLICES * SLICE_TIME, 1);
	return reading;
}

TEST(a_short_delay_in_a_turn_costs_the_interval_nothing)
{
	assert_near(estimate_with(10, 10000).high, estimate_with(0, 0).high, 1);
	assert_true(estimate_with(0, 0).high < 1.002 * SLICES * SLICE_TIME);
}

TEST(a_long_one_widens_it_by_the_time_that_the_anchors_are_off)
{
	assert_near(estimate_with(1, 900000).high - estimate_with(0, 0).high, 2 * 900000, 2);
}

TEST(many_long_ones_leave_no_interval)
{
	assert_true(estimate_with(1, 900000).has_interval);
	assert_false(estimate_with(10, 900000).has_interval);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_short_delay_in_a_turn_costs_the_interval_nothing),
		cmocka_unit_test(a_long_one_widens_it_by_the_time_that_the_anchors_are_off),
		cmocka_unit_test(many_long_ones_leave_no_interval),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
