/* The checks, errata and capture of machines that are not at hand. */
#include "tree.h"

#include <errno.h>

#include "events/errata.h"
#include "host/machine/capture.h"
#include "host/machine/checkup.h"

#define SYSCTL "/proc/sys/kernel/"

static const struct access as_root = { ACCESS_KERNEL };

static struct finding examine(const char *check, struct access access, bool no_pmu)
{
	AUTO(machine_free) struct machine machine = { 0 };
	struct checkup checkup = { &machine, &tree_arena, &access, !access.refusal, no_pmu };
	assert_succeeds(checkup_counting(&checkup));
	assert_succeeds(checkup_settings(&checkup));
	struct finding found = { 0 };
	VEC_EACH(finding, &checkup.findings) {
		assert_int_equal(finding->verdict == VERDICT_OK, !finding->fix);
		if (!found.check && text_equal(finding->check, check))
			found = *finding;
	}
	assert_non_null(found.check);
	return found;
}

static void expect_in(struct finding finding, enum verdict verdict, const char *text,
		      const char *fix)
{
	assert_contains(finding.text, text);
	assert_int_equal(finding.verdict, verdict);
	if (fix)
		assert_contains(finding.fix, fix);
}

static void expect(const char *check, enum verdict verdict, const char *text, const char *fix)
{
	expect_in(examine(check, as_root, false), verdict, text, fix);
}

static void names_each_level_of_paranoia(void **state)
{
	(void)state;
	const struct access nothing = { ACCESS_NONE, EACCES }, user = { ACCESS_USER, EACCES };
	expect_in(examine("permissions", user, false), VERDICT_LIMIT, "in the kernel",
		  "paranoid=1");
	tree_file("3\n", SYSCTL "perf_event_paranoid");
	expect_in(examine("permissions", nothing, false), VERDICT_PROBLEM, "3 (Debian)", "sysctl");
	tree_file("4\n", SYSCTL "perf_event_paranoid");
	expect_in(examine("permissions", nothing, false), VERDICT_PROBLEM, "4 (Ubuntu)", "sysctl");
	/* A mainline kernel lets this user count, whatever the number. */
	expect_in(examine("permissions", user, false), VERDICT_LIMIT, "in the kernel", "sysctl");
	expect("permissions", VERDICT_OK, "is 4", NULL);
}

static void blames_a_container_only_for_its_filter(void **state)
{
	(void)state;
	expect("container", VERDICT_OK, "none", NULL);
	tree_file("", "/.dockerenv");
	expect_in(examine("container", (struct access){ ACCESS_NONE, EPERM }, false),
		  VERDICT_PROBLEM, "Docker", "--cap-add PERFMON");
	expect_in(examine("container", (struct access){ ACCESS_NONE, EACCES }, false),
		  VERDICT_LIMIT, "Docker", "on the host");
}

static void tells_virtual_machines_from_metal(void **state)
{
	(void)state;
	tree_file("4\n", PMU_FOLDER "/cpu/type");
	expect("PMU", VERDICT_OK, "cpu", NULL);
	tree_file("flags\t\t: fpu hypervisor sse\n", "/proc/cpuinfo");
	expect("PMU", VERDICT_NOISE, "virtual", "bare metal");
	expect_in(examine("PMU", as_root, true), VERDICT_PROBLEM, "virtual machine", "virtual PMU");
}

static void tells_the_two_watchdogs_apart(void **state)
{
	(void)state;
	tree_file("0\n", SYSCTL "nmi_watchdog");
	expect("watchdog", VERDICT_OK, "off", NULL);
	tree_file("1\n", SYSCTL "nmi_watchdog");
	expect("watchdog", VERDICT_LIMIT, "takes a counter", "nmi-watchdog=off");
	tree_file("0 T _text\n0 t watchdog_overflow_callback\n", "/proc/kallsyms");
	expect("watchdog", VERDICT_LIMIT, "takes a counter", "nmi-watchdog=off");
	tree_file("0 T _text\n0 T watchdog_buddy_check_hardlockup\n", "/proc/kallsyms");
	expect("watchdog", VERDICT_OK, "needs no counter", NULL);
}

