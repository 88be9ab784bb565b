#include "tools/stat/passes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/lookup.h"
#include "host/storage/claims.h"
#include "host/storage/load.h"
#include "report/document.h"
#include "tools/stat/ranks.h"

enum {
	PLAN_BYTES_MAX = 16 << 20,
};

/* What tells @event from any other that a plan could have. NULL without memory. */
static const char *planned_name(struct arena *arena, const struct event *event)
{
	const char *name = event->asked_name ?: event->name;
	return event->filter ? arena_printf(arena, "%s if %s", name, event->filter) : name;
}

static void save_events(const struct stat_result *stat, struct report *report)
{
	static const struct column columns[] = { { "event", FOR_JSON }, { "pass", FOR_JSON } };
	report_field(report, "plan_for", cell_text(stat->request->saved.command));
	report_field(report, "options", cell_list(&stat->request->saved.options));
	struct table *table =
		report_table(report, (struct table){ "events", COLUMNS(columns), FOR_JSON });
	for (size_t i = 0; i < stat->events.events.count; i++) {
		const struct event *event = &stat->events.events.items[i];
		int pass = stat->arrangement.plan.pass_of[i];
		const char *name = report_keep(report, planned_name(&report->arena, event));
		/* What cannot be counted here gets its chance in the first. */
		struct cell number =
			pass == PASS_EVERY ? CELL_NO_VALUE : cell_number(MAX(pass, 0) + 1, 0);
		report_row(report, table, (struct cell[]){ cell_text_or_null(name), number });
	}
}

void stat_report_plan(const struct stat_result *stat, struct report *report)
{
	static const struct column columns[] = {
		{ "pass", FOR_ALL, .right = true },
		{ "pmu", FOR_ALL, .title = "PMU" },
		{ "pinned", FOR_MACHINES },
		{ "events", FOR_ALL },
	};
	const struct plan *plan = &stat->arrangement.plan;
	report->title = report_printf(report, "Plan: %zu pass%s", plan->passes,
				      plan->passes == 1 ? "" : "es");
	report_field(report, "passes", cell_number(plan->passes, 0));
	report_field(report, "lower_bound", cell_number(plan->lower_bound, 0));
	report_field(report, "plans_refused", cell_number(stat->arrangement.plans_refused, 0));
	report_field(report, "anchor",
		     plan->anchor ? cell_text(plan->anchor->name) : CELL_NO_VALUE);

	save_events(stat, report);

	struct table *table =
		report_table(report, (struct table){ "groups", COLUMNS(columns), FOR_ALL });
	VEC_EACH(group, &plan->groups) {
		if (plan->members.items[group->first].role == ROLE_WITNESS)
			continue;
		struct cell names = cell_list(NULL);
		for (size_t at = group->first; at < group->first + group->count; at++) {
			const struct member *member = &plan->members.items[at];
			const char *role = member->role == ROLE_ANCHOR	 ? " (anchor)"
					   : member->role == ROLE_HELPER ? " (helper)"
									 : "";
			names = cell_append(
				report, names,
				report_printf(report, "%s%s", member->event->name, role));
		}
		struct cell cells[] = {
			group->pass == PASS_EVERY ? cell_text("all")
						  : cell_number(group->pass + 1, 0),
			cell_text(group->pmu ? group->pmu->name : "software"),
			cell_boolean(group->pinned),
			names,
		};
		report_row(report, table, cells);
	}
}

struct tally_error *saved_plan_refuse(const struct saved_plan *saved, const char *why)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%.200s is no plan for %s: %s", saved->path,
			  saved->command, why),
		"perftally %s --save-plan FILE, with the options that choose the events",
		saved->command);
}

static void add_to_id(struct saved_plan *saved, const char *text, unsigned number)
{
	for (; *text; text++)
		saved->id = lookup_hash(saved->id + 1, (unsigned char)*text);
	saved->id = lookup_hash(saved->id + 1, number);
}

