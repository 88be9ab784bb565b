#include "count/metrics/circumstances.h"

#include <math.h>

#include "host/machine/cpu.h"
#include "host/machine/tsc.h"

struct surroundings {
	struct machine *machine;
	struct event_list *events;
	struct cpu_id id;
};

static size_t count_sources(void *context, const char *event, const char *pmu)
{
	const struct surroundings *surroundings = context;
	return event_sources(surroundings->events, surroundings->machine, event, pmu);
}

static bool read_sharers(struct misread *misread, int cpu, const char *part, struct cpus *sharers)
{
	return host_read_cpus(misread, sharers, CPU_FOLDER "/cpu%d/topology/%s_list", cpu, part);
}

/* How many cores, dies or packages @cpus are in, or NaN. *@whole is whether they fill them. */
static double count_parts(struct misread *misread, struct cpus cpus, const char *part, bool *whole)
{
	double count = 0;
	*whole = true;
	CPU_EACH(cpu, &cpus) {
		struct cpus sharers;
		if (!read_sharers(misread, cpu, part, &sharers)) {
			*whole = false;
			return NAN;
		}
		CPU_EACH(sharer, &sharers) {
			*whole &= cpus_has(&cpus, sharer);
			cpus_remove(&cpus, sharer);
		}
		count++;
	}
	return count;
}

static bool smt_is_on(struct misread *misread, int cpu)
{
	int64_t active;
	struct cpus siblings;
	if (host_read_number(misread, &active, CPU_FOLDER "/smt/active"))
		return active;
	return read_sharers(misread, cpu, "thread_siblings", &siblings) &&
	       cpus_count(&siblings) > 1;
}

/* Intel's older CPUs have it in their names. */
static double tsc_frequency(struct misread *misread)
{
	struct cpu_model model = cpu_model_read(misread);
	const char *at = strstr(model.name, "@ ");
	char *unit = NULL;
	double named = at ? strtod(at + 2, &unit) : 0;
	if (model.vendor != VENDOR_INTEL)
		return NAN;
	return text_equal(unit, "GHz") ? named * 1e9 : host_tsc_frequency();
}

/* Arm's cores say how many operations they issue in a cycle. One figure cannot serve two kinds. */
static double count_slots(struct misread *misread, const pmu_vec *cores)
{
	int64_t common = 0;
	VEC_EACH(pmu, cores) {
		int64_t slots = 0;
		host_read_number(misread, &slots, PMU_FOLDER "/%s/caps/slots", (*pmu)->name);
		if (!slots || (common && slots != common))
			return NAN;
		common = slots;
	}
	return (double)common;
}

struct tally_error *circumstances_read(struct circumstances *circumstances, struct machine *machine,
				       struct event_list *events, const struct cpus *whole)
{
	const struct cpus *online = machine_online(machine);
	struct misread *misread = &machine->misread;
	struct cpus present;
	const pmu_vec *cores;
	struct surroundings *surroundings;
	TRY(machine_cores(machine, &cores));
	TRY_ALLOC(ARENA_NEW(&machine->arena, surroundings, 1));
	*surroundings = (struct surroundings){ machine, events,
					       cpu_identify(misread, cpus_next(online, 0)) };

	bool smt = smt_is_on(misread, cpus_next(online, 0)), filled, whole_cores = whole;
	if (smt && whole && cpus_count(whole) < cpus_count(online))
		count_parts(misread, *whole, "thread_siblings", &whole_cores);
	double packages = count_parts(misread, *online, "core_siblings", &filled),
	       dies = count_parts(misread, *online, "die_cpus", &filled);
	*circumstances = (struct circumstances){
		.cpu_id = *surroundings->id.text ? surroundings->id.text : NULL,
		.smt_on = smt,
		.core_wide = !smt || whole_cores,
		.system_tsc_freq = tsc_frequency(misread),
		.has_pmem = host_exists(misread, "/sys/firmware/acpi/tables/NFIT"),
		.slots = count_slots(misread, cores),
		.num_cpus = host_read_cpus(misread, &present, CPU_FOLDER "/present")
				    ? (double)cpus_count(&present)
				    : NAN,
		.num_cpus_online = cpus_count(online),
		.num_cores = smt ? count_parts(misread, *online, "thread_siblings", &filled)
				 : cpus_count(online),
		.num_dies = isnan(dies) ? packages : dies,
		.num_packages = packages,
		.may_hide_smt = !smt && cores->count && cpu_is_virtual(misread),
		.sources = count_sources,
		.context = surroundings,
	};
	return machine_check(machine, NULL);
}
