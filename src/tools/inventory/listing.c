#include "tools/inventory/listing.h"

#include "events/arm.h"
#include "events/generic.h"
#include "host/tracepoints.h"
#include "tools/inventory/catalog_events.h"
#include "tools/inventory/metrics.h"

void listing_free(struct listing *listing)
{
	free(listing->events.items);
	free(listing->metrics.items);
	free(listing->groups.items);
	report_free(&listing->report);
	book_close(&listing->book);
	survey_free(&listing->survey);
	event_list_free(&listing->tried);
	machine_free(&listing->machine);
}

static struct tally_error *add_if_it_works(struct listing *listing, const char *kind,
					   const char *name, const char *alias,
					   const char *description)
{
	struct availability availability = { 0 };
	if (listing_wants(listing, kind, name, alias))
		TRY(listing_try(listing, name, &availability));
	if (!availability.works)
		return NULL;
	return listing_add(listing, &listing->events,
			   (struct list_entry){ name, kind, description, alias },
			   availability.caveat);
}

static struct tally_error *list_generic(struct listing *listing)
{
	for (size_t i = 0; i < generic_event_count; i++) {
		const struct generic_event *event = &generic_events[i];
		const char *kind = event->source == SOURCE_CORE	      ? "hardware"
				   : event->source == SOURCE_SOFTWARE ? "software"
								      : "usage";
		TRY(add_if_it_works(listing, kind, event->name,
				    *event->other_name ? event->other_name : NULL,
				    event->description));
	}
	struct report *report = &listing->report;
	struct cache_event cache;
	for (unsigned at = 0; !listing->survey.no_pmu && cache_event_next(&at, &cache);)
		TRY(add_if_it_works(listing, "cache", report_printf(report, "%s", cache.name), NULL,
				    report_printf(report, "%s", cache.description)));
	return NULL;
}

static const char *describe_alias(struct listing *listing, const struct pmu *pmu, const char *alias)
{
	const struct arm_event *arm = pmu_is_arm_core(pmu) ? arm_event_by_name(alias) : NULL;
	const struct generic_event *generic = pmu->core ? generic_find(alias) : NULL;
	char terms[HOST_LINE_MAX] = "";
	if (arm || generic)
		return arm ? arm->description : generic->description;
	host_read(pmu->misread, terms, sizeof(terms), PMU_FOLDER "/%s/events/%s", pmu->name, alias);
	return report_printf(&listing->report, "%s", terms);
}

/* A PMU lists only events that it has, so the first that opens speaks for all. */
static struct tally_error *list_pmu(struct listing *listing, struct pmu *pmu)
{
	machine_describe_pmu(&listing->machine, pmu);
	struct availability first = { 0 };
	for (size_t i = 0, tries = 0; i < pmu->aliases.count && (first.works || tries < 3); i++) {
		const char *alias = pmu->aliases.items[i],
			   *name = report_printf(&listing->report, "%s/%s/", pmu->name, alias);
		if (!listing_wants(listing, "pmu", name, alias))
			continue;
		if (!first.works && ++tries)
			TRY(listing_try(listing, name, &first));
		if (!first.works)
			continue;
		struct list_entry entry = { name, "pmu", describe_alias(listing, pmu, alias), alias,
					    pmu->name };
		TRY(listing_add(listing, &listing->events, entry, first.caveat));
	}
	return NULL;
}

static struct tally_error *list_tracepoints(struct listing *listing)
{
	if (listing->survey.access.level != ACCESS_KERNEL)
		return listing_tell_once(listing, listing->survey.restriction);
	AUTO_CLOSE int tracefs = -1;
	string_vec names = { 0 };
	if (!tracepoints_match(&listing->machine.misread, &tracefs, &listing->report.arena, "*",
			       "*", &names))
		return listing_tell_once(
			listing, (struct reason){ "tracepoints are listed in /sys/kernel/tracing, "
						  "which cannot be read",
						  "run perftally with sudo" });
	struct list_entry entry = { NULL, "tracepoint", "Times that the kernel passed this point" };
	VEC_EACH(name, &names) {
		entry.name = *name;
		if (listing_wants(listing, entry.kind, entry.name, NULL))
			TRY(listing_add(listing, &listing->events, entry, NULL));
	}
	return NULL;
}

struct tally_error *listing_gather(struct listing *listing)
{
	TRY(survey_start(&listing->survey));
	TRY(list_generic(listing));
	VEC_EACH(name, machine_pmu_names(&listing->machine)) {
		struct pmu *pmu;
		TRY(machine_pmu(&listing->machine, *name, &pmu));
		if (pmu)
			TRY(list_pmu(listing, pmu));
	}
	if (listing_wants(listing, "vendor", NULL, NULL))
		TRY(list_vendor_events(listing));
	if (listing_wants(listing, "tracepoint", NULL, NULL))
		TRY(list_tracepoints(listing));
	if (!listing->request.only_events && (listing_wants(listing, "metric", NULL, NULL) ||
					      listing_wants(listing, "metricgroup", NULL, NULL)))
		TRY(list_metrics(listing));
	TRY_ALLOC(!listing->report.out_of_memory);
	return machine_check(&listing->machine, NULL);
}
