/* A plan that is saved, and one pass of it in each launch of a job. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/lookup.h"
#include "cli/stat/stat.h"
#include "host/storage/claims.h"
#include "host/storage/load.h"
#include "report/jansson.h"

enum {
	PLAN_BYTES_MAX = 16 << 20,
};

static const char *command_of(const struct stat_job *job)
{
	return job->presenter->choose ? "topdown" : "stat";
}

struct tally_error *stat_remember_choice(struct stat_job *job, const struct option_spec *option,
					 const char *argument)
{
	if (!stat_chooses_events(option))
		return NULL;
	const char *word = arena_printf(&job->arena, "--%s%s%s", option->name, argument ? "=" : "",
					argument ?: "");
	TRY_ALLOC(word && VEC_PUSH(&job->arena, &job->saved.choices, word));
	return NULL;
}

/* What tells @event from any other that a plan could have. NULL without memory. */
static const char *planned_name(struct arena *arena, const struct event *event)
{
	const char *name = event->asked_name ?: event->name;
	return event->filter ? arena_printf(arena, "%s if %s", name, event->filter) : name;
}

void stat_save_plan(struct stat_job *job)
{
	static const struct column columns[] = { { "event", FOR_JSON }, { "pass", FOR_JSON } };
	struct report *report = &job->report;
	report_field(report, "plan_for", cell_text(command_of(job)));
	report_field(report, "options", cell_list(&job->saved.choices));
	struct table *table =
		report_table(report, (struct table){ "events", COLUMNS(columns), FOR_JSON });
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		int pass = job->arrangement.plan.pass_of[i];
		const char *name = planned_name(&report->arena, event);
		report->out_of_memory |= !name;
		/* What cannot be counted here gets its chance in the first. */
		report_row(report, table,
			   (struct cell[]){ cell_text_or_null(name),
					    pass == PASS_EVERY
						    ? CELL_NO_VALUE
						    : cell_number(MAX(pass, 0) + 1, 0) });
	}
}

static struct tally_error *no_plan(const struct stat_job *job, const char *why)
{
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%.200s is no plan for %s: %s", job->saved.path,
			  command_of(job), why),
		"perftally %s --save-plan FILE, with the options that choose the events",
		command_of(job));
}

static void add_to_id(struct saved_plan *saved, const char *text, unsigned number)
{
	for (; *text; text++)
		saved->id = lookup_hash(saved->id + 1, (unsigned char)*text);
	saved->id = lookup_hash(saved->id + 1, number);
}

static struct tally_error *read_events(struct stat_job *job, const struct jansson *call,
				       const json_t *events)
{
	struct saved_plan *saved = &job->saved;
	const json_t *row;
	for (size_t i = 0; (row = call->json_array_get(events, i)); i++) {
		const char *name = call->json_string_value(call->json_object_get(row, "event"));
		double pass = call->json_number_value(call->json_object_get(row, "pass"));
		if (!name || !(pass >= 0 && pass <= saved->passes))
			return no_plan(job, "an event has no name, or no such pass");
		struct planned_event event = { arena_copy(&job->arena, name), (unsigned)pass };
		TRY_ALLOC(event.name && VEC_PUSH(&job->arena, &saved->events, event));
		add_to_id(saved, event.name, event.pass);
	}
	return NULL;
}

static struct tally_error *read_plan(struct stat_job *job, const struct jansson *call,
				     const json_t *document, string_vec *words)
{
	struct saved_plan *saved = &job->saved;
	const json_t *options = call->json_object_get(document, "options"), *word;
	const char *anchor = call->json_string_value(call->json_object_get(document, "anchor"));
	double passes = call->json_number_value(call->json_object_get(document, "passes"));
	if (!text_equal(call->json_string_value(call->json_object_get(document, "plan_for")),
			command_of(job)) ||
	    !(passes >= 1 && passes <= EVENT_COUNT_MAX))
		return no_plan(job, "that did not write it");
	saved->passes = (unsigned)passes;
	TRY_ALLOC(!anchor || (saved->anchor = arena_copy(&job->arena, anchor)));
	for (size_t i = 0; (word = call->json_array_get(options, i)); i++) {
		const char *copy = arena_copy(&job->arena, call->json_string_value(word) ?: "");
		TRY_ALLOC(copy && VEC_PUSH(&job->arena, words, copy));
		if (!text_after(copy, "--") || text_after(copy, "--h"))
			return no_plan(job, "one of its options is none");
	}
	return read_events(job, call, call->json_object_get(document, "events"));
}

static struct tally_error *load_plan(struct stat_job *job, string_vec *words)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct jansson call;
	char *text;
	size_t length;
	TRY(jansson_load(&call));
	claim_input(job->saved.path);
	TRY(host_load_text(&scratch, job->saved.path, PLAN_BYTES_MAX, &text, &length));
	json_t *document = call.json_loadb(text, length, 0, &(json_error_t){ 0 });
	if (!document)
		return no_plan(job, "it is not JSON");
	struct tally_error *error = read_plan(job, &call, document, words);
	call.json_delete(document);
	return error;
}