static void finds_the_switch_for_user_reads(void **state)
{
	(void)state;
	tree_file("0\n", SYSCTL "perf_user_access");
	expect("user reads", VERDICT_LIMIT, "off", "user-access=on");
	tree_file("4\n", PMU_FOLDER "/cpu/type");
	tree_file("0\n", PMU_FOLDER "/cpu/rdpmc");
	expect("user reads", VERDICT_LIMIT, "off", "user-access=on");
	tree_file("1\n", PMU_FOLDER "/cpu/rdpmc");
	expect("user reads", VERDICT_OK, "directly", NULL);
}

/* Each is reported before those that were set earlier. */
static void finds_tight_limits(void **state)
{
	(void)state;
	tree_file("Max open files            1024     524288    files\n", "/proc/self/limits");
	tree_file("0::/pod/task\n", "/proc/self/cgroup");
	tree_file("max 100000\n", "/sys/fs/cgroup/pod/task/cpu.max");
	expect("limits", VERDICT_OK, "enough", NULL);
	tree_file("50000 100000\n", "/sys/fs/cgroup/pod/cpu.max");
	expect("limits", VERDICT_NOISE, "0.5 CPUs", "cpu.max");
	tree_file("750\n", SYSCTL "perf_event_max_sample_rate");
	expect("limits", VERDICT_LIMIT, "750 samples", "max_sample_rate");
	tree_file("4\n", SYSCTL "perf_event_mlock_kb");
	expect("limits", VERDICT_LIMIT, "4 KiB", "mlock_kb");
	tree_file("Max open files            64     256    files\n", "/proc/self/limits");
	expect("limits", VERDICT_LIMIT, "256 descriptors", "nofile");
}

static void finds_what_moves_the_frequency(void **state)
{
	(void)state;
	for (int cpu = 0; cpu < 4; cpu++)
		tree_file("performance\n", CPU_FOLDER "/cpu%d/cpufreq/scaling_governor", cpu);
	expect("governor", VERDICT_OK, "steady", NULL);
	tree_file("powersave\n", CPU_FOLDER "/cpu2/cpufreq/scaling_governor");
	expect("governor", VERDICT_NOISE, "powersave on 1 of 4", "performance");

	tree_file("1\n", CPU_FOLDER "/cpufreq/boost");
	expect("turbo", VERDICT_NOISE, "on", "turbo=off");
	tree_file("0\n", CPU_FOLDER "/cpufreq/boost");
	expect("turbo", VERDICT_OK, "off", NULL);
	tree_file("0\n", CPU_FOLDER "/intel_pstate/no_turbo");
	expect("turbo", VERDICT_NOISE, "on", "turbo=off");
}

static void finds_smt_and_aslr(void **state)
{
	(void)state;
	tree_file("1\n", CPU_FOLDER "/smt/active");
	tree_file("2\n", SYSCTL "randomize_va_space");
	expect("SMT", VERDICT_NOISE, "on", "smt=off");
	expect("ASLR", VERDICT_NOISE, "on", "aslr=off");
	tree_file("0\n", CPU_FOLDER "/smt/active");
	tree_file("0\n", SYSCTL "randomize_va_space");
	expect("SMT", VERDICT_OK, "off", NULL);
	expect("ASLR", VERDICT_OK, "off", NULL);
}

static void add_arm_cores(const char *pmu, const char *type, int first, const char *midr)
{
	tree_file(type, PMU_FOLDER "/%s/type", pmu);
	tree_file(first ? "2-3\n" : "0-1\n", PMU_FOLDER "/%s/cpus", pmu);
	tree_file("config:0-15\n", PMU_FOLDER "/%s/format/event", pmu);
	tree_file("event=0x400b\n", PMU_FOLDER "/%s/events/l3d_cache_lmiss_rd", pmu);
	for (int cpu = first; cpu < first + 2; cpu++)
		tree_file(midr, CPU_FOLDER "/cpu%d/regs/identification/midr_el1", cpu);
}

