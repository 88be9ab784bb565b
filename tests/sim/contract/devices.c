/* The contract: uncore and RAPL, which count a package and no task. */
#include "contract.h"

enum {
	/* An event of either that any counter takes; for RAPL, the package's energy. */
	CODE = 2,
	BOX_COUNTERS = 4,
};

/* NULL after skipping the check. */
static const struct pmu *find_device(const char *name)
{
	struct pmu *pmu;
	must(machine_pmu(&rig.machine, name, &pmu));
	/* A guest's RAPL has no domains. */
	bool rapl = text_equal(name, "power");
	if (rapl && !host_exists(NULL, PMU_FOLDER "/power/events/energy-pkg"))
		pmu = NULL;
	return skip_unless(pmu, rapl ? "no RAPL" : "no uncore") ? NULL : pmu;
}

static struct site site_of(const struct pmu *pmu)
{
	return (struct site){ .pid = -1, .cpu = cpus_next(&pmu->cpus, 0) };
}

static int open_device(const struct pmu *pmu, int leader)
{
	return open_event(pmu->type, CODE, site_of(pmu), leader, 0);
}

static void takes_no_task_mode_or_core_event(const struct pmu *pmu)
{
	if (!pmu)
		return;
	CHECK(open_event(pmu->type, CODE, SITE_SELF, -1, 0) == -EINVAL);
	CHECK(open_event(pmu->type, CODE, site_of(pmu), -1, USER_ONLY) == -EINVAL);
	CHECK(open_event(pmu->type, CODE, site_of(pmu), -1, HOST_ONLY) == -EINVAL);
	int leader = open_device(pmu, -1);
	CHECK(leader >= 0 && open_general(site_of(pmu), leader, 0) < 0);
}

static void counts_the_same_from_each_cpu_of_a_package(const struct pmu *pmu)
{
	if (!pmu)
		return;
	struct site neighbour = { .pid = -1, .cpu = site_of(pmu).cpu + 1 };
	if (skip_unless(cpus_has(machine_online(&rig.machine), neighbour.cpu), "one CPU"))
		return;
	int own = open_device(pmu, -1), other = open_event(pmu->type, CODE, neighbour, -1, 0);
	host_sleep(host_now() + 200 * MILLISECOND);
	uint64_t count = look(own).counts[0], again = look(other).counts[0];
	CHECK(again > count * 98 / 100 && again < count * 102 / 100);
}

static void uncore_takes_no_task_mode_or_core_event(void)
{
	takes_no_task_mode_or_core_event(find_device("uncore_cha_0"));
}

static void uncore_counts_the_same_from_each_cpu_of_a_package(void)
{
	counts_the_same_from_each_cpu_of_a_package(find_device("uncore_cha_0"));
}

static void uncore_groups_fit_a_box_and_take_turns(void)
{
	const struct pmu *pmu = find_device("uncore_cha_0");
	if (!pmu)
		return;
	int leader = open_device(pmu, -1);
	for (int i = 1; i < BOX_COUNTERS; i++)
		CHECK(open_device(pmu, leader) >= 0);
	CHECK(open_device(pmu, leader) == -EINVAL && share(leader, 1) == 100);
	uint64_t turn = share(open_device(pmu, -1), 100);
	CHECK(turn > 40 && turn < 60);
}

static void rapl_takes_no_task_mode_or_core_event(void)
{
	takes_no_task_mode_or_core_event(find_device("power"));
}

static void rapl_counts_the_same_from_each_cpu_of_a_package(void)
{
	counts_the_same_from_each_cpu_of_a_package(find_device("power"));
}

static void rapl_has_room_for_all_but_only_its_own_domains(void)
{
	const struct pmu *pmu = find_device("power");
	if (!pmu)
		return;
	for (int i = 0; i < 20; i++)
		open_device(pmu, -1);
	CHECK(share(open_device(pmu, -1), 10) == 100);
	CHECK(open_event(pmu->type, 0, site_of(pmu), -1, 0) == -EINVAL);
	/* No model has graphics. */
	CHECK(open_event(pmu->type, 4, site_of(pmu), -1, 0) == -EINVAL);
}

const struct check device_checks[] = {
	NAMED(uncore_takes_no_task_mode_or_core_event),
	NAMED(uncore_counts_the_same_from_each_cpu_of_a_package),
	NAMED(uncore_groups_fit_a_box_and_take_turns),
	NAMED(rapl_takes_no_task_mode_or_core_event),
	NAMED(rapl_counts_the_same_from_each_cpu_of_a_package),
	NAMED(rapl_has_room_for_all_but_only_its_own_domains),
	{ 0 },
};
