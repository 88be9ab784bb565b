#include "tools/stat/stat.h"

#include "count/counters/survey.h"
#include "count/tune/probes.h"
#include "host/machine/tenants.h"
#include "lib/regions/summary.h"
#include "tools/stat/events.h"
#include "tools/stat/regions.h"
#include "tools/stat/substitutes.h"

struct stat_state {
	struct book book; /* unless the request has one */
	struct probes probes;
	struct supervisor supervisor; /* likewise */
	struct survey survey;
};

void stat_result_free(struct stat_result *stat)
{
	struct stat_state *state = stat->state;
	if (stat->regions)
		summary_free(stat->regions);
	outcome_free(&stat->outcome);
	arrangement_free(&stat->arrangement);
	if (stat->request && stat->request->metrics.chosen)
		arena_free(&stat->binding.set.arena);
	else
		binding_free(&stat->binding);
	if (state) {
		supervisor_free(&state->supervisor);
		survey_free(&state->survey);
		probes_remove(&state->probes);
	}
	event_list_free(&stat->events);
	if (state)
		book_close(&state->book);
	arena_free(&stat->arena);
}

static void start(const struct stat_request *request, struct stat_result *stat)
{
	stat->request = request;
	stat->experiment = request->experiment;
	stat->experiment.target.kind = stat_target_kind(request);
	stat->experiment.plan = &stat->arrangement.plan;
	stat->supervisor = request->supervisor;
	stat->anchor = SIZE_MAX;
}

static struct tally_error *fit_to_access(struct stat_result *stat, struct survey *survey)
{
	TRY(survey_start(survey));
	TRY(survey_events(survey, stat->experiment.machine, &stat->events,
			  stat->request->method.by_region ||
				  experiment_can_use_accounts(&stat->experiment)));
	stat->restriction = survey->restriction;
	stat->widened = survey->widened;
	if (survey->access.level == ACCESS_NONE && stat->experiment.target.kind != TARGET_COMMAND)
		return error_advise(error_new(TALLY_ERROR_DENIED, "%s", survey->restriction.cause),
				    "%s", survey->restriction.remedy);
	if (stat->request->events.unasked)
		VEC_EACH(event, &stat->events.events)
			event->optional |=
				event_is_absent(event) && !text_equal(event->meaning, "cycles");
	return NULL;
}

/* For passes with a run each. More passes than that take turns in one. */
static size_t runs_to_spare(const struct stat_request *request)
{
	const struct stat_method *method = &request->method;
	if (method->limits_runs)
		return method->spare_runs;
	/* A program that marks regions makes its own plan, and ours only has to match it. */
	return request->experiment.run_each_pass || method->only_plan || method->by_region
		       ? SIZE_MAX
		       : 0;
}

static struct tally_error *make_plan(struct stat_result *stat)
{
	const struct stat_request *request = stat->request;
	struct experiment *experiment = &stat->experiment;
	pair_vec ties = { 0 }, wishes = { 0 };
	TRY(stat_find_derivations(stat));
	TRY(binding_tie(&stat->binding, &stat->arena, &ties,
			request->metrics.no_groups ? NULL : &wishes));
	VEC_EACH(derivation, &stat->derivations) {
		struct event_pair pair = { derivation->other, derivation->event };
		TRY_ALLOC(!derivation_has_other(derivation) || VEC_PUSH(&stat->arena, &ties, pair));
	}
	/* What runs already may have counters of its own, or be counted by others. */
	bool yields = experiment->target.kind != TARGET_COMMAND &&
		      request->method.pinning == PIN_IF_NEEDED;
	struct arrange_options options = { yields ? PIN_NEVER : request->method.pinning, ties,
					   wishes, runs_to_spare(request) ?: 1 };
	TRY(arrange(&stat->arrangement, experiment->machine, &stat->events, options));
	if (request->method.limits_runs)
		experiment->run_each_pass =
			stat->arrangement.exact_runs <= request->method.spare_runs;
	/* A living thread's row can have a clock, but no hardware counts for it to vouch for. */
	if (experiment->split.threads || !stat->arrangement.plan.has_witness ||
	    !host_perf_has_one_context())
		return NULL;
	return plan_make_clock_witness(&stat->arrangement.plan);
}

static struct tally_error *count(struct stat_result *stat)
{
	const struct stat_request *request = stat->request;
	const struct stat_method *method = &request->method;
	TRY_ALLOC(ARENA_NEW(&stat->arena, stat->state, 1));
	struct stat_state *state = stat->state;
	if (stat_has_metrics(request) && !request->metrics.book)
		TRY(book_open(&state->book, stat->experiment.machine));
	TRY(stat_settle_events(stat, request->metrics.book ?: &state->book));
	/* First, or the supervisor would take their guardian for one of the command's processes. */
	TRY(probes_create(&state->probes, &stat->events));
	if (!stat->supervisor) {
		TRY(supervisor_start(&state->supervisor));
		stat->supervisor = &state->supervisor;
	}
	if (method->simulate)
		TRY(stat_find_derivations(stat));
	else
		TRY(fit_to_access(stat, &state->survey) ?: make_plan(stat));
	if (method->only_plan)
		return NULL;
	if (method->sync)
		sync();
	if (method->simulate)
		return stat_simulate(stat);
	if (method->by_region)
		return stat_run_regions(stat);
	return experiment_run(&stat->experiment, stat->supervisor, &stat->outcome);
}

static struct tally_error *finish(struct stat_result *stat, struct tally_error *error)
{
	const struct outcome *outcome = &stat->outcome;
	stat->ending.signal = outcome->interrupted_by;
	stat->ending.status = !error		     ? exit_status_of(outcome->wait_status)
			      : outcome->not_started ? exit_status_unstarted(error)
						     : EXIT_OWN_FAILURE;
	return error;
}

struct tally_error *stat_run(const struct stat_request *request, struct stat_result *stat)
{
	start(request, stat);
	return finish(stat, count(stat));
}

struct tally_error *stat_from_accounts(const struct stat_request *request,
				       const struct child *command, int interrupted_by,
				       struct reason disturbance, struct stat_result *stat)
{
	start(request, stat);
	TRY(stat_add_optional_events(&stat->events, stat->experiment.machine,
				     "task-clock,context-switches,voluntary-switches,page-faults,"
				     "wall-time,user-time,system-time"));
	VEC_EACH(event, &stat->events.events) {
		event->source = SOURCE_USAGE;
		event->codes.count = 0;
	}
	TRY(make_plan(stat));
	return finish(stat, stat_read_accounts(stat, command, interrupted_by, disturbance));
}