/* Those of @names, or of the machine for NULL. */
static reason_vec errata_of(const char *names)
{
	AUTO(machine_free) struct machine machine = { 0 };
	AUTO(event_list_free) struct event_list events = { 0 };
	reason_vec warnings = { 0 };
	assert_succeeds(names ? event_list_parse(&events, &machine, names)
					?: errata_of_events(&events, &tree_arena, &warnings)
			      : errata_of_machine(&machine, &tree_arena, &warnings));
	return warnings;
}

static void warns_only_where_an_a510_counts_the_event(void **state)
{
	(void)state;
	add_arm_cores("armv9_cortex_a710", "9\n", 2, "0x00000000412fd470\n");
	assert_int_equal(errata_of(NULL).count, 0);
	add_arm_cores("armv9_cortex_a510", "8\n", 0, "0x00000000411fd461\n");
	assert_int_equal(errata_of("cycles,r400a,armv9_cortex_a710/l3d_cache_lmiss_rd/").count, 0);

	const char *affected[] = { NULL, "L3D_CACHE_LMISS_RD", "r400b:u,r400b:k",
				   "cycles,armv9_cortex_a510/event=0x400b/" };
	for (size_t i = 0; i < COUNT_OF(affected); i++) {
		reason_vec warnings = errata_of(affected[i]);
		assert_int_equal(warnings.count, 1);
		VEC_EACH(warning, &warnings) {
			assert_string_equal(
				warning->cause,
				"Cortex-A510 (CPUs 0-1) undercounts l3d_cache_lmiss_rd");
			assert_string_equal(warning->remedy, "count l3d_cache_refill_rd instead");
		}
	}
}

static void captures_lines_and_nothing_private(void **state)
{
	(void)state;
	tree_file("processor\t: 0\n\nSerial\t\t: SECRET\nModel\t: board", "/proc/cpuinfo");
	tree_file("SECRET\n", CPU_FOLDER "/cpu0/topology/ppin");
	tree_file("SECRET\n", SYSCTL "hostname");
	tree_file("0\n", CPU_FOLDER "/cpu0/topology/core_id");
	tree_file("", PMU_FOLDER "/cpu_atom/cpus");
	tree_file("config:0-7\n", PMU_FOLDER "/cpu_atom/format/event");
	tree_file("mem_latency\n", "/sys/class/devfreq/soc:qcom,l3/governor");
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	assert_non_null(out);
	assert_succeeds(capture_machine(NULL, out));
	assert_int_equal(fclose(out), 0);
	assert_int_equal(length, strlen(text));
	assert_int_equal(*text, '#');
	assert_string_equal(strchr(text, '\n') + 1,
			    "/proc/cpuinfo:processor\t: 0\n"
			    "/proc/cpuinfo:\n"
			    "/proc/cpuinfo:Model\t: board\n"
			    "/proc/sys/kernel/perf_event_paranoid:2\n"
			    "/sys/bus/event_source/devices/cpu_atom/cpus:\n"
			    "/sys/bus/event_source/devices/cpu_atom/format/event:config:0-7\n"
			    "/sys/devices/system/cpu/online:0-3\n"
			    "/sys/devices/system/cpu/cpu0/topology/core_id:0\n"
			    "/sys/class/devfreq/soc\\:qcom,l3/governor:mem_latency\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TREE_TEST(names_each_level_of_paranoia),
		TREE_TEST(blames_a_container_only_for_its_filter),
		TREE_TEST(tells_virtual_machines_from_metal),
		TREE_TEST(tells_the_two_watchdogs_apart),
		TREE_TEST(finds_the_switch_for_user_reads),
		TREE_TEST(finds_tight_limits),
		TREE_TEST(finds_what_moves_the_frequency),
		TREE_TEST(finds_smt_and_aslr),
		TREE_TEST(warns_only_where_an_a510_counts_the_event),
		TREE_TEST(captures_lines_and_nothing_private),
	};
	return cmocka_run_group_tests_name("doctor", tests, NULL, NULL);
}
