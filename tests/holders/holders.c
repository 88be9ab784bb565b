/* Holders that no test machine has: from fixture trees, and from made-up sightings. */
#include "tree.h"

#include <errno.h>

#include "count/holders/rivals.h"
#include "count/holders/sources.h"

#define EVENT_FILE "anon_inode:[perf_event]"

/* Above any real pid, so that none is the test's own. */
enum {
	AGENT = 5000001,
	OTHER,
};

static void add_process(int pid, const char *comm, int parent, const char *cgroup)
{
	tree_file(arena_printf(&tree_arena, "%d (%s) S %d 1 1 0 -1 0\n", pid, comm, parent),
		  "/proc/%d/stat", pid);
	tree_file("Uid:\t1\t0\t0\t0\n", "/proc/%d/status", pid);
	tree_file(arena_printf(&tree_arena, "0::%s\n", cgroup), "/proc/%d/cgroup", pid);
	tree_file("1000-2000 r-xp 00000000 08:01 7   /bin/agent\n", "/proc/%d/maps", pid);
	tree_link("/dev/null", "/proc/%d/fd/0", pid);
}

/* With the fdinfo of a kernel that describes events. */
static void add_event(int pid, int fd, int type, int pmu_type, const char *config)
{
	tree_link(EVENT_FILE, "/proc/%d/fd/%d", pid, fd);
	tree_file(arena_printf(&tree_arena,
			       "pos:\t0\nperf_event_attr.type:\t%d\npmu_type:\t%d\n"
			       "perf_event_attr.config:\t%s\nperf_event_attr.config1:\t0x0\n",
			       type, pmu_type, config),
		  "/proc/%d/fdinfo/%d", pid, fd);
}

static const char *phrase(void)
{
	return rivals_phrase(&tree_arena) ?: "nobody";
}

static void names_the_watchdog_and_the_governor(void **state)
{
	(void)state;
	tree_file("0\n", "/proc/sys/kernel/nmi_watchdog");
	tree_file("performance\n", "/sys/class/devfreq/soc:qcom,gpubw/governor");
	assert_string_equal(phrase(), "nobody");

	tree_file("1\n", "/proc/sys/kernel/nmi_watchdog");
	tree_file("1-2,9\n", "/proc/sys/kernel/watchdog_cpumask");
	tree_file("mem_latency\n", "/sys/class/devfreq/soc:qcom,l3-cpu0/governor");
	assert_string_equal(phrase(), "the NMI watchdog and the mem_latency governor");
	AUTO(holders_free) struct holders holders;
	assert_succeeds(holders_find(&holders));
	assert_int_equal(holders.all.count, 2);
	assert_int_equal(holders.all.items[0].events.count, 2);
	assert_contains(holders.all.items[0].remedy, "nmi_watchdog=0");
	assert_string_equal(holders.all.items[1].command, "soc:qcom,l3-cpu0");
	assert_contains(holders.all.items[1].remedy, "performance");
}

static void takes_no_failed_read_for_an_answer(void **state)
{
	(void)state;
	static const char *const files[] = { "/proc/5000001/maps", "/proc/5000001/fd",
					     "/proc/self/status", "/proc/kallsyms" };
	add_process(AGENT, "agent", 1, "/");
	tree_file("1\n", "/proc/sys/kernel/nmi_watchdog");
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO(holders_free) struct holders holders;
		tree_refuse(files[i], EMFILE);
		struct tally_error *error = holders_find(&holders);
		assert_contains(error ? error->cause : NULL, files[i]);
		tally_error_free(error);
	}
}

static void add_device(const char *name, const char *type, const char *alias)
{
	tree_file(type, PMU_FOLDER "/%s/type", name);
	tree_file("0\n", PMU_FOLDER "/%s/cpumask", name);
	tree_file("config:0-7\n", PMU_FOLDER "/%s/format/event", name);
	tree_file("event=0x04\n", PMU_FOLDER "/%s/events/%s", name, alias);
}