struct replayer {
	struct stat_job *job;
	option_handler *handler;
	void *state;
};

/* A plan is data: it must not bring in, say, the command of --pre. */
static struct tally_error *replay_choice(void *state, const struct option_spec *option,
					 const char *argument)
{
	struct replayer *replayer = state;
	if (!stat_chooses_events(option))
		return no_plan(replayer->job, "it has an option that chooses no events");
	return replayer->handler(replayer->state, option, argument);
}

struct tally_error *stat_use_plan(struct stat_job *job, const struct command *command,
				  option_handler *handler, void *state)
{
	const struct saved_plan *saved = &job->saved;
	const struct usage_check checks[] = {
		{ saved->pass && !saved->path,
		  "--pass needs --use-plan FILE, which --save-plan FILE writes" },
		{ saved->path && !saved->pass, "--use-plan needs --pass K" },
		{ saved->path && (job->only_plan || job->experiment.run_each_pass ||
				  job->simulate || job->by_region),
		  "--pass cannot go with --plan, --save-plan, --passes, --simulate or --regions" },
	};
	TRY(usage_check(command, checks, COUNT_OF(checks)));
	if (!saved->path)
		return NULL;
	string_vec words = { 0 };
	TRY_ALLOC(VEC_PUSH(&job->arena, &words, command->name));
	TRY(load_plan(job, &words));
	if (saved->pass > saved->passes)
		return error_new(TALLY_ERROR_INVALID, "%.200s has no pass %" PRIu64 ": it has %u",
				 saved->path, saved->pass, saved->passes);
	/* Events that the user names again are checked against the plan's, as these will be. */
	if (saved->choices.count)
		return NULL;
	char **operands;
	TRY_ALLOC(VEC_PUSH(&job->arena, &words, NULL));
	return options_parse(command, (int)words.count - 1, (char **)words.items, replay_choice,
			     &(struct replayer){ job, handler, state }, &operands);
}

static struct tally_error *check_events(struct stat_job *job)
{
	const struct saved_plan *saved = &job->saved;
	size_t count = job->events.events.count;
	for (size_t i = 0; i < MAX(count, saved->events.count); i++) {
		const char *here = i < count
					   ? planned_name(&job->arena, &job->events.events.items[i])
					   : "nothing",
			   *planned = i < saved->events.count ? saved->events.items[i].name
							      : "nothing";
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

struct tally_error *stat_keep_to_pass(struct stat_job *job)
{
	struct saved_plan *saved = &job->saved;
	TRY(check_events(job));
	/* One of the kernel alone serves rotation, but is no measure of the work. */
	bool anchored = saved->anchor && !strstr(saved->anchor, ":k");
	saved->anchor_index = SIZE_MAX;
	for (size_t i = 0; i < saved->events.count; i++) {
		const struct planned_event *planned = &saved->events.items[i];
		if (anchored && saved->anchor_index == SIZE_MAX &&
		    text_equal(planned->name, saved->anchor))
			saved->anchor_index = i;
		else if (planned->pass && planned->pass != saved->pass)
			stat_leave_to_others(&job->events.events.items[i], left_to_pass);
	}
	if (!anchored || saved->anchor_index != SIZE_MAX)
		return NULL;
	saved->anchor_index = job->events.events.count;
	return stat_add_optional_events(job, saved->anchor);
}

void stat_describe_pass(struct stat_job *job)
{
	const struct saved_plan *saved = &job->saved;
	struct report *report = &job->report;
	const struct event *anchor = saved->anchor_index < job->events.events.count
					     ? &job->events.events.items[saved->anchor_index]
					     : NULL;
	anchor = anchor && !event_is_absent(anchor) ? anchor : NULL;
	struct reading work = reading_exact(0);
	VEC_EACH(row, &job->outcome.results.rows)
		work = reading_sum(&work, anchor ? &row->counts[saved->anchor_index].reading
						 : &row->cpu_time.reading);
	struct work_check check = { 0 };
	work_check_add(&check, &(struct plan){ .anchor = anchor }, 0, 0);
	report_field(report, "plan", cell_text(report_printf(report, "%08" PRIx64, saved->id)));
	report_field(report, "pass", cell_number(saved->pass, 0));
	report_field(report, "plan_passes", cell_number(saved->passes, 0));
	report_field(report, "work_event", cell_text(check.anchor));
	report_field(report, "work",
		     reading_has_value(&work) ? cell_number(work.value, 0) : CELL_NO_VALUE);
	report_field(report, "work_tolerance", cell_number(check.tolerance, 0));
}
