#include "tools/inventory/catalog_events.h"

#include "events/arm.h"
#include "events/vendor.h"

enum {
	MOST_TRIALS = 3,
};

/* Events of one PMU that use the same terms and fixed counters: if one opens, all do. */
struct event_class {
	const struct vendor_table *table;
	const char *kind; /* of PMU, as the catalog has it */
	const char *compatible;
	uint64_t shape;
	const char *instance; /* the first PMU that counts them, or NULL */
	unsigned trials;
	struct availability availability;
};

struct candidate {
	struct vendor_event event;
	const struct vendor_table *table;
};

static uint64_t shape_of(const struct vendor_event *event)
{
	uint64_t shape = event->counters >> 32;
	for (const char *at = event->terms; *at; at += *at == '=' ? strcspn(at, ",") : 1)
		shape = shape * 131 + (unsigned char)*at;
	return shape;
}

static struct tally_error *classify(struct listing *listing, const struct candidate *candidate,
				    struct event_class **class)
{
	const struct vendor_event *event = &candidate->event;
	uint64_t shape = shape_of(event);
	for (size_t i = listing->classes.count; i-- > 0;) {
		*class = listing->classes.items[i];
		if ((*class)->shape == shape && (*class)->table == candidate->table &&
		    text_equal((*class)->kind, event->pmu) &&
		    text_equal((*class)->compatible, event->compatible))
			return NULL;
	}
	struct arena *arena = &listing->report.arena;
	TRY_ALLOC(ARENA_NEW(arena, *class, 1) && VEC_PUSH(arena, &listing->classes, *class));
	**class = (struct event_class){ candidate->table, event->pmu, event->compatible, shape };
	VEC_EACH(pmu, machine_pmu_names(&listing->machine))
		if (!(*class)->instance && vendor_counts_on(candidate->table, event, *pmu))
			(*class)->instance = *pmu;
	return NULL;
}

static struct tally_error *try_candidate(struct listing *listing, const struct candidate *candidate,
					 struct availability *availability)
{
	const struct vendor_event *event = &candidate->event;
	const struct pmu *core = vendor_is_core_event(event) ? candidate->table->core : NULL;
	const struct arm_event *arm =
		core && pmu_is_arm_core(core) ? arm_event_by_name(event->name) : NULL;
	*availability = (struct availability){ 0 };
	if (arm && arm_support(core, arm->code) == ARM_MISSING)
		return NULL;
	struct event_class *class;
	TRY(classify(listing, candidate, &class));
	if (class->instance && !class->availability.works && class->trials++ < MOST_TRIALS)
		TRY(listing_try(
			listing,
			report_printf(&listing->report, "%s/%s/", class->instance, event->name),
			&class->availability));
	*availability = class->availability;
	return NULL;
}

/* A hybrid's table is there for each kind of core, and so holds the other kinds' events too. */
static bool is_own(const struct vendor_tables *vendor, const struct vendor_table *table,
		   const struct vendor_event *event)
{
	if (vendor_is_core_event(event))
		return table->core->assumed || vendor_counts_on(table, event, table->core->name);
	for (const struct vendor_table *earlier = vendor->tables.items; earlier < table; earlier++)
		if (earlier->model->tables == table->model->tables)
			return false;
	return true;
}

struct tally_error *listing_try_quickly(struct listing *listing, const char *name, const char *pmu,
					struct availability *availability)
{
	const struct vendor_tables *vendor;
	TRY(vendor_open(&listing->tried, &listing->machine, &vendor));
	bool known = false;
	VEC_EACH(table, &vendor->tables) {
		size_t first = 0, count = model_find_event(table->model, name, &first);
		for (size_t i = first; i < first + count; i++) {
			struct candidate candidate = { model_event(table->model, i), table };
			if (!is_own(vendor, table, &candidate.event) ||
			    (pmu && vendor_is_core_event(&candidate.event) &&
			     !text_equal(table->core->name, pmu)))
				continue;
			known = true;
			TRY(try_candidate(listing, &candidate, availability));
			if (availability->works)
				return NULL;
		}
	}
	return known ? NULL : listing_try(listing, name, availability);
}

