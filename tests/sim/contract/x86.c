/* The contract: the rules of Intel's and AMD's core PMUs. */
#include "contract.h"

enum {
	CYCLES = 0x3c,
	INSTRUCTIONS = 0xc0,
	FIXED_REF_CYCLES = 0x0300,
	SLOTS = 0x0400,
	FIRST_METRIC = 0x8000,
	LOW_COUNTERS_ONLY = 0x01d1,
	AMD_FLOPS = 0xff03,
	EDGE = 1 << 18,
	INVERT = 1 << 23,
	THRESHOLD = 1 << 24,
};

static bool has_alias(const char *name)
{
	return host_exists(NULL, PMU_FOLDER "/%s/events/%s", rig.pmu->name, name);
}

static bool is_atom(void)
{
	return text_equal(rig.pmu->name, "cpu_atom");
}

static int open_own(uint64_t config, int leader)
{
	return open_event(rig.pmu->type, config, SITE_SELF, leader, 0);
}

static int open_offcore(uint64_t response, struct site site, int leader, unsigned flags)
{
	uint64_t code = has_alias("topdown-heavy-ops") ? 0x012a : 0x01b7;
	return open_filtered(rig.pmu->type, code, response, site, leader, flags);
}

static void intel_has_fixed_counters_for_three_events(void)
{
	if (skip_unless(rig.maker == INTEL, "not Intel"))
		return;
	open_group(rig.general, rig.cpu, PINNED);
	int leader = open_own(INSTRUCTIONS, -1);
	CHECK(open_own(CYCLES, leader) >= 0 && open_own(FIXED_REF_CYCLES, leader) >= 0);
	CHECK(share(leader, 1) == 100);
	CHECK(open_own(FIXED_REF_CYCLES, leader) == -EINVAL);
	CHECK(open_own(INSTRUCTIONS, leader) >= 0 && share(leader, 1) == 0);
}

static void a_counter_mask_keeps_an_event_off_them(void)
{
	static const uint64_t qualifiers[] = { THRESHOLD, INVERT, EDGE };
	if (skip_unless(rig.maker == INTEL, "not Intel"))
		return;
	open_group(rig.general, rig.cpu, PINNED);
	for (size_t i = 0; i < COUNT_OF(qualifiers); i++) {
		CHECK(share(open_own(CYCLES | qualifiers[i], -1), 1) == 0);
		close_last(1);
	}
}

static void others_move_aside_for_an_event_with_few_counters(void)
{
	if (skip_unless(rig.maker == INTEL && !is_atom() && rig.general > 4,
			"all counters are alike"))
		return;
	int holder = open_group(rig.general - 4, rig.cpu, PINNED);
	int leader = open_own(LOW_COUNTERS_ONLY, -1);
	for (int i = 1; i < 4; i++)
		CHECK(open_own(LOW_COUNTERS_ONLY, leader) >= 0);
	CHECK(open_own(LOW_COUNTERS_ONLY, leader) == -EINVAL);
	CHECK(share(leader, 1) == 100 && share(holder, 1) == 100);
}

static void offcore_events_share_two_registers(void)
{
	if (skip_unless(rig.maker == INTEL, "not Intel"))
		return;
	int leader = open_offcore(1, SITE_SELF, -1, 0);
	CHECK(open_offcore(2, SITE_SELF, leader, 0) >= 0);
	CHECK(open_offcore(3, SITE_SELF, leader, 0) == -EINVAL);
	CHECK(open_offcore(2, SITE_SELF, leader, 0) >= 0 && share(leader, 1) == 100);
	CHECK(open_offcore(UINT64_C(1) << 62, SITE_SELF, -1, 0) == -EINVAL);
}

static void a_holder_of_those_registers_blocks_other_values(void)
{
	if (skip_unless(rig.maker == INTEL, "not Intel"))
		return;
	open_offcore(1, rig.cpu, -1, PINNED);
	open_offcore(2, rig.cpu, -1, PINNED);
	CHECK(share(open_offcore(2, SITE_SELF, -1, 0), 1) == 100);
	close_last(1);
	CHECK(share(open_offcore(3, SITE_SELF, -1, 0), 10) == 0);
}

