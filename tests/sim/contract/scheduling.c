/* The contract: how any core PMU's groups open, run and take turns. */
#include "contract.h"

static void a_group_opens_only_if_an_empty_pmu_would_hold_it(void)
{
	int leader = open_group(rig.general, SITE_SELF, AT_EXEC);
	CHECK(open_general(SITE_SELF, leader, 0) == -EINVAL);
	CHECK(open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, SITE_SELF, leader, 0) >= 0);
}

static void only_arm_leaves_a_stopped_leader_out_of_that(void)
{
	int leader = open_group(rig.general, SITE_SELF, STOPPED);
	CHECK((open_general(SITE_SELF, leader, 0) >= 0) == (rig.maker == ARM));
}

static void stopped_members_are_left_out_of_it(void)
{
	int leader = open_general(SITE_SELF, -1, 0);
	for (int i = 0; i < rig.general + 2; i++)
		CHECK(open_general(SITE_SELF, leader, STOPPED) >= 0);
}

static void a_group_that_opens_may_never_run(void)
{
	open_group(1, rig.cpu, PINNED);
	int leader = open_group(rig.general, SITE_SELF, 0);
	contract_work(10);
	struct sight sight = look(leader);
	CHECK(sight.members == (uint64_t)rig.general);
	CHECK(sight.enabled >= 9 * MILLISECOND && sight.running == 0);
}

static void cycles_have_a_counter_of_their_own(void)
{
	if (skip_unless(rig.maker != AMD, "AMD has no fixed counter"))
		return;
	uint64_t cycles = rig.maker == ARM ? 0x11 : 0x3c;
	open_group(rig.general, rig.cpu, PINNED);
	CHECK(share(open_event(rig.pmu->type, cycles, SITE_SELF, -1, 0), 1) == 100);
	CHECK(share(open_event(rig.pmu->type, cycles, SITE_SELF, -1, 0), 30) < 100);
}

static void each_class_evicts_those_below_it(void)
{
	int task_flexible = open_group(rig.general, SITE_SELF, 0);
	CHECK(share(task_flexible, 10) == 100);
	int cpu_flexible = open_group(rig.general, rig.cpu, 0);
	CHECK(share(task_flexible, 10) == 0 && share(cpu_flexible, 10) == 100);
	int task_pinned = open_group(rig.general, SITE_SELF, PINNED);
	CHECK(share(cpu_flexible, 10) == 0 && share(task_pinned, 10) == 100);
	int cpu_pinned = open_group(rig.general, rig.cpu, PINNED);
	CHECK(look(task_pinned).size == 0 && share(cpu_pinned, 10) == 100);
}

static void flexible_groups_take_turns(void)
{
	int first = open_group(rig.general, SITE_SELF, 0);
	int second = open_group(rig.general, SITE_SELF, 0);
	contract_work(100);
	struct sight a = look(first), b = look(second);
	CHECK(a.running > a.enabled * 4 / 10 && b.running > b.enabled * 4 / 10);
	CHECK(a.running + b.running < a.enabled + MILLISECOND);
}

static void a_group_that_fails_blocks_those_behind_it(void)
{
	open_group(1, rig.cpu, PINNED);
	open_group(rig.general, SITE_SELF, 0);
	uint64_t small = share(open_group(1, SITE_SELF, 0), 100);
	CHECK(small > 30 && small < 70);
}

static void an_exclusive_group_blocks_later_ones(void)
{
	int first = open_group(1, SITE_SELF, PINNED | EXCLUSIVE);
	CHECK(share(open_group(1, SITE_SELF, 0), 10) == 0 && share(first, 1) == 100);
}

static void a_pinned_error_stops_both_clocks_until_a_restart(void)
{
	int leader = open_group(rig.general, SITE_SELF, PINNED);
	contract_work(5);
	open_group(1, rig.cpu, PINNED);
	close_last(1);
	contract_work(20);
	CHECK(look(leader).size == 0);
	host_perf_switch(leader, true);
	contract_work(5);
	struct sight sight = look(leader);
	CHECK(sight.running == sight.enabled);
	CHECK(sight.enabled > 9 * MILLISECOND && sight.enabled < 15 * MILLISECOND);
}

static void a_displaced_holder_waits_for_the_next_rotation(void)
{
	int holder = open_group(rig.general, rig.cpu, 0), at_once = 0;
	/* A rotation may fall into one of the tries. */
	for (int try = 0; try < 5; try++) {
		open_group(1, SITE_SELF, PINNED);
		close_last(1);
		uint64_t before = look(holder).running;
		at_once += look(holder).running > before;
		contract_work(11);
		CHECK(share(holder, 1) == 100);
	}
	CHECK(at_once <= 1);
}

static void only_a_cpus_clock_runs_during_sleep(void)
{
	int task = open_group(1, SITE_SELF, 0), cpu = open_group(1, rig.cpu, 0);
	host_sleep(host_now() + 50 * MILLISECOND);
	CHECK(look(task).enabled < 5 * MILLISECOND && look(cpu).running >= 50 * MILLISECOND);
}

static void wrong_calls_are_refused(void)
{
	uint64_t word;
	int leader = open_general(SITE_SELF, -1, 0);
	CHECK(open_general(SITE_SELF, leader, PINNED) == -EINVAL);
	CHECK(open_general(SITE_SELF, leader, INHERITED) == -EINVAL);
	CHECK(open_general(rig.cpu, leader, 0) == -EINVAL);
	CHECK(open_general(SITE_SELF, open_general(SITE_SELF, leader, 0), 0) == -EINVAL);
	CHECK(open_general(SITE_SELF, 999, 0) == -EBADF);
	CHECK(open_general((struct site){ .pid = -1, .cpu = -1 }, -1, 0) == -EINVAL);
	CHECK(open_general((struct site){ .pid = 4999999, .cpu = -1 }, -1, 0) == -ESRCH);
	CHECK(open_event(999, 0, SITE_SELF, -1, 0) == -ENOENT);
	CHECK(host_perf_read(leader, &word, sizeof(word)) == -1 && errno == ENOSPC);
}

