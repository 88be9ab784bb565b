/* The catalog's events, for the PMUs of this machine. */
#pragma once

#include "events/catalog/catalog.h"
#include "events/event.h"

struct vendor_table {
	const struct catalog_model *model;
	const struct pmu *core; /* whose CPUs it matches */
};

struct vendor_tables {
	VEC(struct vendor_table) tables; /* none if the catalog does not know this CPU */
};

/* The catalog is opened when a list first needs it, and closed with the list. */
FALLIBLE vendor_open(struct event_list *list, struct machine *machine,
		     const struct vendor_tables **vendor);

bool vendor_knows_core(const struct vendor_tables *vendor, const struct pmu *core);
bool vendor_is_core_event(const struct vendor_event *event);

/*
 * The kernel numbers the instances of a device: uncore_imc_1, imx8_ddr0, ali_drw_2a000. A comma in
 * @kind stands for a number within the name: "hisi_sccl,ddrc" has hisi_sccl3_ddrc0.
 */
bool vendor_is_instance(const char *pmu, const char *kind);

/* Whether the PMU called @pmu counts @event, which is from @table. */
bool vendor_counts_on(const struct vendor_table *table, const struct vendor_event *event,
		      const char *pmu);

/* The event called @name that @pmu counts; with NULL, any. Has no name if none is. */
struct vendor_event vendor_find(const struct vendor_tables *vendor, const char *name,
				const char *pmu);

/* The catalog's name for the PMU that @typed would stand for if it were here, or NULL. */
const char *vendor_find_pmu(const struct vendor_tables *vendor, const char *typed);

/* Adds the names of the events that @pmu counts; with NULL, of all for this CPU. */
FALLIBLE vendor_add_names(const struct vendor_tables *vendor, const char *pmu, struct arena *arena,
			  string_vec *names);
