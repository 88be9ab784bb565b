#include "tools/inventory/entries.h"

#include <fnmatch.h>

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
	for (const char *const *pattern = listing->request.patterns; *pattern; pattern++) {
		const char *wanted_kind = kind_named(*pattern);
		if (text_equal(wanted_kind, kind) ||
		    ((!wanted_kind || text_equal(wanted_kind, "cache")) &&
		     (!name || contains(name, *pattern) || contains(alias, *pattern))))
			return true;
	}
	return !*listing->request.patterns;
}

const char *describe_with(struct report *texts, const char *description, const char *remark)
{
	return remark ? report_printf(texts, "%s%s(%s)", description ?: "", description ? " " : "",
				      remark)
		      : description;
}

struct tally_error *listing_add(struct listing *listing, list_entry_vec *entries,
				struct list_entry entry, const char *remark)
{
	entry.description = describe_with(&listing->report, entry.description, remark);
	TRY_ALLOC(LARGE_PUSH(entries, entry));
	return NULL;
}

struct tally_error *listing_tell_once(struct listing *listing, struct reason reason)
{
	if (texts_have(&listing->causes_told, reason.cause))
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
	listing->tried.events.count = 0;
	struct tally_error *error = event_list_parse(&listing->tried, &listing->machine, name);
	*availability = (struct availability){ 0 };
	if (error)
		return error_ignore_unless_memory(error);
	TRY(survey_events(&listing->survey, &listing->machine, &listing->tried, true));
	const struct event *found = listing->tried.events.items;
	if (!event_is_absent(found))
		*availability =
			(struct availability){ true, found->asked_name	       ? "user mode only"
						     : event_falls_back(found) ? "from rusage"
									       : NULL };
	else if (found->absence == TALLY_DENIED ||
		 (found->source == SOURCE_CORE && listing->survey.no_pmu) ||
		 listing->survey.access.level == ACCESS_NONE)
		return listing_tell_once(listing, found->why_absent);
	return NULL;
}
