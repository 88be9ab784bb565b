#include "host/machine/machine.h"

#include <linux/perf_event.h>

#include "host/perf/perf.h"
#include "host/sched.h"

void machine_free(struct machine *machine)
{
	arena_free(&machine->arena);
}

const struct cpus *machine_online(struct machine *machine)
{
	if (!machine->online_read &&
	    !host_read_cpus(&machine->misread, &machine->online, CPU_FOLDER "/online"))
		host_allowed_cpus(&machine->online);
	machine->online_read = true;
	return &machine->online;
}

const string_vec *machine_pmu_names(struct machine *machine)
{
	if (!machine->pmus_listed)
		host_list(&machine->misread, &machine->arena, &machine->pmu_names, PMU_FOLDER);
	machine->pmus_listed = true;
	return &machine->pmu_names;
}

/* Apple's driver allows that only in newer kernels, and only where they run at EL2. */
static bool counts_guests(const struct pmu *pmu)
{
	struct perf_event_attr attr = { .type = pmu->type, .disabled = 1, .exclude_kernel = 1 };
	int fd = host_perf_open(&attr, SITE_SELF, -1);
	host_perf_close(fd);
	return fd >= 0;
}

struct tally_error *machine_pmu(struct machine *machine, const char *name, struct pmu **found)
{
	*found = NULL;
	VEC_EACH(known, &machine->pmus) {
		if (text_equal((*known)->name, name)) {
			*found = *known;
			return NULL;
		}
	}
	int64_t type;
	if (!host_read_number(&machine->misread, &type, PMU_FOLDER "/%s/type", name))
		return machine_check(machine, NULL);

	struct pmu *pmu;
	TRY_ALLOC(ARENA_NEW(&machine->arena, pmu, 1));
	TRY_ALLOC(pmu->name = arena_copy(&machine->arena, name));
	pmu->type = (uint32_t)type;
	pmu->misread = &machine->misread;
	if (text_equal(name, "cpu")) {
		pmu->core = true;
		pmu->cpus = *machine_online(machine);
	} else if (host_read_cpus(pmu->misread, &pmu->cpus, PMU_FOLDER "/%s/cpus", name)) {
		pmu->core = true;
		cpus_intersect(&pmu->cpus, machine_online(machine));
		pmu->host_only = pmu_is_apple_core(pmu) && !counts_guests(pmu);
	} else {
		pmu->system_wide =
			host_read_cpus(pmu->misread, &pmu->cpus, PMU_FOLDER "/%s/cpumask", name);
	}
	TRY_ALLOC(VEC_PUSH(&machine->arena, &machine->pmus, pmu));
	*found = pmu;
	return machine_check(machine, NULL);
}

static struct tally_error *find_cores(struct machine *machine)
{
	struct pmu *pmu;
	TRY(machine_pmu(machine, "cpu", &pmu));
	if (pmu) {
		TRY_ALLOC(VEC_PUSH(&machine->arena, &machine->cores, pmu));
		return NULL;
	}
	VEC_EACH(name, machine_pmu_names(machine)) {
		if (!host_exists(&machine->misread, PMU_FOLDER "/%s/cpus", *name))
			continue;
		TRY(machine_pmu(machine, *name, &pmu));
		machine->kinds_of_core += pmu && pmu->core;
		/* A kind of core that is switched off leaves its PMU with no CPUs. */
		if (pmu && pmu->core && cpus_count(&pmu->cpus))
			TRY_ALLOC(VEC_PUSH(&machine->arena, &machine->cores, pmu));
	}
	if (machine->cores.count)
		return NULL;

	TRY_ALLOC(ARENA_NEW(&machine->arena, pmu, 1));
	*pmu = (struct pmu){ .name = "cpu",
			     .type = PERF_TYPE_RAW,
			     .core = true,
			     .assumed = true,
			     .cpus = *machine_online(machine),
			     .misread = &machine->misread };
	TRY_ALLOC(VEC_PUSH(&machine->arena, &machine->cores, pmu));
	return NULL;
}

struct tally_error *machine_cores(struct machine *machine, const pmu_vec **cores)
{
	*cores = &machine->cores;
	return machine_check(machine, machine->cores.count ? NULL : find_cores(machine));
}

void machine_describe_pmu(struct machine *machine, struct pmu *pmu)
{
	if (pmu->described)
		return;
	pmu->described = true;
	host_list(&machine->misread, &machine->arena, &pmu->formats, PMU_FOLDER "/%s/format",
		  pmu->name);
	host_list(&machine->misread, &machine->arena, &pmu->aliases, PMU_FOLDER "/%s/events",
		  pmu->name);

	/* NAME.scale and its like describe an event; they are none themselves. */
	size_t kept = 0;
	VEC_EACH(alias, &pmu->aliases)
		if (!word_is_listed(".scale .unit .per-pkg .snapshot", strrchr(*alias, '.')))
			pmu->aliases.items[kept++] = *alias;
	pmu->annotated = kept < pmu->aliases.count;
	pmu->aliases.count = kept;
}

const char *machine_find_alias(struct machine *machine, struct pmu *pmu, const char *name)
{
	machine_describe_pmu(machine, pmu);
	return texts_find_any_case(&pmu->aliases, name);
}

const char *machine_find_format(struct machine *machine, struct pmu *pmu, const char *name)
{
	machine_describe_pmu(machine, pmu);
	return texts_find_any_case(&pmu->formats, name);
}

bool pmu_is_arm_core(const struct pmu *pmu)
{
	return pmu->core && (text_after(pmu->name, "armv8") || text_after(pmu->name, "armv9"));
}

bool pmu_is_apple_core(const struct pmu *pmu)
{
	return pmu->core && text_after(pmu->name, "apple_");
}

/* Nothing in sysfs marks them. Some names go on with the numbers of an instance. */
bool pmu_name_is_tracer(const char *name)
{
	static const char tracers[][10] = { "intel_pt", "intel_bts", "arm_spe", "cs_etm",
					    "hisi_ptt" };
	for (size_t i = 0; i < COUNT_OF(tracers); i++) {
		size_t length = strlen(tracers[i]);
		if (strncasecmp(name, tracers[i], length) == 0 &&
		    !name[length + strspn(name + length, "_0123456789")])
			return true;
	}
	return false;
}

bool pmu_is_icelake_or_later(const struct pmu *pmu)
{
	char name[32];
	if (!text_equal(pmu->name, "cpu") ||
	    !host_read(pmu->misread, name, sizeof(name), PMU_FOLDER "/cpu/caps/pmu_name"))
		return text_equal(pmu->name, "cpu_core");
	return word_is_listed("icelake sapphire_rapids granite_rapids panthercove", name);
}