static void closing_a_leader_splits_its_group(void)
{
	int leader = open_group(3, SITE_SELF, 0), member = rig.fds[1];
	CHECK(look(member).members == 3);
	host_perf_close(leader);
	rig.fds[0] = -1;
	CHECK(look(member).members == 1);
}

static struct site create(struct child *child)
{
	struct launch launch = { .argv = contract_command, .input = -1 };
	must(child_find_program(&rig.supervisor.arena, launch.argv[0], &launch.path));
	must(child_create(child, &rig.supervisor, launch));
	return (struct site){ .pid = child->pid, .cpu = -1 };
}

static void await(struct child *child)
{
	while (!child_collect(child))
		host_wait(&rig.supervisor, NEVER, NULL, 0);
	CHECK(child->wait_status == 0);
}

static void counting_starts_at_the_exec_and_is_inherited(void)
{
	AUTO(child_free) struct child child = { 0 };
	struct site site = create(&child);
	uint64_t instructions = rig.maker == ARM ? 0x08 : 0xc0;
	int all = open_event(rig.pmu->type, instructions, site, -1, AT_EXEC | INHERITED);
	int first = open_event(rig.pmu->type, instructions, site, -1, AT_EXEC);
	host_sleep(host_now() + MILLISECOND);
	CHECK(look(all).enabled == 0);
	child_release(&child);
	await(&child);
	struct sight sight = look(all);
	CHECK(sight.counts[0] >= 100000000 && sight.counts[0] < 110000000);
	CHECK(sight.running == sight.enabled && look(first).counts[0] < 10000000);
}

static void a_pinned_copy_is_lost_silently(void)
{
	AUTO(child_free) struct child child = { 0 };
	struct site site = create(&child);
	/* Unless one event is not inherited, a parent and its child may trade theirs. */
	open_general(site, -1, STOPPED);
	int witness = open_dummy(site, AT_EXEC | INHERITED);
	int leader = open_group(rig.general, site, AT_EXEC | INHERITED | PINNED);
	child_release(&child);
	host_sleep(host_now() + 25 * MILLISECOND);
	open_group(1, rig.cpu, PINNED);
	host_sleep(host_now() + 5 * MILLISECOND);
	close_last(1);
	host_sleep(host_now() + 5 * MILLISECOND);
	CHECK(look(leader).size > 0);
	await(&child);
	struct sight sight = look(leader);
	CHECK(sight.size > 0 && sight.running == sight.enabled);
	CHECK(sight.enabled > 20 * MILLISECOND && sight.enabled < look(witness).enabled / 2);
}

static bool skip_before_linux_6_2(void)
{
	char release[64] = "";
	host_read(NULL, release, sizeof(release), "/proc/sys/kernel/osrelease");
	return skip_unless(strverscmp(release, "6.2") >= 0,
			   "the simulator follows later kernels here");
}

static void another_kind_of_core_passes_a_group_over(void)
{
	/* Until then, Intel's driver let a group have both kinds, and such a group never ran. */
	if (skip_unless(rig.other, "one kind of core") ||
	    (rig.maker == INTEL && skip_before_linux_6_2()))
		return;
	int cpu = cpus_next(&rig.other->cpus, 0), leader = open_group(2, SITE_SELF, PINNED);
	CHECK(open_event(rig.other->type, GENERAL_ONLY, SITE_SELF, leader, 0) == -EINVAL);
	CHECK(open_general((struct site){ .pid = -1, .cpu = cpu }, -1, 0) == -ENOENT);
	host_move_to(cpu);
	CHECK(share(leader, 10) == 0);
	host_move_to(rig.cpu.cpu);
	CHECK(share(leader, 10) == 100);
}

static void and_software_that_was_once_in_such_a_group(void)
{
	if (skip_unless(rig.other, "one kind of core") || skip_before_linux_6_2())
		return;
	int moved = open_dummy(SITE_SELF, PINNED), plain = open_dummy(SITE_SELF, PINNED);
	CHECK(open_general(SITE_SELF, moved, 0) >= 0);
	close_last(1);
	host_move_to(cpus_next(&rig.other->cpus, 0));
	CHECK(share(moved, 10) == 0 && share(plain, 10) == 100);
}

const struct check scheduling_checks[] = {
	NAMED(a_group_opens_only_if_an_empty_pmu_would_hold_it),
	NAMED(only_arm_leaves_a_stopped_leader_out_of_that),
	NAMED(stopped_members_are_left_out_of_it),
	NAMED(a_group_that_opens_may_never_run),
	NAMED(cycles_have_a_counter_of_their_own),
	NAMED(each_class_evicts_those_below_it),
	NAMED(flexible_groups_take_turns),
	NAMED(a_group_that_fails_blocks_those_behind_it),
	NAMED(an_exclusive_group_blocks_later_ones),
	NAMED(a_pinned_error_stops_both_clocks_until_a_restart),
	NAMED(a_displaced_holder_waits_for_the_next_rotation),
	NAMED(only_a_cpus_clock_runs_during_sleep),
	NAMED(wrong_calls_are_refused),
	NAMED(closing_a_leader_splits_its_group),
	NAMED(counting_starts_at_the_exec_and_is_inherited),
	NAMED(a_pinned_copy_is_lost_silently),
	NAMED(another_kind_of_core_passes_a_group_over),
	NAMED(and_software_that_was_once_in_such_a_group),
	{ 0 },
};
