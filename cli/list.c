/* perftally list: the events that can really be counted here. */
#include <fnmatch.h>

#include "counters/survey.h"
#include "delivery.h"
#include "events/arm.h"
#include "events/generic.h"
#include "events/tracepoint.h"
#include "host/files.h"

static const struct option_spec options[] = { REPORT_OPTIONS };

static const struct column columns[] = {
	{ "event", FOR_ALL },
	{ "kind", FOR_ALL },
	{ "description", FOR_ALL },
	{ "alias", FOR_MACHINES },
};

struct listing {
	struct delivery delivery;
	char **patterns;
	struct machine machine;
	struct survey survey;
	struct event_list events;
	struct report report;
	struct table *table;
	string_vec causes_told;
};

static void listing_free(struct listing *listing)
{
	report_free(&listing->report);
	survey_free(&listing->survey);
	event_list_free(&listing->events);
	machine_free(&listing->machine);
	delivery_free(&listing->delivery);
}

static const char *kind_named(const char *pattern)
{
	static const char kinds[][2][11] = {
		{ "hardware", "hw" }, { "cache", "hwcache" }, { "software", "sw" },
		{ "usage", "tool" },  { "pmu", "pmus" },      { "tracepoint", "tp" },
	};
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_equal_any_case(pattern, kinds[i][0]) ||
		    text_equal_any_case(pattern, kinds[i][1]))
			return kinds[i][0];
	return NULL;
}

static bool contains(const char *text, const char *pattern)
{
	return text && (strpbrk(pattern, "*?[") ? fnmatch(pattern, text, FNM_CASEFOLD) == 0
						: strcasestr(text, pattern) != NULL);
}

/* A NULL @name asks whether any event of the kind could be wanted. */
static bool is_wanted(const struct listing *listing, const char *kind, const char *name,
		      const char *alias)
{
	for (char **pattern = listing->patterns; *pattern; pattern++) {
		const char *wanted_kind = kind_named(*pattern);
		if (text_equal(wanted_kind, kind) ||
		    ((!wanted_kind || text_equal(wanted_kind, "cache")) &&
		     (!name || contains(name, *pattern) || contains(alias, *pattern))))
			return true;
	}
	return !*listing->patterns;
}

static void add_row(struct listing *listing, const char *kind, const char *name, const char *alias,
		    const char *description)
{
	if (is_wanted(listing, kind, name, alias))
		report_row(&listing->report, listing->table,
			   (struct cell[]){ cell_text(name),
					    cell_toned(cell_text(kind), TONE_QUIET),
					    cell_text(description), cell_text(alias) });
}

static struct tally_error *tell_once(struct listing *listing, struct reason reason)
{
	VEC_EACH(told, &listing->causes_told)
		if (text_equal(*told, reason.cause))
			return NULL;
	TRY_ALLOC(VEC_PUSH(&listing->report.arena, &listing->causes_told, reason.cause));
	report_note(&listing->report,
		    report_printf(&listing->report, "some events are left out: %s", reason.cause),
		    reason.remedy);
	return NULL;
}

/* Opens the event as `stat` would. *@event is NULL if it cannot be counted. */
static struct tally_error *probe(struct listing *listing, const char *name,
				 const struct event **event)
{
	listing->events.events.count = 0;
	struct tally_error *error = event_list_parse(&listing->events, &listing->machine, name);
	*event = NULL;
	if (error && error->code != TALLY_ERROR_MEMORY) {
		tally_error_free(error);
		return NULL;
	}
	TRY(error);
	TRY(survey_events(&listing->survey, &listing->machine, &listing->events, true));
	const struct event *found = listing->events.events.items;
	if (!event_is_absent(found))
		*event = found;
	else if (found->absence == TALLY_DENIED ||
		 (found->source == SOURCE_CORE && listing->survey.no_pmu) ||
		 listing->survey.access.level == ACCESS_NONE)
		return tell_once(listing, found->why_absent);
	return NULL;
}

static const char *with_caveat(struct listing *listing, const struct event *event,
			       const char *description)
{
	if (event->asked_name)
		return report_printf(&listing->report, "%s (user mode only)", description);
	if (event_falls_back(event))
		return report_printf(&listing->report, "%s (from rusage)", description);
	return description;
}

static struct tally_error *add_if_it_works(struct listing *listing, const char *kind,
					   const char *name, const char *alias,
					   const char *description)
{
	const struct event *event = NULL;
	if (is_wanted(listing, kind, name, alias))
		TRY(probe(listing, name, &event));
	if (event)
		add_row(listing, kind, name, alias, with_caveat(listing, event, description));
	return NULL;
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
	host_read(terms, sizeof(terms), PMU_FOLDER "/%s/events/%s", pmu->name, alias);
	return report_printf(&listing->report, "%s", terms);
}

/* A PMU lists only events that it has, so the first that opens speaks for all. */
static struct tally_error *list_pmu(struct listing *listing, struct pmu *pmu)
{
	machine_describe_pmu(&listing->machine, pmu);
	const struct event *works = NULL;
	for (size_t i = 0, tries = 0; i < pmu->aliases.count && (works || tries < 3); i++) {
		const char *alias = pmu->aliases.items[i],
			   *name = report_printf(&listing->report, "%s/%s/", pmu->name, alias);
		if (!is_wanted(listing, "pmu", name, alias))
			continue;
		if (!works && ++tries)
			TRY(probe(listing, name, &works));
		if (works)
			add_row(listing, "pmu", name, alias,
				with_caveat(listing, works, describe_alias(listing, pmu, alias)));
	}
	return NULL;
}

static struct tally_error *list_tracepoints(struct listing *listing)
{
	if (listing->survey.access.level != ACCESS_KERNEL)
		return tell_once(listing, listing->survey.restriction);
	AUTO_CLOSE int tracefs = host_tracefs();
	string_vec names = { 0 };
	if (!tracepoints_match(tracefs, &listing->report.arena, "*", "*", &names))
		return tell_once(listing,
				 (struct reason){ "tracepoints are listed in /sys/kernel/tracing, "
						  "which cannot be read",
						  "run perftally with sudo" });
	VEC_EACH(name, &names)
		add_row(listing, "tracepoint", *name, NULL,
			"Times that the kernel passed this point");
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	(void)ending;
	AUTO(listing_free) struct listing listing = { 0 };
	TRY(options_parse(&list_command, argc, argv, delivery_option, &listing.delivery,
			  &listing.patterns));
	TRY(delivery_open(&listing.delivery, STDOUT_FILENO));
	TRY(survey_start(&listing.survey));
	listing.table = report_table(&listing.report,
				     (struct table){ "events", COLUMNS(columns), FOR_ALL });

	TRY(list_generic(&listing));
	VEC_EACH(name, machine_pmu_names(&listing.machine)) {
		struct pmu *pmu;
		TRY(machine_pmu(&listing.machine, *name, &pmu));
		if (pmu)
			TRY(list_pmu(&listing, pmu));
	}
	if (is_wanted(&listing, "tracepoint", NULL, NULL))
		TRY(list_tracepoints(&listing));
	if (listing.table && !listing.table->rows.count)
		report_note(&listing.report, "no event that can be counted here matches", NULL);
	return delivery_send(&listing.delivery, &listing.report);
}

const struct command list_command = {
	"list",
	"[PATTERN|hardware|cache|software|usage|pmu|tracepoint]...",
	"Show the events that can be counted here",
	OPTIONS(options),
	.run = run,
};
