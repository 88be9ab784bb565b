#include "events/vendor.h"

#include <ctype.h>

#include "host/machine/cpu.h"

static struct tally_error *match_cores(struct vendor_tables *vendor, struct machine *machine,
				       struct event_list *list)
{
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	if (!list->lent_catalog) {
		TRY_ALLOC(list->own_catalog || ARENA_NEW(&list->arena, list->own_catalog, 1));
		catalog_close(list->own_catalog); /* as an earlier failure has left it */
		TRY(catalog_open(list->own_catalog));
	}
	struct catalog *catalog = list->lent_catalog ?: list->own_catalog;
	VEC_EACH(core, cores) {
		struct vendor_table table = { .core = *core };
		TRY(catalog_match(
			catalog, cpu_identify(&machine->misread, cpus_next(&(*core)->cpus, 0)).text,
			&table.model));
		if (table.model)
			TRY_ALLOC(VEC_PUSH(&list->arena, &vendor->tables, table));
	}
	return NULL;
}

struct tally_error *vendor_open(struct event_list *list, struct machine *machine,
				const struct vendor_tables **vendor)
{
	if (!list->vendor) {
		struct vendor_tables *opened;
		TRY_ALLOC(ARENA_NEW(&list->arena, opened, 1));
		TRY(machine_check(machine, match_cores(opened, machine, list)));
		list->vendor = opened;
	}
	*vendor = list->vendor;
	return NULL;
}

bool vendor_knows_core(const struct vendor_tables *vendor, const struct pmu *core)
{
	VEC_EACH(table, &vendor->tables)
		if (table->core == core)
			return true;
	return false;
}

bool vendor_is_core_event(const struct vendor_event *event)
{
	return !event->pmu || text_equal(event->pmu, "cpu") || text_after(event->pmu, "cpu_");
}

bool vendor_is_instance(const char *pmu, const char *kind)
{
	if (!*kind)
		return false;
	for (; *kind; kind++) {
		if (*kind == ',')
			pmu += strspn(pmu, "0123456789_");
		else if (*pmu++ != *kind)
			return false;
	}
	bool numbered =
		*pmu == '_' || (isdigit((unsigned char)*pmu) && !isdigit((unsigned char)kind[-1]));
	return !*pmu || (numbered && !pmu[strspn(pmu, "0123456789abcdef_")]);
}

static bool is_compatible(struct misread *misread, const char *pmu, const char *compatible)
{
	char identifier[128];
	if (!host_read(misread, identifier, sizeof(identifier), PMU_FOLDER "/%s/identifier", pmu))
		return false;
	/* A number here is no MIDR, and stands for no later revision. */
	return text_after(identifier, "0x") ? text_equal_any_case(identifier, compatible)
					    : cpu_id_matches(compatible, identifier);
}

bool vendor_counts_on(const struct vendor_table *table, const struct vendor_event *event,
		      const char *pmu)
{
	if (vendor_is_core_event(event))
		return text_equal(table->core->name, pmu) &&
		       (!event->pmu || text_equal(event->pmu, pmu));
	return vendor_is_instance(pmu, event->pmu) &&
	       (!event->compatible || is_compatible(table->core->misread, pmu, event->compatible));
}

struct vendor_event vendor_find(const struct vendor_tables *vendor, const char *name,
				const char *pmu)
{
	VEC_EACH(table, &vendor->tables) {
		size_t first = 0, count = model_find_event(table->model, name, &first);
		for (size_t i = first; i < first + count; i++) {
			struct vendor_event event = model_event(table->model, i);
			if (!pmu || vendor_counts_on(table, &event, pmu))
				return event;
		}
	}
	return (struct vendor_event){ 0 };
}

const char *vendor_find_pmu(const struct vendor_tables *vendor, const char *typed)
{
	VEC_EACH(table, &vendor->tables) {
		for (size_t i = 0; i < table->model->event_count; i++) {
			const char *pmu = model_event(table->model, i).pmu;
			if (pmu && (vendor_is_instance(typed, pmu) ||
				    vendor_is_instance(typed, text_after(pmu, "uncore_") ?: pmu)))
				return pmu;
		}
	}
	return NULL;
}

struct tally_error *vendor_add_names(const struct vendor_tables *vendor, const char *pmu,
				     struct arena *arena, string_vec *names)
{
	VEC_EACH(table, &vendor->tables) {
		for (size_t i = 0; i < table->model->event_count; i++) {
			struct vendor_event event = model_event(table->model, i);
			/* Few machines have the devices that must show an identifier. */
			if (pmu ? vendor_counts_on(table, &event, pmu) : !event.compatible)
				TRY_ALLOC(VEC_PUSH(arena, names, event.name));
		}
	}
	return NULL;
}
