/* perftally list: the events and metrics that can really be counted here. */
#include "cli/common/delivery.h"
#include "report/escape.h"
#include "tools/inventory/listing.h"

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

struct list_call {
	struct delivery delivery;
	struct listing listing;
	bool only_names;
};

static void list_call_free(struct list_call *call)
{
	listing_free(&call->listing);
	delivery_free(&call->delivery);
}

static struct tally_error *take_option(void *state, const struct option_spec *option,
				       const char *argument)
{
	struct list_call *call = state;
	if (option->argument)
		return delivery_option(&call->delivery, option, argument);
	call->listing.request.all |= option->id == 'a';
	call->listing.request.verbose |= option->id == 'v';
	call->only_names |= option->id == OPTION_RAW_DUMP;
	return NULL;
}

static void add_row(struct listing *listing, struct table *table, const struct list_entry *entry)
{
	struct report *report = &listing->report;
	const char *description = entry->description;
	if (listing->request.verbose && entry->definition)
		description =
			report_printf(report, "%s [%s]", description ?: "", entry->definition);
	if (entry->left_out)
		description = describe_with(report, description, "cannot be counted here");
	report_row(report, table,
		   (struct cell[]){ cell_toned(cell_text(entry->name),
					       entry->left_out ? TONE_QUIET : TONE_PLAIN),
				    cell_toned(cell_text(entry->kind), TONE_QUIET),
				    cell_text(description), cell_text(entry->alias),
				    cell_text(entry->pmu), cell_text(entry->definition),
				    cell_text(entry->topic), cell_text(entry->errata),
				    cell_boolean(!entry->left_out) });
}

/* Metrics and their groups have the same columns as events, but their own keys in JSON. */
static void add_table(struct list_call *call, const char *key, const list_entry_vec *entries)
{
	bool events = entries == &call->listing.events;
	const struct column columns[] = {
		{ events ? "event" : "name", FOR_ALL, "name" },
		{ "kind", FOR_ALL },
		{ "description", FOR_ALL },
		{ "alias", FOR_MACHINES },
		{ "pmu", FOR_MACHINES },
		{ events ? "encoding" : "formula", FOR_MACHINES },
		{ events ? "topic" : "groups", FOR_MACHINES },
		{ "errata", FOR_MACHINES },
		{ "countable", FOR_MACHINES },
	};
	/* Thousands of rows are quicker without the cells that the format would not show. */
	struct table *table = report_table(&call->listing.report,
					   (struct table){ key, COLUMNS(columns),
							   audience_of(call->delivery.format),
							   .continues = !events });
	VEC_EACH(entry, entries)
		add_row(&call->listing, table, entry);
}

static struct tally_error *write_names(void *context, FILE *out)
{
	const struct listing *listing = context;
	const list_entry_vec *parts[] = { &listing->events, &listing->metrics, &listing->groups };
	for (size_t part = 0; part < COUNT_OF(parts); part++) {
		VEC_EACH(entry, parts[part]) {
			/* That of a PMU's event is only a part of its name. */
			const char *names[] = { entry->name, entry->pmu ? NULL : entry->alias };
			for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
				escape_write(names[i], ESCAPE_TERMINAL, out);
				fputc(' ', out);
			}
		}
	}
	fputc('\n', out);
	return NULL;
}

static struct tally_error *run(int argc, char **argv, struct ending *ending)
{
	(void)ending;
	AUTO(list_call_free) struct list_call call = { 0 };
	struct listing *listing = &call.listing;
	char **patterns;
	TRY(options_parse(&list_command, argc, argv, take_option, &call, &patterns));
	listing->request.patterns = (const char *const *)patterns;
	/* Scripts give a plain dump's names to -e. */
	listing->request.only_events = call.only_names && !*patterns;
	if (call.only_names && call.delivery.format_chosen)
		return usage_error(&list_command, "--format cannot go with --raw-dump");
	TRY(delivery_open(&call.delivery, STDOUT_FILENO));
	TRY(listing_gather(listing));
	if (call.only_names)
		return delivery_compose(&call.delivery, write_names, listing);
	add_table(&call, "events", &listing->events);
	add_table(&call, "metrics", &listing->metrics);
	add_table(&call, "metric_groups", &listing->groups);
	if (!listing->events.count && !listing->metrics.count && !listing->groups.count)
		report_note(&listing->report, "no event or metric that can be counted here matches",
			    listing->request.all
				    ? NULL
				    : "--all shows also those of this CPU that cannot");
	return delivery_send(&call.delivery, &listing->report);
}

const struct command list_command = {
	"list",
	"[PATTERN|hardware|cache|software|usage|pmu|vendor|tracepoint|metric|metricgroup]...",
	"Show the events and metrics that can be counted here",
	OPTIONS(options),
	.run = run,
};
