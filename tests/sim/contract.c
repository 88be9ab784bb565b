/*
 * What the simulator must have in common with a real kernel. The same checks run on both, through
 * src/host, and print TAP. The PMU must be idle, and the user privileged.
 *
 *   contract GENERAL_COUNTERS
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>

#include "contract.h"
#include "host/child.h"
#include "host/files.h"
#include "host/perf.h"
#include "host/sched.h"
#include "machine/machine.h"

enum {
	OPEN_MAX = 64,
	GENERAL_ONLY = 0xc4, /* any general counter takes this code, on every vendor's CPUs */
};

enum {
	PINNED = 1 << 0,
	STOPPED = 1 << 1,
	AT_EXEC = 1 << 2,
	INHERITED = 1 << 3,
	EXCLUSIVE = 1 << 4,
};

static struct {
	const pmu_vec *cores;
	const struct pmu *pmu;
	struct supervisor supervisor;
	int general;
	uint64_t instructions;
	struct site cpu;
	int fds[OPEN_MAX], open;
	bool failed;
	const char *skipped;
} rig;

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			printf("# line %d: %s\n", __LINE__, #condition);                           \
			rig.failed = true;                                                         \
		}                                                                                  \
	} while (0)

static void must(struct tally_error *error)
{
	if (error)
		errx(1, "%s", error->cause);
}

/* Gives the descriptor, which is closed after the check, or minus the errno. */
static int open_event(uint32_t type, uint64_t config, struct site site, int leader, unsigned flags)
{
	struct perf_event_attr attr = {
		.type = type,
		.config = config,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.pinned = !!(flags & PINNED),
		.disabled = !!(flags & (STOPPED | AT_EXEC)),
		.enable_on_exec = !!(flags & AT_EXEC),
		.inherit = !!(flags & INHERITED),
		.exclusive = !!(flags & EXCLUSIVE),
	};
	int fd = host_perf_open(&attr, site, leader);
	if (fd < 0)
		return -errno;
	return rig.fds[rig.open++] = fd;
}

static int open_general(struct site site, int leader, unsigned flags)
{
	return open_event(rig.pmu->type, GENERAL_ONLY, site, leader, flags);
}

static int open_dummy(struct site site, unsigned flags)
{
	return open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, site, -1, flags);
}

/* Takes @size general counters, starting all at once. */
static int open_group(int size, struct site site, unsigned flags)
{
	int leader = open_general(site, -1, flags | STOPPED);
	CHECK(leader >= 0);
	for (int i = 1; i < size; i++)
		CHECK(open_general(site, leader, flags & INHERITED) >= 0);
	if (!(flags & (STOPPED | AT_EXEC)))
		host_perf_switch(leader, true);
	return leader;
}

static void close_last(int count)
{
	while (count--)
		host_perf_close(rig.fds[--rig.open]);
}

struct sight {
	ssize_t size;
	uint64_t members, enabled, running, count;
};

static struct sight look(int fd)
{
	uint64_t words[3 + OPEN_MAX] = { 0 };
	ssize_t size = host_perf_read(fd, words, sizeof(words));
	return (struct sight){ size, words[0], words[1], words[2], words[3] };
}

/* The percentage of the next @milliseconds of work for which @fd has its counters. */
static uint64_t share(int fd, unsigned milliseconds)
{
	struct sight before = look(fd);
	contract_work(milliseconds);
	struct sight after = look(fd);
	CHECK(after.enabled > before.enabled);
	return (after.running - before.running) * 100 / ((after.enabled - before.enabled) ?: 1);
}

static void a_group_opens_only_if_an_empty_pmu_would_hold_it(void)
{
	int leader = open_group(rig.general, SITE_SELF, AT_EXEC);
	CHECK(open_general(SITE_SELF, leader, 0) == -EINVAL);
	CHECK(open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, SITE_SELF, leader, 0) >= 0);
}