static void names_events_and_their_counters(void **state)
{
	(void)state;
	static const struct {
		int type, pmu_type;
		const char *config, *name;
		enum held_counter counter;
	} events[] = {
		{ 0, 4, "0x400000001", "instructions", COUNTER_CORE },
		{ 3, 4, "0x10000", "L1-dcache-load-misses", COUNTER_CORE },
		{ 4, 4, "0x1d1", "cpu/config=0x1d1/", COUNTER_CORE },
		{ 1, 7, "0x1", "task-clock", COUNTER_NONE },
		{ 20, 20, "0x4", "uncore_imc_0/cas_count/", COUNTER_DEVICE },
		{ 21, 21, "0x4", "power/energy-gpu/", COUNTER_NONE },
		{ 99, 99, "0x5", "type 99, config 0x5", COUNTER_UNKNOWN },
	};
	tree_file("4\n", PMU_FOLDER "/cpu/type");
	add_device("uncore_imc_0", "20\n", "cas_count");
	add_device("power", "21\n", "energy-gpu");
	for (int i = 0; i < (int)COUNT_OF(events); i++) {
		add_process(AGENT + i, "agent", 1, "/");
		add_event(AGENT + i, 3, events[i].type, events[i].pmu_type, events[i].config);
	}
	AUTO(holders_free) struct holders holders;
	assert_succeeds(holders_find(&holders));
	assert_int_equal(holders.all.count, COUNT_OF(events));
	for (size_t i = 0; i < COUNT_OF(events); i++) {
		assert_string_equal(holders.all.items[i].events.items->name, events[i].name);
		assert_int_equal(holders.all.items[i].events.items->counter, events[i].counter);
	}
}

static void guesses_only_what_may_be_hardware(void **state)
{
	(void)state;
	add_process(AGENT, "soft", 1, "/");
	add_event(AGENT, 3, 1, 1, "0x3");
	assert_string_equal(phrase(), "nobody");
	add_process(OTHER, "old", 1, "/");
	tree_link(EVENT_FILE, "/proc/%d/fd/3", OTHER);
	tree_file("1\n", "/proc/sys/kernel/nmi_watchdog");
	assert_string_equal(phrase(), "the NMI watchdog and perhaps old (pid 5000002, 1 event)");
}

static void counts_only_the_mappings_of_events(void **state)
{
	(void)state;
	add_process(AGENT, "agent", 1, "/");
	tree_link("/tmp/" EVENT_FILE, "/proc/%d/fd/3", AGENT);
	tree_file("1000-2000 r--s 00000000 00:0e 26   " EVENT_FILE "\n"
		  "2000-3000 r--s 00011000 00:0e 26   " EVENT_FILE "\n"
		  "3000-4000 r--s 00000000 08:01 27   /tmp/x " EVENT_FILE "\n",
		  "/proc/%d/maps", AGENT);
	assert_string_equal(phrase(), "perhaps agent (pid 5000001, 1 event)");
}

static void tells_the_unreadable_from_the_vanished(void **state)
{
	(void)state;
	add_process(AGENT, "agent", 1, "/");
	add_event(AGENT, 3, 0, 4, "0x0");
	const int refusals[] = { ENOENT, ESRCH, EACCES };
	for (size_t i = 0; i < COUNT_OF(refusals); i++) {
		tree_refuse("/proc/5000001/fd", refusals[i]);
		AUTO(holders_free) struct holders holders;
		assert_succeeds(holders_find(&holders));
		assert_int_equal(holders.all.count, 0);
		assert_int_equal(holders.unreadable, refusals[i] == EACCES);
	}
}

