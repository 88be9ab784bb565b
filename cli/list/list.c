/* perftally list: the events and metrics that can really be counted here. */
#include "cli/list/list.h"

#include <fnmatch.h>

#include "events/arm.h"
#include "events/generic.h"
#include "events/tracepoint.h"
#include "host/files.h"
#include "report/escape.h"

enum {
	OPTION_RAW_DUMP = OPTION_LONG_ONLY,
};

static const struct option_spec options[] = {
	{ 'a', "all", NULL,
	  "also this CPU's events and metrics that are deprecated or cannot be counted here" },
	{ 'v', "long-desc", NULL, "longer descriptions, with encodings and formulas" },
	{ OPTION_RAW_DUMP, "raw-dump", NULL, "only the names, on one line, as perf gives them" },
	REPORT_OPTIONS,
};

enum {
	COLUMNS_FOR_PEOPLE = 3,
};

/* Metrics and their groups have the same columns, but their own keys in JSON. */
#define LIST_COLUMNS(name, definition, topic)                                                      \
	{                                                                                          \
		{ name, FOR_ALL, "name" }, { "kind", FOR_ALL }, { "description", FOR_ALL },        \
			{ "alias", FOR_MACHINES }, { "pmu", FOR_MACHINES },                        \
			{ definition, FOR_MACHINES }, { topic, FOR_MACHINES },                     \
			{ "errata", FOR_MACHINES },                                                \
		{                                                                                  \
			"countable", FOR_MACHINES                                                  \
		}                                                                                  \
	}

static const struct column event_columns[] = LIST_COLUMNS("event", "encoding", "topic"),
			   metric_columns[] = LIST_COLUMNS("name", "formula", "groups");

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct listing *listing = state;
	if (option->argument)
		return delivery_option(&listing->delivery, option, argument);
	listing->all |= option->id == 'a';
	listing->verbose |= option->id == 'v';
	listing->only_names |= option->id == OPTION_RAW_DUMP;
	return NULL;
}

static void listing_free(struct listing *listing)
{
	report_free(&listing->report);
	book_close(&listing->book);
	survey_free(&listing->survey);
	event_list_free(&listing->events);
	machine_free(&listing->machine);
	delivery_free(&listing->delivery);
}

