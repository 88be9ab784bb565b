#include "tools/export/textfile.h"

#include <inttypes.h>

#include "host/sched.h"
#include "report/escape.h"

/* All samples of a name must stand together, under one heading. It is left out if they are none. */
struct family {
	FILE *out;
	char name[64];
	const char *help;
	bool begun;
};

struct label {
	const char *name, *value; /* it is left out if the value is NULL */
};

#define LABELS(...) ((const struct label[]){ __VA_ARGS__, { 0 } })

static struct family family_of(FILE *out, const char *start, const char *end, const char *help)
{
	struct family family = { out, .help = help };
	snprintf(family.name, sizeof(family.name), "perftally_%s_%s", start, end);
	return family;
}

/* printf() takes most of a round's time if it is given floating point throughout. */
static void write_number(long double value, FILE *out)
{
	if (value >= 0 && value < 0x1p64L && value == (uint64_t)value)
		fprintf(out, " %" PRIu64 "\n", (uint64_t)value);
	else
		fprintf(out, " %.15g\n", (double)value);
}

static void sample(struct family *family, const struct label *labels, long double value)
{
	FILE *out = family->out;
	if (!family->begun)
		fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
			family->name,
			text_equal(strrchr(family->name, '_'), "_total") ? "counter" : "gauge");
	family->begun = true;
	fputs_unlocked(family->name, out);
	char separator = '{';
	for (; labels && labels->name; labels++) {
		if (!labels->value)
			continue;
		putc_unlocked(separator, out);
		fputs_unlocked(labels->name, out);
		fputs_unlocked("=\"", out);
		escape_write(labels->value, ESCAPE_LABEL, out);
		putc_unlocked('"', out);
		separator = ',';
	}
	if (separator == ',')
		putc_unlocked('}', out);
	write_number(value, out);
}

static void single(FILE *out, const char *start, const char *end, long double value,
		   const char *help)
{
	struct family family = family_of(out, start, end, help);
	sample(&family, NULL, value);
}

static long double in_seconds(uint64_t nanoseconds)
{
	return (long double)nanoseconds / SECOND;
}

/* What is told of each event of each CPU and cgroup. Its value goes to one of the first five. */
enum facet {
	FACET_EVENTS,
	FACET_SECONDS,
	FACET_JOULES,
	FACET_BYTES,
	FACET_LEVEL,
	FACET_STATUS,
	FACET_COVERAGE,
	FACET_INEXACT,
	FACETS
};

static const struct {
	const char *name, *name_for_one_round, *help;
} facets[FACETS] = {
	{ "events_total", "round_events",
	  "Events counted. Absent if the last round has no value." },
	{ "clock_seconds_total", "round_clock_seconds", "Time counted by events that are clocks." },
	{ "energy_joules_total", "round_energy_joules", "Energy counted." },
	{ "data_bytes_total", "round_data_bytes", "Data counted." },
	{ "level", "level", "The reading of an event that is a level, in its own unit." },
	{ "status", "status", "What the last round's count is worth. Always 1." },
	{ "coverage_ratio", "coverage_ratio", "The share of the last round that was counted." },
	{ "inexact_rounds_total", NULL, "Rounds whose count was estimated, partial or missing." },
};

struct conversion {
	const char *unit;
	enum facet facet;
	double times, over;
};

/* To Prometheus's base units, from those that sysfs and the vendors' tables use. */
static struct conversion conversion_for(const struct watched_event *event)
{
	static const struct conversion known[] = {
		{ "", FACET_EVENTS, 1, 1 },	    { "ns", FACET_SECONDS, 1, 1e9 },
		{ "us", FACET_SECONDS, 1, 1e6 },    { "ms", FACET_SECONDS, 1, 1e3 },
		{ "Joules", FACET_JOULES, 1, 1 },   { "mJ", FACET_JOULES, 1, 1e3 },
		{ "Bytes", FACET_BYTES, 1, 1 },	    { "KiB", FACET_BYTES, 1 << 10, 1 },
		{ "MiB", FACET_BYTES, 1 << 20, 1 }, { "MB", FACET_BYTES, 1e6, 1 },
	};
	for (size_t i = 0; !event->level && i < COUNT_OF(known); i++)
		if (text_equal_any_case(event->unit, known[i].unit))
			return (struct conversion){ NULL, known[i].facet, known[i].times,
						    known[i].over };
	return (struct conversion){ *event->unit ? event->unit : NULL,
				    event->level ? FACET_LEVEL : FACET_EVENTS, 1, 1 };
}

/* One facet of one event. */
struct aspect {
	struct family *family;
	enum facet facet;
	const struct watched_event *event;
	size_t index;
	struct conversion conversion;
};

static void write_total(const struct aspect *aspect, struct label subject,
			const struct totals *totals)
{
	const struct total *total = &totals->events[aspect->index];
	struct conversion conversion = aspect->conversion;
	struct label event = { "event", aspect->event->name };
	if (!totals->shown || total->is_foreign)
		return;
	if (aspect->facet == FACET_STATUS)
		sample(aspect->family,
		       LABELS(subject, event, { "status", tally_status_name(total->status) }), 1);
	else if (aspect->facet == FACET_INEXACT)
		sample(aspect->family, LABELS(subject, event), total->inexact_rounds);
	else if (status_has_value(total->status) && aspect->facet == FACET_COVERAGE)
		sample(aspect->family, LABELS(subject, event), total->coverage);
	else if (status_has_value(total->status))
		sample(aspect->family, LABELS(subject, event, { "unit", conversion.unit }),
		       total->value * conversion.times / conversion.over);
}