/* The place in a table of the next event to list. Tables are merged in the order of names. */
struct cursor {
	struct candidate next;
	size_t index;
};

static void advance(const struct vendor_tables *vendor, struct cursor *cursor)
{
	const struct vendor_table *table = cursor->next.table;
	while (cursor->index < table->model->event_count) {
		cursor->next.event = model_event(table->model, cursor->index++);
		if (is_own(vendor, table, &cursor->next.event))
			return;
	}
	cursor->next.event.name = NULL;
}

/* One name's entry, as it is gathered from the tables. */
struct namesakes {
	struct candidate shown;
	struct availability availability;
	string_vec cores; /* that count it */
};

static struct tally_error *add_entry(struct listing *listing, const struct namesakes *namesakes)
{
	const struct vendor_event *event = &namesakes->shown.event;
	bool works = namesakes->availability.works;
	/* A device that any CPU may have is of no interest where it is not. */
	if (!event->name || (!works && event->compatible) ||
	    (!listing->request.all && (!works || event->deprecated)))
		return NULL;
	struct report *report = &listing->report;
	const char *description = listing->request.verbose ? event->description ?: event->brief
						   : event->brief ?: event->description;
	const char *pmu = event->pmu ?: namesakes->shown.table->core->name;
	if (namesakes->cores.count)
		pmu = text_list(&report->arena, &namesakes->cores, SIZE_MAX) ?: pmu;
	if (namesakes->cores.count && namesakes->cores.count < listing->machine.cores.count)
		description = describe_with(report, description,
					    report_printf(report, "only on %s", pmu));
	if (event->errata)
		description = describe_with(report, description,
					    report_printf(report, "errata: %s", event->errata));
	description = describe_with(report, description, event->deprecated ? "deprecated" : NULL);
	struct list_entry entry = { event->name,
				    "vendor",
				    description,
				    .pmu = pmu,
				    .definition = event->terms,
				    .topic = event->topic,
				    .errata = event->errata,
				    .left_out = !works };
	return listing_add(listing, &listing->events, entry, namesakes->availability.caveat);
}

static struct tally_error *gather(struct listing *listing, struct namesakes *namesakes,
				  const struct candidate *candidate)
{
	struct availability availability;
	TRY(try_candidate(listing, candidate, &availability));
	if (!namesakes->shown.event.name ||
	    (availability.works && !namesakes->availability.works)) {
		namesakes->shown = *candidate;
		namesakes->availability = availability;
	}
	if (availability.works && listing->machine.cores.count > 1 &&
	    vendor_is_core_event(&candidate->event))
		TRY_ALLOC(VEC_PUSH(&listing->report.arena, &namesakes->cores,
				   candidate->table->core->name));
	return NULL;
}

struct tally_error *list_vendor_events(struct listing *listing)
{
	const struct vendor_tables *vendor;
	TRY(vendor_open(&listing->tried, &listing->machine, &vendor));
	if (!vendor->tables.count && !listing->survey.no_pmu)
		report_note(&listing->report, "no catalog has this CPU's own events and metrics",
			    "'perftally catalog show' says how to get them");
	VEC(struct cursor) cursors = { 0 };
	VEC_EACH(table, &vendor->tables) {
		TRY_ALLOC(VEC_PUSH(&listing->report.arena, &cursors,
				   (struct cursor){ .next.table = table }));
		advance(vendor, VEC_LAST(&cursors));
	}
	for (struct namesakes namesakes = { 0 };;) {
		struct cursor *least = NULL;
		VEC_EACH(cursor, &cursors)
			if (cursor->next.event.name &&
			    (!least ||
			     strcasecmp(cursor->next.event.name, least->next.event.name) < 0))
				least = cursor;
		if (!least ||
		    !text_equal_any_case(least->next.event.name, namesakes.shown.event.name)) {
			TRY(add_entry(listing, &namesakes));
			namesakes = (struct namesakes){ 0 };
		}
		if (!least)
			return NULL;
		if (listing_wants(listing, "vendor", least->next.event.name, NULL))
			TRY(gather(listing, &namesakes, &least->next));
		advance(vendor, least);
	}
}