static const char *kind_named(const char *pattern)
{
	static const char kinds[][2][13] = {
		{ "hardware", "hw" },	{ "cache", "hwcache" },	 { "software", "sw" },
		{ "usage", "tool" },	{ "pmu", "pmus" },	 { "tracepoint", "tp" },
		{ "vendor", "vendor" }, { "metric", "metrics" }, { "metricgroup", "metricgroups" },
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

bool listing_wants(const struct listing *listing, const char *kind, const char *name,
		   const char *alias)
{
	for (const char *const *pattern = listing->patterns; *pattern; pattern++) {
		const char *wanted_kind = kind_named(*pattern);
		if (text_equal(wanted_kind, kind) ||
		    ((!wanted_kind || text_equal(wanted_kind, "cache")) &&
		     (!name || contains(name, *pattern) || contains(alias, *pattern))))
			return true;
	}
	return !*listing->patterns;
}

const char *listing_remark(struct listing *listing, const char *description, const char *remark)
{
	return remark ? report_printf(&listing->report, "%s%s(%s)", description ?: "",
				      description ? " " : "", remark)
		      : description;
}

void listing_add(struct listing *listing, const struct entry *entry)
{
	if (listing->visit) {
		listing->visit(listing->visitor_state, entry);
		return;
	}
	const char *description = entry->description;
	if (listing->verbose && entry->definition)
		description = report_printf(&listing->report, "%s [%s]", description ?: "",
					    entry->definition);
	if (entry->left_out)
		description = listing_remark(listing, description, "cannot be counted here");
	report_row(&listing->report, listing->table,
		   (struct cell[]){ cell_toned(cell_text(entry->name),
					       entry->left_out ? TONE_QUIET : TONE_PLAIN),
				    cell_toned(cell_text(entry->kind), TONE_QUIET),
				    cell_text(description), cell_text(entry->alias),
				    cell_text(entry->pmu), cell_text(entry->definition),
				    cell_text(entry->topic), cell_text(entry->errata),
				    cell_boolean(!entry->left_out) });
	listing->rows++;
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

struct tally_error *listing_try(struct listing *listing, const char *name,
				struct availability *availability)
{
	listing->events.events.count = 0;
	struct tally_error *error = event_list_parse(&listing->events, &listing->machine, name);
	*availability = (struct availability){ 0 };
	if (error && error->code != TALLY_ERROR_MEMORY) {
		tally_error_free(error);
		return NULL;
	}
	TRY(error);
	TRY(survey_events(&listing->survey, &listing->machine, &listing->events, true));
	const struct event *found = listing->events.events.items;
	if (!event_is_absent(found))
		*availability =
			(struct availability){ true, found->asked_name	       ? "user mode only"
						     : event_falls_back(found) ? "from rusage"
									       : NULL };
	else if (found->absence == TALLY_DENIED ||
		 (found->source == SOURCE_CORE && listing->survey.no_pmu) ||
		 listing->survey.access.level == ACCESS_NONE)
		return tell_once(listing, found->why_absent);
	return NULL;
}

static struct tally_error *add_if_it_works(struct listing *listing, const char *kind,
					   const char *name, const char *alias,
					   const char *description)
{
	struct availability availability = { 0 };
	if (listing_wants(listing, kind, name, alias))
		TRY(listing_try(listing, name, &availability));
	if (availability.works)
		listing_add(listing, &(struct entry){ name, kind,
						      listing_remark(listing, description,
								     availability.caveat),
						      alias });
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
		if (first.works)
			listing_add(
				listing,
				&(struct entry){ name, "pmu",
						 listing_remark(listing,
								describe_alias(listing, pmu, alias),
								first.caveat),
						 alias, pmu->name });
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
		if (listing_wants(listing, "tracepoint", *name, NULL))
			listing_add(listing,
				    &(struct entry){ *name, "tracepoint",
						     "Times that the kernel passed this point" });
	return NULL;
}

/* Thousands of rows are quicker without the cells that the format would not show. */
static struct table *add_table(struct listing *listing, const char *key,
			       const struct column *columns)
{
	enum format format = listing->delivery.format;
	size_t count = format == FORMAT_JSON || format == FORMAT_CSV ? COUNT_OF(event_columns)
								     : COLUMNS_FOR_PEOPLE;
	return report_table(&listing->report,
			    (struct table){ key, .columns = columns, .column_count = count,
					    .audience = FOR_ALL,
					    .continues = listing->table != NULL });
}

static struct tally_error *gather(struct listing *listing)
{
	TRY(survey_start(&listing->survey));
	listing->table = add_table(listing, "events", event_columns);
	struct table *metrics = add_table(listing, "metrics", metric_columns),
		     *groups = add_table(listing, "metric_groups", metric_columns);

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
	/* Scripts give a plain dump's names to -e. */
	if (listing->only_names && !*listing->patterns)
		return machine_check(&listing->machine, NULL);
	if (listing_wants(listing, "metric", NULL, NULL) ||
	    listing_wants(listing, "metricgroup", NULL, NULL))
		TRY(list_metrics(listing, metrics, groups));
	return machine_check(&listing->machine, NULL);
}

struct tally_error *list_visit(const char *const *patterns, entry_visitor *visit, void *state)
{
	AUTO(listing_free)
	struct listing listing = { .patterns = patterns, .visit = visit, .visitor_state = state };
	return gather(&listing);
}

static void write_names(void *stream, const struct entry *entry)
{
	/* That of a PMU's event is only a part of its name. */
	const char *names[] = { entry->name, entry->pmu ? NULL : entry->alias };
	for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
		escape_write(names[i], ESCAPE_TERMINAL, stream);
		fputc(' ', stream);
	}
}

static struct tally_error *dump_names(void *context, FILE *out)
{
	struct listing *listing = context;
	listing->visit = write_names;
	listing->visitor_state = out;
	TRY(gather(listing));
	fputc('\n', out);
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	(void)ending;
	AUTO(listing_free) struct listing listing = { 0 };
	char **patterns;
	TRY(options_parse(&list_command, argc, argv, take_option, &listing, &patterns));
	listing.patterns = (const char *const *)patterns;
	if (listing.only_names && listing.delivery.format_chosen)
		return usage_error(&list_command, "--format cannot go with --raw-dump");
	TRY(delivery_open(&listing.delivery, STDOUT_FILENO));
	if (listing.only_names)
		return delivery_compose(&listing.delivery, dump_names, &listing);
	TRY(gather(&listing));
	if (!listing.rows)
		report_note(&listing.report, "no event or metric that can be counted here matches",
			    listing.all ? NULL : "--all shows also those of this CPU that cannot");
	return delivery_send(&listing.delivery, &listing.report);
}

const struct command list_command = {
	"list",
	"[PATTERN|hardware|cache|software|usage|pmu|vendor|tracepoint|metric|metricgroup]...",
	"Show the events and metrics that can be counted here",
	OPTIONS(options),
	.run = run,
};
