/*
 * What the simulator must have in common with a real kernel. The same checks run on both, through
 * src/host, and print TAP. The PMU must be idle, the NMI watchdog off, and the user privileged.
 *
 *   contract GENERAL_COUNTERS [CORE_PMU]
 *   contract limits [CORE_PMU]             prints what fits in a group, to compare the two
 */
#include <err.h>

#include "contract.h"

static void choose_pmu(const char *name)
{
	const pmu_vec *cores;
	must(machine_cores(&rig.machine, &cores));
	VEC_EACH(core, cores) {
		if (!rig.pmu && (!name || text_equal(name, (*core)->name)))
			rig.pmu = *core;
		else
			rig.other = *core;
	}
	if (!rig.pmu)
		errx(2, "there is no such core PMU");
	rig.maker = pmu_is_arm_core(rig.pmu)						    ? ARM
		    : host_exists(NULL, PMU_FOLDER "/%s/format/offcore_rsp", rig.pmu->name) ? INTEL
											    : AMD;
	rig.cpu = (struct site){ .pid = -1, .cpu = cpus_next(&rig.pmu->cpus, 0) };
}

static bool passes(const struct check *check, int number)
{
	rig.failed = false;
	rig.skipped = NULL;
	CHECK(host_move_to(rig.cpu.cpu));
	check->run();
	close_last(rig.open);
	printf("%s %d - %s%s%s\n", rig.failed ? "not ok" : "ok", number, check->name,
	       rig.skipped ? " # SKIP " : "", rig.skipped ?: "");
	return !rig.failed;
}

static bool all_pass(void)
{
	static const struct check *const lists[] = { scheduling_checks, x86_checks, device_checks,
						     lasting_checks };
	bool passed = true;
	int count = 0;
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (const struct check *check = lists[i]; check->name; check++)
			passed &= passes(check, ++count);
	printf("1..%d\n", count);
	return passed;
}

int main(int argc, char **argv)
{
	uint64_t general = 0;
	bool limits = argc > 1 && text_equal(argv[1], "limits"), passed = true;
	if (argc < 2 || argc > 3 ||
	    (!limits && (!text_to_u64(argv[1], 10, &general) || general > OPEN_MAX / 4)))
		errx(2, "usage: contract GENERAL_COUNTERS|limits [CORE_PMU]");
	rig.general = (int)general;
	choose_pmu(argv[2]);
	must(supervisor_start(&rig.supervisor));
	if (limits)
		print_limits();
	else
		passed = all_pass();
	supervisor_free(&rig.supervisor);
	machine_free(&rig.machine);
	return !passed;
}