static void slots_must_lead_its_metrics(void)
{
	if (skip_unless(has_alias("slots") && rig.maker == INTEL, "no slots"))
		return;
	CHECK(open_own(FIRST_METRIC, -1) == -EINVAL);
	int other = open_own(CYCLES, -1);
	CHECK(open_own(SLOTS, other) >= 0 && open_own(FIRST_METRIC, other) == -EINVAL);
	int slots = open_own(SLOTS, -1);
	CHECK(open_own(FIRST_METRIC | THRESHOLD, slots) == -EINVAL);
	CHECK(open_filtered(rig.pmu->type, FIRST_METRIC, 1, SITE_SELF, slots, 0) == -EINVAL);
	CHECK(open_own(FIRST_METRIC, slots) >= 0);
	CHECK(open_own(FIRST_METRIC, slots) == -EINVAL && open_own(SLOTS, slots) == -EINVAL);
}

static void metrics_take_no_general_counter_and_add_up_to_slots(void)
{
	if (skip_unless(has_alias("slots") && rig.maker == INTEL, "no slots"))
		return;
	open_group(rig.general, rig.cpu, PINNED);
	int slots = open_event(rig.pmu->type, SLOTS, SITE_SELF, -1, STOPPED);
	for (int i = 0; i < (has_alias("topdown-heavy-ops") ? 8 : 4); i++)
		CHECK(open_own(FIRST_METRIC + (i << 8), slots) >= 0);
	host_perf_switch(slots, true);
	CHECK(share(slots, 10) == 100);
	struct sight sight = look(slots);
	uint64_t sum = sight.counts[1] + sight.counts[2] + sight.counts[3] + sight.counts[4];
	CHECK(sum > sight.counts[0] * 98 / 100 && sum < sight.counts[0] * 102 / 100);
}

static void only_one_group_has_slots_at_a_time(void)
{
	if (skip_unless(has_alias("slots") && rig.maker == INTEL, "no slots"))
		return;
	open_event(rig.pmu->type, SLOTS, rig.cpu, -1, PINNED);
	CHECK(share(open_own(SLOTS, -1), 10) == 0);
}

static void amds_flops_take_two_counters(void)
{
	if (skip_unless(rig.maker == AMD, "not AMD"))
		return;
	int leader = open_own(AMD_FLOPS, -1);
	CHECK(open_own(AMD_FLOPS, leader) >= 0);
	open_group(1, rig.cpu, PINNED);
	CHECK(open_own(GENERAL_ONLY, leader) >= 0 && share(leader, 10) == 100);
	close_last(1);
	CHECK(open_own(AMD_FLOPS, leader) >= 0 && share(leader, 10) == 0);
	CHECK(open_own(GENERAL_ONLY, leader) == -EINVAL);
}

static void a_generic_event_is_the_p_cores_unless_it_names_a_pmu(void)
{
	if (skip_unless(rig.maker == INTEL && rig.other, "not Intel's hybrid"))
		return;
	uint64_t here = (uint64_t)rig.pmu->type << PERF_PMU_TYPE_SHIFT;
	int unnamed = open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, SITE_SELF, -1, 0);
	int named =
		open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS | here, SITE_SELF, -1, 0);
	contract_work(1);
	CHECK(look(named).counts[0] > 0 && (look(unnamed).counts[0] == 0) == is_atom());
}

const struct check x86_checks[] = {
	NAMED(intel_has_fixed_counters_for_three_events),
	NAMED(a_counter_mask_keeps_an_event_off_them),
	NAMED(others_move_aside_for_an_event_with_few_counters),
	NAMED(offcore_events_share_two_registers),
	NAMED(a_holder_of_those_registers_blocks_other_values),
	NAMED(slots_must_lead_its_metrics),
	NAMED(metrics_take_no_general_counter_and_add_up_to_slots),
	NAMED(only_one_group_has_slots_at_a_time),
	NAMED(amds_flops_take_two_counters),
	NAMED(a_generic_event_is_the_p_cores_unless_it_names_a_pmu),
	{ 0 },
};