static void read_plan(struct saved_plan *saved, struct document *document, string_vec *options)
{
	size_t first = options->count;
	saved->passes = count_in(document->top, "passes");
	saved->anchor = text_in(document->top, "anchor");
	document_require(document,
			 text_equal(peek_in(document->top, "plan_for"), saved->command) &&
				 saved->passes >= 1 && saved->passes <= EVENT_COUNT_MAX,
			 "that did not write it");
	texts_in(document->top, "options", options);
	for (size_t i = first; i < options->count; i++)
		document_require(document,
				 text_after(options->items[i], "--") &&
					 !text_after(options->items[i], "--h"),
				 "one of its options is none");
	EACH_ROW(row, document->top, "events") {
		double pass = kind_in(row, "pass") == MEMBER_NUMBER ? number_in(row, "pass") : 0;
		struct planned_event event = { text_in(row, "event"), count_in(row, "pass") };
		document_require(document, event.name && pass >= 0 && pass <= saved->passes,
				 "an event has no name, or no such pass");
		DOCUMENT_PUSH(document, &saved->events, event);
		add_to_id(saved, event.name ?: "", event.pass);
	}
}

struct tally_error *saved_plan_load(struct saved_plan *saved, struct arena *arena,
				    string_vec *options)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	AUTO(document_close) struct document document = { 0 };
	char *text;
	size_t length;
	claim_input(saved->path);
	TRY(host_load_text(&scratch, saved->path, PLAN_BYTES_MAX, &text, &length));
	TRY(document_parse(&document, arena, text, length));
	if (!document.top.json)
		return saved_plan_refuse(saved, "it is not JSON");
	read_plan(saved, &document, options);
	TRY_ALLOC(!document.out_of_memory);
	if (document.damage)
		return saved_plan_refuse(saved, document.damage);
	if (saved->pass <= saved->passes)
		return NULL;
	return error_new(TALLY_ERROR_INVALID, "%.200s has no pass %" PRIu64 ": it has %u",
			 saved->path, saved->pass, saved->passes);
}

static struct tally_error *check_events(struct stat_result *stat)
{
	const struct saved_plan *saved = &stat->request->saved;
	const struct event *events = stat->events.events.items;
	size_t count = stat->events.events.count;
	for (size_t i = 0; i < MAX(count, saved->events.count); i++) {
		const char *here = i < count ? planned_name(&stat->arena, &events[i]) : "nothing";
		const char *planned =
			i < saved->events.count ? saved->events.items[i].name : "nothing";
		TRY_ALLOC(here);
		if (i < count && i < saved->events.count && text_equal(here, planned))
			continue;
		return error_advise(
			error_new(TALLY_ERROR_INVALID,
				  "%.200s is a plan for other events: it has %.80s where this run "
				  "has %.80s",
				  saved->path, planned, here),
			"leave the choice of events to the plan, and save it on a node of this "
			"kind, with the same -a or -C");
	}
	return NULL;
}

struct tally_error *stat_keep_to_pass(struct stat_result *stat)
{
	const struct saved_plan *saved = &stat->request->saved;
	TRY(check_events(stat));
	/* One of the kernel alone serves rotation, but is no measure of the work. */
	bool anchored = saved->anchor && !strstr(saved->anchor, ":k");
	for (size_t i = 0; i < saved->events.count; i++) {
		const struct planned_event *planned = &saved->events.items[i];
		if (anchored && stat->anchor == SIZE_MAX &&
		    text_equal(planned->name, saved->anchor))
			stat->anchor = i;
		else if (planned->pass && planned->pass != saved->pass)
			stat_leave_to_others(&stat->events.events.items[i], left_to_pass);
	}
	if (!anchored || stat->anchor != SIZE_MAX)
		return NULL;
	stat->anchor = stat->events.events.count;
	return stat_add_optional_events(&stat->events, stat->experiment.machine, saved->anchor);
}

void stat_describe_pass(const struct stat_result *stat, struct report *report)
{
	const struct saved_plan *saved = &stat->request->saved;
	const struct event *anchor = NULL, *events = stat->events.events.items;
	if (stat->anchor < stat->events.events.count && !event_is_absent(&events[stat->anchor]))
		anchor = &events[stat->anchor];
	struct reading work = reading_exact(0);
	VEC_EACH(row, &stat->outcome.results.rows)
		work = reading_sum(&work, anchor ? &row->counts[stat->anchor].reading
						 : &row->cpu_time.reading);
	struct work_check check = { 0 };
	work_check_add(&check, &(struct plan){ .anchor = anchor }, 0, 0);
	report_field(report, "plan", cell_printf(report, "%08" PRIx64, saved->id));
	report_field(report, "pass", cell_number(saved->pass, 0));
	report_field(report, "plan_passes", cell_number(saved->passes, 0));
	report_field(report, "work_event", cell_text(check.anchor));
	report_field(report, "work",
		     reading_has_value(&work) ? cell_number(work.value, 0) : CELL_NO_VALUE);
	report_field(report, "work_tolerance", cell_number(check.tolerance, 0));
}
