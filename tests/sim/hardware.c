/* The CPUs and PMUs that the machine's files describe, and CPUs going offline. */
#include "host/files.h"
#include "kernel.h"

enum {
	UNCORE_COUNTERS = 4,
};

/* The kernel waits for an RCU grace period between the two CPUs. */
#define HANDOVER_TIME (20 * MILLISECOND)

static bool read_cpus(const char *path, struct cpus *set)
{
	const char *text = tree_read(path);
	return text && cpus_parse(text, set);
}

static int read_number(const char *path, int otherwise)
{
	const char *text = tree_read(path);
	return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static const char *pmu_file(const struct sim_pmu *pmu, const char *name)
{
	return sim_printf(SIM_PMUS "/%s/%s", pmu->name, name);
}

/* PMUs of other kinds are left out, so their events do not open. */
static void add_pmu(const char *name)
{
	struct sim_pmu *pmu;
	SIM_NEW(pmu, 1);
	pmu->name = name;
	pmu->type = (uint32_t)read_number(pmu_file(pmu, "type"), -1);
	pmu->cpus = sim.present;
	if (text_equal(name, "cpu") || read_cpus(pmu_file(pmu, "cpus"), &pmu->cpus)) {
		pmu->kind = KIND_CORE;
		chip_identify(pmu);
	} else if (read_cpus(pmu_file(pmu, "cpumask"), &pmu->cpus)) {
		pmu->kind = text_equal(name, "power") ? KIND_ENERGY : KIND_UNCORE;
		pmu->general = UNCORE_COUNTERS;
	} else if (text_equal(name, "msr")) {
		pmu->kind = KIND_MSR;
	} else {
		return;
	}
	SIM_PUSH(&sim.pmus, pmu);
}

void hardware_discover(void)
{
	if (!read_cpus(SIM_CPUS "/online", &sim.online) || !cpus_count(&sim.online))
		sim_fail("the machine has no " SIM_CPUS "/online");
	read_cpus(SIM_CPUS "/present", &sim.present);
	SIM_NEW(sim.package_of, CPU_LIMIT);
	CPU_EACH(cpu, &sim.online) {
		cpus_add(&sim.present, cpu);
		int package = read_number(
			sim_printf(SIM_CPUS "/cpu%d/topology/physical_package_id", cpu), 0);
		sim.package_of[cpu] = package > 0 ? package : 0;
	}
	sim.permitted = sim.affinity = sim.online;
	sim.paranoid = read_number("/proc/sys/kernel/perf_event_paranoid", 2);

	struct sim_pmu *software;
	SIM_NEW(software, 1);
	*software = (struct sim_pmu){ "software", PERF_TYPE_SOFTWARE, KIND_SOFTWARE };
	SIM_PUSH(&sim.pmus, software);
	string_vec names = { 0 };
	host_list(NULL, &sim.arena, &names, SIM_PMUS);
	VEC_EACH(name, &names)
		add_pmu(*name);
}

bool hardware_is_hybrid(void)
{
	size_t cores = 0;
	VEC_EACH(pmu, &sim.pmus)
		cores += (*pmu)->kind == KIND_CORE;
	return cores > 1;
}

static void show_cpus(const char *path, const struct cpus *set)
{
	const char *list = cpus_format(&sim.arena, set);
	sim_need(list);
	tree_override(path, list);
}

static int other_in_package(int cpu)
{
	CPU_EACH(other, &sim.online)
		if (sim.package_of[other] == sim.package_of[cpu])
			return other;
	return -1;
}

/* A device's events go on counting from another CPU of its package, after a gap. */
static void hand_over(struct sim_pmu *pmu, int cpu)
{
	int heir = other_in_package(cpu);
	cpus_remove(&pmu->cpus, cpu);
	if (heir >= 0)
		cpus_add(&pmu->cpus, heir);
	VEC_EACH(event, &sim.events) {
		if (heir < 0 || (*event)->home != pmu || (*event)->cpu != cpu)
			continue;
		(*event)->cpu = heir;
		(*event)->gap = HANDOVER_TIME;
	}
	show_cpus(pmu_file(pmu, "cpumask"), &pmu->cpus);
}

static void show_offline(int cpu)
{
	struct cpus offline = sim.present;
	CPU_EACH(online, &sim.online)
		cpus_remove(&offline, online);
	show_cpus(SIM_CPUS "/online", &sim.online);
	show_cpus(SIM_CPUS "/offline", &offline);
	tree_override(sim_printf(SIM_CPUS "/cpu%d/online", cpu), "0");
	tree_override(sim_printf(SIM_CPUS "/cpu%d/topology", cpu), NULL);
	tree_override(sim_printf(SIM_CPUS "/cpu%d/cache", cpu), NULL);
}

void hardware_take_offline(int cpu)
{
	cpus_remove(&sim.online, cpu);
	cpus_remove(&sim.permitted, cpu);
	cpus_remove(&sim.affinity, cpu);
	if (!cpus_count(&sim.permitted))
		sim_fail("no CPU is left to run on");
	if (!cpus_count(&sim.affinity))
		sim.affinity = sim.permitted;
	show_offline(cpu);
	VEC_EACH(task, &sim.tasks)
		if ((*task)->cpu == cpu)
			task_move(*task,
				  cpus_next(*task == SIM_SELF ? &sim.affinity : &sim.permitted, 0));

	VEC_EACH(each, &sim.pmus) {
		struct sim_pmu *pmu = *each;
		if (!cpus_has(&pmu->cpus, cpu))
			continue;
		if (pmu->kind == KIND_UNCORE || pmu->kind == KIND_ENERGY) {
			hand_over(pmu, cpu);
		} else if (text_after(pmu->name, "cpu_")) {
			/* Intel's hybrids drop the CPU from their lists; Arm's keep it. */
			cpus_remove(&pmu->cpus, cpu);
			show_cpus(pmu_file(pmu, "cpus"), &pmu->cpus);
		}
	}
	VEC_EACH(event, &sim.events) {
		if ((*event)->task || (*event)->cpu != cpu)
			continue;
		event_leave_group(*event);
		(*event)->state = STATE_OFF;
	}
	tasks_place();
}