static void only_arm_leaves_a_stopped_leader_out_of_that(void)
{
	int leader = open_group(rig.general, SITE_SELF, STOPPED);
	CHECK((open_general(SITE_SELF, leader, 0) >= 0) == pmu_is_arm_core(rig.pmu));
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
	if (!pmu_is_arm_core(rig.pmu) &&
	    !host_exists(PMU_FOLDER "/%s/events/ref-cycles", rig.pmu->name)) {
		rig.skipped = "AMD has no fixed counter";
		return;
	}
	uint64_t cycles = pmu_is_arm_core(rig.pmu) ? 0x11 : 0x3c;
	open_group(rig.general, rig.cpu, PINNED);
	CHECK(share(open_event(rig.pmu->type, cycles, SITE_SELF, -1, 0), 1) == 100);
	CHECK(share(open_event(rig.pmu->type, cycles, SITE_SELF, -1, 0), 1) < 100);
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
	int all = open_event(rig.pmu->type, rig.instructions, site, -1, AT_EXEC | INHERITED);
	int first = open_event(rig.pmu->type, rig.instructions, site, -1, AT_EXEC);
	host_sleep(host_now() + MILLISECOND);
	CHECK(look(all).enabled == 0);
	child_release(&child);
	await(&child);
	struct sight sight = look(all);
	CHECK(sight.count >= 100000000 && sight.count < 110000000);
	CHECK(sight.running == sight.enabled && look(first).count < 10000000);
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

/* Gives a CPU of another kind, or -1 after skipping the check. */
static int other_kind(void)
{
	if (rig.cores->count > 1)
		return cpus_next(&rig.cores->items[1]->cpus, 0);
	rig.skipped = "one kind of core";
	return -1;
}

static void another_kind_of_core_passes_a_group_over(void)
{
	int cpu = other_kind();
	if (cpu < 0)
		return;
	int leader = open_group(2, SITE_SELF, PINNED);
	CHECK(open_event(rig.cores->items[1]->type, GENERAL_ONLY, SITE_SELF, leader, 0) == -EINVAL);
	CHECK(open_general((struct site){ .pid = -1, .cpu = cpu }, -1, 0) == -ENOENT);
	host_move_to(cpu);
	CHECK(share(leader, 10) == 0);
	host_move_to(rig.cpu.cpu);
	CHECK(share(leader, 10) == 100);
}

static void and_software_that_was_once_in_such_a_group(void)
{
	char release[64] = "";
	int cpu = other_kind();
	host_read(release, sizeof(release), "/proc/sys/kernel/osrelease");
	if (strverscmp(release, "6.2") < 0)
		rig.skipped = "the simulator follows later kernels here";
	if (rig.skipped)
		return;
	int moved = open_dummy(SITE_SELF, PINNED), plain = open_dummy(SITE_SELF, PINNED);
	CHECK(open_general(SITE_SELF, moved, 0) >= 0);
	close_last(1);
	host_move_to(cpu);
	CHECK(share(moved, 10) == 0 && share(plain, 10) == 100);
}

static void going_offline_stops_and_splits_a_cpus_groups(void)
{
	int cpu = other_kind();
	if (cpu < 0)
		return;
	struct site site = { .pid = -1, .cpu = cpu };
	uint32_t type = rig.cores->items[1]->type;
	int leader = open_event(type, GENERAL_ONLY, site, -1, 0);
	CHECK(open_event(type, GENERAL_ONLY, site, leader, 0) >= 0);
	contract_take_offline(cpu);
	struct sight before = look(leader);
	contract_work(10);
	CHECK(before.members == 1 && before.enabled && look(leader).enabled == before.enabled);
	CHECK(open_dummy(site, 0) == -ENODEV);
	CHECK(!host_move_to(cpu));
}

#define NAMED(check)                                                                               \
	{                                                                                          \
#check, check                                                                      \
	}

static const struct {
	const char *name;
	void (*run)(void);
} checks[] = {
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
	NAMED(going_offline_stops_and_splits_a_cpus_groups), /* last: the CPU stays offline */
};

int main(int argc, char **argv)
{
	uint64_t general;
	if (argc != 2 || !text_to_u64(argv[1], 10, &general) || general > OPEN_MAX / 4)
		errx(2, "usage: contract GENERAL_COUNTERS");
	AUTO(machine_free) struct machine machine = { 0 };
	must(machine_cores(&machine, &rig.cores));
	must(supervisor_start(&rig.supervisor));
	rig.general = (int)general;
	rig.pmu = rig.cores->items[0];
	rig.instructions = pmu_is_arm_core(rig.pmu) ? 0x08 : 0xc0;
	rig.cpu = (struct site){ .pid = -1, .cpu = cpus_next(&rig.pmu->cpus, 0) };

	int status = 0;
	printf("1..%zu\n", COUNT_OF(checks));
	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		rig.failed = false;
		rig.skipped = NULL;
		CHECK(host_move_to(rig.cpu.cpu));
		checks[i].run();
		close_last(rig.open);
		printf("%s %zu - %s%s%s\n", rig.failed ? "not ok" : "ok", i + 1, checks[i].name,
		       rig.skipped ? " # SKIP " : "", rig.skipped ?: "");
		status |= rig.failed;
	}
	supervisor_free(&rig.supervisor);
	return status;
}
