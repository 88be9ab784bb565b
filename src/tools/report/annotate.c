/* Which functions are annotated, and what the reader should know. */
#include "tools/report/annotate.h"

#include <inttypes.h>

#include "base/text.h"
#include "report/complaints.h"
#include "sample/loops/routine.h"

enum {
	MOST_COMPLAINTS = 3, /* of one kind */
	MOST_SUGGESTIONS = 2000,
};

struct annotator {
	struct report *report;
	struct recorded *recorded;
	const struct annotate_request *request;
	struct annotations *result;
	size_t event;
	const struct whole *whole; /* of that */
	struct atlas atlas;
	struct site **ranked; /* its sites, the hottest first */
	struct lister lister;
	VEC(const struct site *) chosen;
	string_vec lineless;
};

/* NULL without memory; but once a name has been made, it stays. */
static const char *name_of(const struct site *site)
{
	return site->symbol ? module_symbol_name(site->module, site->symbol)
			    : module_name(site->module);
}

enum match {
	MATCH_NONE,
	MATCH_PART,
	MATCH_WHOLE,
	MATCH_LINKER_NAME,
};

/* "f" is all of "f(int)", "space::f" and "f.constprop.0". */
static enum match match(const struct site *site, const char *typed)
{
	if (!site->symbol || !site->self.samples || !*typed)
		return MATCH_NONE;
	if (text_equal(site->symbol->linker_name, typed))
		return MATCH_LINKER_NAME;
	const char *name = name_of(site), *found = strstr(name, typed);
	for (const char *at = found; at; at = strstr(at + 1, typed))
		if ((at == name || strchr(": ", at[-1])) && strchr("(.<@", at[strlen(typed)]))
			return MATCH_WHOLE;
	return found ? MATCH_PART : MATCH_NONE;
}

static struct tally_error *no_such_function(struct annotator *annotator, const char *typed)
{
	struct arena *arena = &annotator->report->arena;
	string_vec names = { 0 };
	for (size_t i = 0; i < annotator->atlas.sites.count && i < MOST_SUGGESTIONS; i++)
		if (annotator->ranked[i]->symbol)
			TRY_ALLOC(VEC_PUSH(arena, &names, name_of(annotator->ranked[i])));
	struct tally_error *error =
		error_new(TALLY_ERROR_INVALID, "no function '%.200s' has samples in %s", typed,
			  annotator->recorded->name);
	const char *nearest = text_nearest(arena, typed, &names);
	return nearest ? error_advise(error, "did you mean %s?", nearest)
		       : error_advise(error, "perftally report lists those that have; for an "
					     "inlined function, name its caller");
}

static struct tally_error *choose_named(struct annotator *annotator, const char *typed)
{
	size_t count = annotator->atlas.sites.count, most = annotator->request->most, matches = 0;
	for (size_t i = 0; i < count; i++)
		TRY_ALLOC(name_of(annotator->ranked[i]));
	for (enum match wanted = MATCH_LINKER_NAME; wanted && !matches; wanted--) {
		for (size_t i = 0; i < count; i++) {
			const struct site *site = annotator->ranked[i];
			if (match(site, typed) == wanted && (matches++ < most || !most) &&
			    !VEC_HAS(&annotator->chosen, site))
				TRY_ALLOC(VEC_PUSH(&annotator->report->arena, &annotator->chosen,
						   site));
		}
	}
	if (most && matches > most)
		REPORT_NOTE(annotator->report, "--top 0",
			    "%zu functions match '%s', of which the hottest are shown", matches,
			    typed);
	return matches ? NULL : no_such_function(annotator, typed);
}

static struct tally_error *choose_hottest(struct annotator *annotator)
{
	struct report *report = annotator->report;
	size_t most = annotator->request->most ?: SIZE_MAX, complaints = 0;
	for (size_t i = 0; i < annotator->atlas.sites.count && annotator->chosen.count < most;
	     i++) {
		const struct site *site = annotator->ranked[i];
		const char *obstacle = routine_obstacle(site);
		/* Unless all are asked for, a function with a few stray samples is not shown. */
		if (!site->self.samples ||
		    (annotator->chosen.count && most != SIZE_MAX && site->self.samples < 5))
			break;
		TRY_ALLOC(name_of(site));
		if (!obstacle)
			TRY_ALLOC(VEC_PUSH(&report->arena, &annotator->chosen, site));
		else if (complaints++ < MOST_COMPLAINTS)
			REPORT_NOTE(report, NULL, "%s (%.3g%%, in %s) is left out: %s",
				    name_of(site),
				    (double)whole_share(annotator->whole, site->self.period).value,
				    module_name(site->module), obstacle);
	}
	return NULL;
}

/* Its samples are taken to differ in weight as much as all do. */
static struct whole part_of(const struct whole *whole, struct weight part)
{
	double effective =
		whole_effective_samples(whole) * (double)part.samples / (double)whole->samples;
	return (struct whole){ part.samples, part.period,
			       (double)part.period * (double)part.period / effective,
			       whole->damage };
}