static void write_cpus(const struct watch *watch, const struct aspect *aspect)
{
	for (size_t cpu = 0; cpu < watch->cpus.count; cpu++) {
		char number[24];
		snprintf(number, sizeof(number), "%zu", cpu);
		write_total(aspect, (struct label){ "cpu", number }, &watch->cpus.items[cpu]);
	}
}

static void write_cgroups(const struct watch *watch, const struct aspect *aspect)
{
	ROSTER_EACH(entry, &watch->roster)
		write_total(aspect, (struct label){ "cgroup", entry->name }, &entry->totals);
}

static void write_totals(const struct textfile *textfile, const char *of,
			 void (*write)(const struct watch *, const struct aspect *), FILE *out)
{
	const struct watch *watch = textfile->watch;
	for (enum facet facet = 0; facet < FACETS; facet++) {
		const char *name =
			textfile->one_round ? facets[facet].name_for_one_round : facets[facet].name;
		if (!name)
			continue;
		struct family family = family_of(out, of, name, facets[facet].help);
		for (size_t i = 0; i < watch->events.count; i++) {
			const struct watched_event *event = &watch->events.items[i];
			struct aspect aspect = { &family, facet, event, i, conversion_for(event) };
			if (facet > FACET_LEVEL || facet == aspect.conversion.facet)
				write(watch, &aspect);
		}
	}
}

static void write_roster(const struct roster *roster, FILE *out)
{
	size_t counted = 0, failed = 0;
	ROSTER_EACH(entry, roster) {
		counted += entry->id && entry->monitor;
		failed += entry->id && entry->failed;
	}
	struct family family =
		family_of(out, "export", "cgroups", "Cgroups that match, by what became of them.");
	sample(&family, LABELS({ "state", "counted" }), counted);
	sample(&family, LABELS({ "state", "failed" }), failed);
	sample(&family, LABELS({ "state", "over-limit" }), roster->left_out);
}

static void write_stocks(const census_vec *entries, bool only_free, struct family family)
{
	VEC_EACH(entry, entries) {
		if (entry->status != TALLY_EXACT || entry->unlimited)
			continue;
		char number[24];
		snprintf(number, sizeof(number), "%d", entry->cpu);
		struct label pmu = { "pmu", entry->pmu->name }, cpu = { "cpu", number };
		struct counter_stock stock =
			only_free ? entry->capacity.free : entry->capacity.total;
		sample(&family, LABELS(pmu, cpu, { "kind", "general" }), stock.general);
		sample(&family, LABELS(pmu, cpu, { "kind", "fixed" }),
		       __builtin_popcountll(stock.fixed));
	}
}

static void write_inventory(const struct inventory *inventory, FILE *out)
{
	single(out, "inventory", "timestamp_seconds", in_seconds(inventory->date),
	       "When free counters and holders were last looked at.");
	write_stocks(&inventory->counters, false,
		     family_of(out, "pmu", "counters",
			       "Hardware counters that an only user would get."));
	write_stocks(&inventory->counters, true,
		     family_of(out, "pmu", "free_counters",
			       "Hardware counters that nobody holds, not even this exporter."));
	if (!inventory->source)
		return;
	struct family family = family_of(out, "holder", "events",
					 "Enabled perf events, over all CPUs, by who holds them.");
	VEC_EACH(holding, &inventory->holdings)
		sample(&family,
		       LABELS({ "kind", holding->kind }, { "name", holding->name },
			      { "counter", holding->counter }, { "pinned", holding->pinned }),
		       holding->events);
	family = family_of(out, "holders", "complete", "1 unless some holders may be hidden.");
	sample(&family, LABELS({ "source", inventory->source }), inventory->complete);
}

static void write_state(const struct textfile *textfile, FILE *out)
{
	const struct watch *watch = textfile->watch;
	struct family family =
		family_of(out, "build", "info", "The version of perftally. Always 1.");
	sample(&family, LABELS({ "version", PERFTALLY_VERSION }), 1);
	single(out, "export", "timestamp_seconds", in_seconds(textfile->date),
	       "When this file was written.");
	single(out, "export", "round_seconds", in_seconds(watch->round_length),
	       "How long the last round was.");
	if (watch->roster.root)
		write_roster(&watch->roster, out);
	if (textfile->one_round)
		return;
	single(out, "export", "start_time_seconds", in_seconds(textfile->start_date),
	       "When the totals were 0.");
	single(out, "export", "interval_seconds", in_seconds(watch->request->interval),
	       "How often this file is replaced.");
	single(out, "export", "running", textfile->running,
	       "0 in the last file before the exporter ends.");
	single(out, "export", "rounds_total", watch->rounds, "Rounds that have ended.");
	single(out, "export", "replans_total", watch->replans,
	       "Times that all counters were opened anew.");
	single(out, "export", "write_failures_total", textfile->write_failures,
	       "Rounds whose file could not be written.");
}

struct tally_error *textfile_compose(void *context, FILE *out)
{
	const struct textfile *textfile = context;
	write_state(textfile, out);
	write_totals(textfile, "cpu", write_cpus, out);
	write_totals(textfile, "cgroup", write_cgroups, out);
	if (textfile->inventory->date)
		write_inventory(textfile->inventory, out);
	return NULL;
}
