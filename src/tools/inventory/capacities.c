#include "tools/inventory/capacities.h"

void capacities_free(struct capacities *found)
{
	report_free(&found->report);
	survey_free(&found->survey);
	machine_free(&found->machine);
}

static struct tally_error *add_row(struct arena *arena, capacity_row_vec *rows,
				   struct census_entry entry, const struct cpus *cpus)
{
	struct capacity_row row = { entry, cpus_format(arena, cpus) };
	TRY_ALLOC(row.cpus && VEC_PUSH(arena, rows, row));
	return NULL;
}

static bool are_alike(const struct census_entry *a, const struct census_entry *b)
{
	return a->pmu == b->pmu && a->status == b->status &&
	       a->capacity.free.general == b->capacity.free.general &&
	       a->capacity.free.fixed == b->capacity.free.fixed &&
	       a->capacity.pinnable.general == b->capacity.pinnable.general;
}

static struct tally_error *add_sets(struct arena *arena, capacity_row_vec *rows,
				    const census_vec *entries)
{
	struct cpus done = { 0 };
	VEC_EACH(entry, entries) {
		if (entry > entries->items && entry[-1].pmu != entry->pmu)
			done = (struct cpus){ 0 };
		if (cpus_has(&done, entry->cpu))
			continue;
		struct cpus alike = { 0 };
		for (const struct census_entry *other = entry;
		     other <= VEC_LAST(entries) && other->pmu == entry->pmu; other++) {
			if (are_alike(entry, other)) {
				cpus_add(&alike, other->cpu);
				cpus_add(&done, other->cpu);
			}
		}
		TRY(add_row(arena, rows, *entry, &alike));
	}
	return NULL;
}

static void add_notes(struct report *report, struct misread *misread, const census_vec *entries)
{
	bool has_core = false, held = false;
	const char *told = NULL;
	VEC_EACH(entry, entries) {
		has_core |= entry->pmu->core;
		held |= entry->status == TALLY_EXACT && capacity_is_shared(&entry->capacity);
		if (entry->status == TALLY_DENIED && !text_equal(told, entry->reason.cause))
			report_warn(report, told = entry->reason.cause, entry->reason.remedy);
	}
	if (!has_core)
		report_note(report, access_explain_no_pmu().cause, access_explain_no_pmu().remedy);
	if (held)
		report_note(report, "others hold some of the counters",
			    "'perftally holders' shows who");

	int64_t smt;
	if (has_core && host_read_number(misread, &smt, CPU_FOLDER "/smt/active") && smt)
		report_note(report,
			    "SMT is on: the figures are for each hardware thread, and some CPUs "
			    "offer more with it off",
			    NULL);
	struct cpus present, absent;
	host_read_cpus(misread, &present, CPU_FOLDER "/present");
	host_read_cpus(misread, &absent, CPU_FOLDER "/offline");
	cpus_intersect(&absent, &present);
	const char *list = report_keep(report, cpus_format(&report->arena, &absent));
	if (*list)
		report_note(report,
			    report_printf(report, "offline, and not measured: CPU %s", list), NULL);
}

struct tally_error *capacities_measure(struct capacities *found)
{
	struct arena *arena = &found->report.arena;
	census_vec entries = { 0 };
	TRY(survey_start(&found->survey));
	TRY(census_take(arena, &found->machine, &found->survey, NULL, &entries));
	for (size_t at = 0; at < entries.count;) {
		struct census_entry least = census_least(&entries, &at);
		TRY(add_row(arena, &found->pmus, least, &least.pmu->cpus));
	}
	TRY(add_sets(arena, &found->cpu_sets, &entries));
	add_notes(&found->report, &found->machine.misread, &entries);
	/* Starting libpfm takes longer than measuring a CPU. */
	found->wants_nominal |= !entries.count || !entries.items[0].pmu->core ||
				entries.items[0].status != TALLY_EXACT;
	if (found->wants_nominal)
		TRY(error_ignore_unless_memory(pfm_nominal_counters(arena, &found->nominal)));
	return machine_check(&found->machine, NULL);
}