static struct tally_error *annotate(struct annotator *annotator, const struct site *site)
{
	struct report *report = annotator->report;
	const char *obstacle = routine_obstacle(site);
	if (obstacle)
		return error_new(TALLY_ERROR_UNSUPPORTED, "cannot annotate %.200s, in %s: %s",
				 name_of(site), module_path(site->module), obstacle);
	TRY(decoder_need(&annotator->lister.decoder));
	const struct whole *whole = annotator->whole;
	struct annotation annotation = { site, name_of(site), whole_share(whole, site->self.period),
					 part_of(whole, site->self) };
	TRY(listing_make(&annotation.listing, &annotator->lister, site));
	TRY_ALLOC(VEC_PUSH(&report->arena, &annotator->result->all, annotation));

	if (!annotation.listing.lines.count && !module_line_problem(site->module))
		TRY_ALLOC(VEC_PUSH(&report->arena, &annotator->lineless,
				   report_shorten(report, annotation.name, 60)));
	else if (!annotation.listing.lines.count && !annotator->request->no_source)
		recorded_tell_of_lines(report, site->module);
	unsigned undecoded = annotation.listing.undecoded;
	if (undecoded)
		REPORT_WARN(report,
			    report_printf(report,
					  "objdump -d --start-address=0x%" PRIx64
					  " --stop-address=0x%" PRIx64 " on %s",
					  site->symbol->start, site->symbol->end,
					  module_path(site->module)),
			    "the installed capstone cannot decode %u instruction%s of %s; they are "
			    "shown as bytes",
			    undecoded, plural(undecoded), annotation.name);
	return NULL;
}

static struct tally_error *tell_of_sources(const struct annotator *annotator)
{
	struct report *report = annotator->report;
	string_vec paths[SOURCE_NEWER + 1] = { 0 };
	VEC_EACH(file, &annotator->lister.sources->files)
		TRY_ALLOC(VEC_PUSH(&report->arena, &paths[(*file)->state], (*file)->path));
	const struct {
		const string_vec *items;
		const char *problem, *remedy;
		bool warns;
	} problems[] = {
		{ &annotator->lineless, "no source lines are known for",
		  "compile every file with -g" },
		{ &paths[SOURCE_MISSING], "the source is not found:", "--source FOLDER" },
		{ &paths[SOURCE_NEWER],
		  "the source is newer than the recorded binary, so its lines may have moved:",
		  "build and record again", true },
	};
	for (size_t i = 0; i < COUNT_OF(problems) && !annotator->request->no_source; i++) {
		if (!problems[i].items->count)
			continue;
		const char *list = text_list(&report->arena, problems[i].items, MOST_COMPLAINTS);
		REPORT_TELL(report, problems[i].warns, problems[i].remedy, "%s %s",
			    problems[i].problem, report_keep(report, list));
	}
	return NULL;
}

static void tell_of_skid(const struct annotator *annotator)
{
	const struct recorded_event *event =
		&annotator->recorded->sums.recording.events.items[annotator->event];
	bool by_kernel =
		event->attr.type == PERF_TYPE_SOFTWARE || event->attr.type == PERF_TYPE_TRACEPOINT;
	bool precise =
		!recorded_event_is_clock(event) && (by_kernel || event->attr.precise_ip >= 2);
	report_field(annotator->report, "precise", cell_boolean(precise));
	if (!precise && annotator->chosen.count)
		REPORT_NOTE(annotator->report, NULL,
			    "%s is not precise: a sample lands on the instruction after the one "
			    "that took the time, or a few later, and so perhaps on the next line",
			    event->name);
}

static struct tally_error *annotate_all(struct annotator *annotator)
{
	struct arena *arena = &annotator->report->arena;
	const struct annotate_request *request = annotator->request;
	const struct recorded *recorded = annotator->recorded;
	report_field(annotator->report, "event",
		     cell_text(recorded_event_name(recorded, annotator->event)));
	annotator->whole = &recorded->wholes[annotator->event];
	report_field(annotator->report, "samples", cell_number(annotator->whole->samples, 0));
	TRY(atlas_take(&annotator->atlas, arena, &recorded->sums, annotator->event));
	TRY_ALLOC(annotator->ranked = atlas_rank(&annotator->atlas, arena, false));
	if (!request->names.count)
		TRY(choose_hottest(annotator));
	VEC_EACH(name, &request->names)
		TRY(choose_named(annotator, *name));
	VEC_EACH(site, &annotator->chosen)
		TRY(annotate(annotator, *site));
	tell_of_skid(annotator);
	return tell_of_sources(annotator);
}

struct tally_error *annotations_report(const struct annotate_request *request,
				       struct annotations *result)
{
	struct report *report = &result->report;
	struct recorded *recorded = &result->recorded;
	*result =
		(struct annotations){ .sources = { request->folders, request->from.search.symfs } };
	TRY(recorded_load(recorded, &request->from, (struct sample_sums_request){ 0 }));
	result->sources.recording = text_equal(request->from.path, "-") ? NULL : recorded->name;

	struct annotator annotator = { report, recorded, request, result };
	annotator.lister = (struct lister){ &report->arena, &annotator.atlas, NULL,
					    &result->sources, request->unfolded };
	if (recorded_one_event(recorded, report, &annotator.event)) {
		struct tally_error *error = annotate_all(&annotator);
		decoder_free(annotator.lister.decoder);
		TRY(error);
	}
	annotations_export(report, result->all.items, result->all.count);
	recorded_notes(recorded, report, false);
	return NULL;
}

void annotations_free(struct annotations *result)
{
	report_free(&result->report);
	sources_free(&result->sources);
	recorded_free(&result->recorded);
}
