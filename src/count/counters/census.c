#include "count/counters/census.h"

#include <errno.h>

enum {
	MORE_THAN_ANY_PMU = 32,
};

struct census {
	struct arena *arena;
	struct machine *machine;
	const struct survey *survey;
	const struct cpus *gently_on; /* or NULL */
	census_vec *entries;
	struct cpu_model model;
	struct tour tour;
};

static struct tally_error *measure(struct census *census, struct pmu *pmu,
				   struct census_entry *entry)
{
	const struct survey *survey = census->survey;
	if (survey->access.level == ACCESS_NONE) {
		entry->status = access_status(&survey->access);
		entry->reason = survey->restriction;
		return NULL;
	}
	struct site site = pmu->core ? tour_visit(&census->tour, entry->cpu)
				     : (struct site){ .pid = -1, .cpu = entry->cpu };
	struct tally_error *error = capacity_measure(census->machine, &census->model, pmu, site,
						     !census->gently_on, &entry->capacity);
	int number = error ? error->system_error : 0;
	if (error && number != EACCES && number != ENODEV)
		return error;
	tally_error_free(error);

	entry->unlimited = entry->capacity.total.general >= MORE_THAN_ANY_PMU && !pmu->core;
	if (number == EACCES) {
		entry->status = TALLY_DENIED;
		return access_explain(census->arena, EACCES, 0, "counting a whole CPU or device",
				      &entry->reason);
	}
	if (number || !(entry->capacity.total.general || entry->capacity.total.fixed)) {
		entry->status = TALLY_UNSUPPORTED;
		entry->reason.cause =
			number ? "the CPU went offline" : "no event of ours opens on it";
	}
	return NULL;
}

static struct tally_error *add_pmu(struct census *census, struct pmu *pmu)
{
	struct counter_stock total = { 0 };
	CPU_EACH(cpu, &pmu->cpus) {
		if (census->gently_on && !cpus_has(census->gently_on, cpu))
			continue;
		struct census_entry entry = { pmu, cpu, .capacity.total = total };
		TRY(measure(census, pmu, &entry));
		/* One that failed halfway has found only some of them. */
		total = entry.status == TALLY_EXACT ? entry.capacity.total : total;
		/* Where sysfs shows no PMU and none answers, there is none. */
		if (pmu->assumed && entry.status != TALLY_EXACT)
			return NULL;
		TRY_ALLOC(VEC_PUSH(census->arena, census->entries, entry));
	}
	return NULL;
}

static struct tally_error *add_pmus(struct census *census)
{
	const pmu_vec *cores;
	TRY(machine_cores(census->machine, &cores));
	VEC_EACH(pmu, cores)
		TRY(add_pmu(census, *pmu));
	tour_end(&census->tour);
	VEC_EACH(name, machine_pmu_names(census->machine)) {
		struct pmu *pmu;
		TRY(machine_pmu(census->machine, *name, &pmu));
		if (pmu && pmu->system_wide && !pmu_name_is_tracer(pmu->name))
			TRY(add_pmu(census, pmu));
	}
	return NULL;
}

struct tally_error *census_take(struct arena *arena, struct machine *machine,
				const struct survey *survey, const struct cpus *gently_on,
				census_vec *entries)
{
	struct census census = { arena, machine, survey, gently_on, entries };
	census.model = cpu_model_read(&machine->misread);
	struct tally_error *error = add_pmus(&census);
	tour_end(&census.tour);
	return machine_check(machine, error);
}

struct census_entry census_least(const census_vec *entries, size_t *at)
{
	struct census_entry least = entries->items[*at];
	for (; *at < entries->count && entries->items[*at].pmu == least.pmu; ++*at) {
		const struct census_entry *entry = &entries->items[*at];
		if (least.status != TALLY_EXACT)
			least = *entry;
		else if (entry->status == TALLY_EXACT)
			capacity_keep_least(&least.capacity, &entry->capacity);
	}
	return least;
}