static void suggests_stopping_only_a_holders_own_service(void **state)
{
	(void)state;
	static const struct {
		const char *cgroup, *parents_cgroup, *remedy;
	} cases[] = {
		{ "/system.slice/agent.service", "/init.scope",
		  "sudo systemctl stop agent.service" },
		{ "/user.slice/user@7.service/a.service", "/", "systemctl --user stop a.service" },
		{ "/system.slice/ssh.service", "/system.slice/ssh.service", "kill 5000001" },
		{ "/user.slice/user@7.service/other", "/", "kill 5000001" },
		{ "/user.slice/session-1.scope", "/", "kill 5000001" },
		{ "/mine/a; reboot #.service", "/", "kill 5000001" },
	};
	add_process(AGENT, "agent", OTHER, "/");
	add_event(AGENT, 3, 0, 4, "0x0");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		tree_file(arena_printf(&tree_arena, "0::%s\n", cases[i].cgroup), "/proc/%d/cgroup",
			  AGENT);
		tree_file(arena_printf(&tree_arena, "0::%s\n", cases[i].parents_cgroup),
			  "/proc/%d/cgroup", OTHER);
		AUTO(holders_free) struct holders holders;
		assert_succeeds(holders_find(&holders));
		assert_int_equal(holders.all.count, 1);
		assert_string_equal(holders.all.items->user, "root");
		assert_contains(holders.all.items->remedy, cases[i].remedy);
	}
}

/* A running, pinned cycles event of the kernel's, as each of @walks of the contexts sees it. */
static void sight(struct inspection *inspection, const char *handler, int cpu, int walks)
{
	struct perf_event_attr attr = { .pinned = 1 };
	struct sighting sighting = { .id = inspection->sightings.count + 1,
				     .cpu = cpu,
				     .state = KERNEL_STATE_ACTIVE,
				     .of_kernel = true,
				     .has_target = cpu < 0 };
	memcpy(sighting.leader_attr, &attr, sizeof(sighting.leader_attr));
	memcpy(sighting.handler, handler, strlen(handler) + 1);
	while (walks--)
		assert_true(VEC_PUSH(&tree_arena, &inspection->sightings, sighting));
}

static void knows_the_kernels_events_by_their_handlers(void **state)
{
	(void)state;
	struct inspection inspection = { 0 };
	sight(&inspection, "watchdog_overflow_callback", 0, 2);
	sight(&inspection, "watchdog_overflow_callback", 1, 2);
	sight(&inspection, "kvm_perf_overflow [kvm]", -1, 2);
	sight(&inspection, "kvm_pmu_perf_overflow", -1, 2);
	sight(&inspection, "perf_event_output_forward", 0, 2);
	sight(&inspection, "perf_event_output_forward", 1, 2);
	sight(&inspection, "perf_event_output_forward", 1, 2);
	sight(&inspection, "probe_tick [vendor]", 3, 2);
	sight(&inspection, "came_and_went", 3, 1);

	AUTO(holders_free) struct holders holders = { 0 };
	AUTO(search_free) struct search search = { &holders };
	assert_succeeds(search_inspected(&search, &inspection));
	assert_int_equal(holders.all.count, 4);
	assert_string_equal(holders.all.items[1].comm, "KVM");
	assert_int_equal(holders.all.items[1].events.count, 2);
	/* KVM counts its own threads only, and so takes nothing from a command of ours. */
	const char *rivals;
	assert_succeeds(rivals_describe(&holders, true, &tree_arena, &rivals));
	assert_string_equal(rivals, "the NMI watchdog, kernel (2 pinned) and "
				    "kernel: probe_tick [vendor] (1 pinned)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TREE_TEST(names_the_watchdog_and_the_governor),
		TREE_TEST(takes_no_failed_read_for_an_answer),
		TREE_TEST(names_events_and_their_counters),
		TREE_TEST(guesses_only_what_may_be_hardware),
		TREE_TEST(counts_only_the_mappings_of_events),
		TREE_TEST(tells_the_unreadable_from_the_vanished),
		TREE_TEST(suggests_stopping_only_a_holders_own_service),
		TREE_TEST(knows_the_kernels_events_by_their_handlers),
	};
	return cmocka_run_group_tests_name("holders", tests, NULL, NULL);
}
