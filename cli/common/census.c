#include "cli/common/census.h"

#include "count/counters/census.h"
#include "events/nominal.h"
#include "host/files.h"

static const struct column columns[] = {
	{ "name", FOR_ALL, .title = "PMU" },
	{ "cpus", FOR_ALL, .title = "CPUs" },
	{ "general", FOR_ALL, .right = true },
	{ "free", FOR_ALL, .right = true },
	{ "free_if_pinned", FOR_ALL, .title = "free if pinned", .right = true },
	{ "fixed", FOR_ALL, .right = true },
	{ "fixed_free", FOR_ALL, .title = "fixed free", .right = true },
	{ "status", FOR_ALL },
	{ "remark", FOR_ALL },
};

static void add_row(struct report *report, struct table *table, const struct census_entry *entry,
		    const struct cpus *cpus)
{
	const struct capacity *capacity = &entry->capacity;
	const unsigned numbers[] = {
		capacity->total.general,
		capacity->free.general,
		capacity->pinnable.general,
		(unsigned)__builtin_popcountll(capacity->total.fixed),
		(unsigned)__builtin_popcountll(capacity->free.fixed),
	};
	struct cell cells[COUNT_OF(columns)] = { cell_text(entry->pmu->name),
						 cell_text(report_keep(
							 report,
							 cpus_format(&report->arena, cpus))) },
		    *cell = cells + 2;
	for (size_t i = 0; i < COUNT_OF(numbers); i++, cell++) {
		bool known = entry->status == TALLY_EXACT && !entry->unlimited;
		*cell = known ? cell_toned(cell_number(numbers[i], 0),
					   numbers[i] < numbers[i < 3 ? 0 : 3] ? TONE_WARNING
									       : TONE_PLAIN)
			      : CELL_NO_VALUE;
	}
	*cell++ = cell_toned(cell_text(tally_status_name(entry->status)),
			     tone_of_status(entry->status));
	*cell = cell_text(entry->unlimited ? "its events take no counter" : NULL);
	report_row(report, table, cells);
}

static bool are_alike(const struct census_entry *a, const struct census_entry *b)
{
	return a->pmu == b->pmu && a->status == b->status &&
	       a->capacity.free.general == b->capacity.free.general &&
	       a->capacity.free.fixed == b->capacity.free.fixed &&
	       a->capacity.pinnable.general == b->capacity.pinnable.general;
}

/* A row for each set of CPUs on which a PMU gave the same answer. */
static void add_sets(struct report *report, const census_vec *entries)
{
	struct table *table =
		report_table(report, (struct table){ "cpu_sets", COLUMNS(columns), FOR_ALL });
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
		add_row(report, table, entry, &alike);
	}
}

/* A row for each PMU, with the least that is free on any of its CPUs. */
static void add_pmus(struct report *report, const census_vec *entries)
{
	struct table *table =
		report_table(report, (struct table){ "pmus", COLUMNS(columns), FOR_JSON });
	for (size_t at = 0; at < entries->count;) {
		struct census_entry least = census_least(entries, &at);
		add_row(report, table, &least, &least.pmu->cpus);
	}
}

static struct tally_error *add_nominal(struct report *report)
{
	static const struct column nominal_columns[] = {
		{ "model", FOR_ALL },
		{ "general", FOR_ALL, .right = true },
		{ "fixed", FOR_ALL, .right = true },
	};
	nominal_vec models = { 0 };
	struct tally_error *error = pfm_nominal_counters(&report->arena, &models);
	if (error && error->code == TALLY_ERROR_MEMORY)
		return error;
	tally_error_free(error);
	struct table *table = report_table(
		report,
		(struct table){
			"nominal",
			"Nominal only: libpfm's constants for this model, which can be wrong",
			COLUMNS(nominal_columns),
			FOR_PEOPLE | FOR_JSON,
		});
	VEC_EACH(model, &models)
		report_row(
			report, table,
			(struct cell[]){
				cell_text(model->model),
				model->general < 0 ? CELL_NO_VALUE : cell_number(model->general, 0),
				model->fixed < 0 ? CELL_NO_VALUE : cell_number(model->fixed, 0),
			});
	return NULL;
}

static void add_notes(struct report *report, const census_vec *entries)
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

	char offline[HOST_LINE_MAX];
	int64_t smt;
	if (has_core && host_read_number(NULL, &smt, CPU_FOLDER "/smt/active") && smt)
		report_note(report,
			    "SMT is on: the figures are for each hardware thread, and some CPUs "
			    "offer more with it off",
			    NULL);
	struct cpus present, absent;
	if (host_read(NULL, offline, sizeof(offline), CPU_FOLDER "/present") &&
	    cpus_parse(offline, &present) &&
	    host_read(NULL, offline, sizeof(offline), CPU_FOLDER "/offline") &&
	    cpus_parse(offline, &absent)) {
		cpus_intersect(&absent, &present);
		if (cpus_count(&absent))
			report_note(report,
				    report_printf(report, "offline, and not measured: CPU %s",
						  report_keep(report, cpus_format(&report->arena,
										  &absent))),
				    NULL);
	}
}

struct tally_error *census_show(struct delivery *delivery, bool nominal)
{
	AUTO(machine_free) struct machine machine = { 0 };
	AUTO(survey_free) struct survey survey = { 0 };
	AUTO(report_free) struct report report = { 0 };
	census_vec entries = { 0 };
	TRY(delivery_open(delivery, STDOUT_FILENO));
	TRY(survey_start(&survey));
	TRY(census_take(&report.arena, &machine, &survey, NULL, &entries));
	add_pmus(&report, &entries);
	add_sets(&report, &entries);
	/* Starting libpfm takes longer than measuring a CPU. */
	if (nominal || !entries.count || !entries.items[0].pmu->core ||
	    entries.items[0].status != TALLY_EXACT)
		TRY(add_nominal(&report));
	add_notes(&report, &entries);
	return delivery_send(delivery, &report);
}
