#include "tools/diff/diff.h"

#include <sys/param.h>

#include "base/text.h"
#include "base/words.h"
#include "host/process/streams.h"
#include "host/sched.h"
#include "host/storage/scratch.h"
#include "report/complaints.h"
#include "sample/record/record.h"
#include "sample/samples/wall_time.h"
#include "tools/common/membership.h"

enum {
	MISSING_PERCENT_MAX = 1, /* of the samples, for a recording to count as whole */
	SAMPLES_OF_SHORT_RUN = 600,
};

static bool count_the_same(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2;
}

static bool have_same_modes(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel;
}

/* The first recording decides. */
static struct tally_error *choose_event(struct diff_result *result, struct recorded *recorded,
					size_t *event)
{
	const struct recorded *first = &result->firsts[SIDE_BEFORE];
	if (recorded == first) {
		/* Waits are timed, so none at all is an amount too. */
		for (size_t i = 0; i < recorded->sums.recording.events.count; i++)
			if (recorded->sums.totals[i].is_timed &&
			    text_equal(result->request->choice.event,
				       recorded_event_name(recorded, i))) {
				*event = i;
				return NULL;
			}
		if (recorded_one_event(recorded, &result->report, event) ||
		    result->request->runs_commands || result->has_sleeps)
			return NULL;
		return error_new(TALLY_ERROR_INVALID, "%s has no samples to compare",
				 recorded->name);
	}
	const struct perf_event_attr *wanted = &result->event->attr;
	bool other_modes = false;
	for (*event = 0; *event < recorded->sums.recording.events.count; ++*event) {
		const struct perf_event_attr *attr =
			&recorded->sums.recording.events.items[*event].attr;
		if (count_the_same(wanted, attr) && have_same_modes(wanted, attr))
			return NULL;
		other_modes |= count_the_same(wanted, attr);
	}
	return error_advise(
		error_new(TALLY_ERROR_INVALID, "%s has samples of %s, and %s of %s: %s",
			  first->name, result->event->name, recorded->name,
			  recorded_event_name(
				  recorded, recorded->events.count ? recorded->events.items[0] : 0),
			  other_modes ? "they differ in whether user and kernel mode count"
				      : "different events cannot be compared"),
		"record both with the same -e, as the same user");
}

static struct tally_error *add_event(struct diff *diff, enum side side, size_t round,
				     struct sample_sums *sums, size_t event)
{
	if (sums->totals[event].is_timed) {
		sample_sums_credit_callers(sums, event);
		diff->gap = sample_sums_missing_time(sums) ?: diff->gap;
	}
	return diff_add(diff, side, round, sums, event);
}

static struct tally_error *add_recording(struct diff_result *result, enum side side,
					 const char *path)
{
	AUTO(recorded_free) struct recorded later = { 0 };
	const struct diff_request *request = result->request;
	struct recorded *recorded = result->rounds ? &later : &result->firsts[side];
	struct recorded_choice choice = { path, request->choice.event, request->choice.search,
					  request->choice.window };
	if (request->runs_commands) {
		choice.name = side == SIDE_BEFORE ? "the first run before" : "the first run after";
		choice.event = event_is_of_waits(choice.event) ? choice.event : NULL;
	}
	size_t event = 0;
	TRY(recorded_load(recorded, &choice, (struct sample_sums_request){ 0 }));
	result->has_sleeps &= recorded_has_waits(recorded);
	TRY(choose_event(result, recorded, &event));
	result->event = result->event ?: &recorded->sums.recording.events.items[event];
	struct sample_sums *sums = &recorded->sums;
	result->damaged |= sums->recording.damage != NULL;
	if (sums->recording.damage)
		result->diff.gap = result->sleeps.gap = "a recording is damaged";
	else if (sums->has_shed)
		result->diff.gap = "a program could not be recorded";
	else if ((sums->lost + sums->throttles) * 100 > sums->samples * MISSING_PERCENT_MAX)
		result->diff.gap = "the kernel lost or held back more than 1% of a run's samples";
	if (result->has_sleeps)
		TRY(add_event(&result->sleeps, side, result->rounds, sums,
			      sample_sums_wall_event(sums, WALL_PART_ASLEEP)));
	return add_event(&result->diff, side, result->rounds, sums, event);
}

static struct tally_error *add_round(struct diff_result *result, const char *const paths[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		TRY(add_recording(result, side, paths[side]));
	result->rounds++;
	return NULL;
}

struct runner {
	const struct diff_request *request;
	struct diff_result *result;
	struct arena arena;
	struct machine machine;
	struct supervisor supervisor;
	struct replay input;
	struct streams streams;
	struct scratch_folder folder;
	char *const *argv[SIDES];
	const char *paths[SIDES];
	bool has_warned;
	uint64_t fast_frequency, most_samples; /* of the warm-up runs */
};

static void runner_free(struct runner *runner)
{
	streams_free(&runner->streams);
	scratch_folder_free(&runner->folder);
	replay_free(&runner->input);
	supervisor_free(&runner->supervisor);
	machine_free(&runner->machine);
	arena_free(&runner->arena);
}

/* Every run would say much the same, so only the first that has any is heard. */
static void pass_on_warnings(struct runner *runner, const struct record_outcome *outcome)
{
	struct report *report = &runner->result->report;
	if (outcome->events.count &&
	    outcome->events.items->coverage * 100 < 100 - MISSING_PERCENT_MAX)
		runner->result->diff.gap = "the event did not have a counter all the time";
	else if (outcome->partial && !outcome->lost && !outcome->throttles)
		runner->result->diff.gap = "some of a run's work was not sampled";
	if (outcome->left_running)
		runner->result->sleeps.gap = "a run left processes running";
	/* The recordings' own notes tell of too few samples, and of missing names. */
	if (runner->has_warned || !outcome->partial)
		return;
	VEC_EACH(warning, &outcome->warnings)
		REPORT_WARN(report,
			    warning->remedy ? report_printf(report, "%s", warning->remedy) : NULL,
			    "%s", warning->cause);
	runner->has_warned = outcome->warnings.count;
}

/*
 * A clock counts the cost of taking samples too. If the rate changed during a run, work that had
 * only moved away from the start would seem to have become less.
 */
static struct sampling sampling_for(const struct runner *runner, const struct turn *turn)
{
	bool is_short = turn->counts && runner->fast_frequency &&
			runner->most_samples < SAMPLES_OF_SHORT_RUN;
	const char *event = runner->request->choice.event;
	return (struct sampling){ is_short ? runner->fast_frequency : runner->request->frequency,
				  .one_rate = turn->counts,
				  .wall = turn->counts && (!event || event_is_of_waits(event)),
				  .only_waits_have_stacks = true };
}

static struct tally_error *take_turn(void *owner, const struct turn *turn)
{
	struct runner *runner = owner;
	const struct diff_request *request = runner->request;
	struct ending *ending = &runner->result->ending;
	AUTO(event_list_free) struct event_list events = { 0 };
	AUTO(record_outcome_free) struct record_outcome outcome = { 0 };
	if (request->choice.event && !event_is_of_waits(request->choice.event))
		TRY(event_list_parse(&events, &runner->machine, request->choice.event));
	struct record_request recording = {
		runner->argv[turn->contender],
		&runner->machine,
		runner->paths[turn->contender],
		.events = &events,
		.sampling = sampling_for(runner, turn),
		.offers_only_rate = true,
		.input = &runner->input,
	};
	struct tally_error *error = record_run(&recording, &runner->supervisor, &outcome);
	if (error && outcome.not_started)
		ending->status = exit_status_unstarted(error);
	TRY(error);
	if ((ending->signal = outcome.interrupted_by))
		return NULL;
	if (turn->counts) {
		pass_on_warnings(runner, &outcome);
	} else {
		runner->fast_frequency = outcome.first_frequency;
		runner->most_samples = MAX(runner->most_samples, outcome.samples);
	}
	if (!outcome.wait_status || request->ignores_failure)
		return NULL;
	ending->status = exit_status_of(outcome.wait_status);
	return error_advise(
		error_new(TALLY_ERROR_SYSTEM, "the command '%.200s' %s",
			  request->operands[turn->contender],
			  describe_failure(&runner->result->report, outcome.wait_status)),
		"--ignore-failure compares it all the same");
}

static struct tally_error *end_round(void *owner, struct round_end *end)
{
	const struct runner *runner = owner;
	(void)end;
	return add_round(runner->result, runner->paths);
}

static struct tally_error *run_commands(const struct diff_request *request,
					struct diff_result *result)
{
	AUTO(runner_free) struct runner runner = { request, result };
	TRY(refuse_if_rank("diff"));
	if (request->choice.window)
		TRY(time_window_check(request->choice.window));
	replay_start(&runner.input, true);
	TRY(supervisor_start(&runner.supervisor));
	TRY(scratch_folder_make(&runner.folder));
	for (enum side side = 0; side < SIDES; side++) {
		bool in_shell;
		TRY(words_of_command(&runner.arena, request->shell, request->operands[side],
				     &runner.argv[side], &in_shell));
		TRY_ALLOC(runner.paths[side] = arena_printf(&runner.arena, "%s/%d.data",
							    runner.folder.path, side));
	}
	/* The report has standard output to itself. */
	TRY(streams_start(&runner.streams));
	streams_route(&runner.streams,
		      request->shows_output ? STREAMS_TO_ERROR : STREAMS_ONLY_ERROR);
	struct schedule schedule = request->schedule;
	schedule.seed = host_now();
	return schedule_run(&schedule, &(struct contenders){ SIDES, take_turn, end_round, &runner,
							     &result->ending.signal });
}

struct tally_error *diff_run(const struct diff_request *request, struct diff_result *result)
{
	struct maths maths;
	TRY(maths_load(&maths)); /* now, so that no run is wasted */
	result->request = request;
	result->diff.by = request->by;
	result->diff.most_rounds = request->runs_commands ? request->schedule.most_rounds : 1;
	result->sleeps = (struct diff){ request->by == DIFF_BY_LOOP ? DIFF_BY_LINE : request->by,
					result->diff.most_rounds };
	result->has_sleeps = !request->choice.event;
	TRY(request->runs_commands ? run_commands(request, result)
				   : add_round(result, request->operands));
	if (result->has_sleeps)
		TRY(diff_finish(&result->sleeps, &maths, result->rounds));
	return diff_finish(&result->diff, &maths, result->rounds);
}

void diff_explain(struct diff_result *result)
{
	struct report *report = &result->report;
	const struct diff *diff = &result->diff;
	if (diff->judged && !diff->totals->all.is_timed)
		REPORT_NOTE(report, NULL,
			    "all is estimated from samples. The intervals %s, and hold "
			    "together for the %zu row%s with %d samples or more",
			    result->rounds > 1 ? "are between runs" : "are of sampling",
			    diff->judged, plural(diff->judged), DIFF_SAMPLES_MIN);
	bool unmatched = false;
	VEC_EACH(row, &diff->rows)
		unmatched |=
			row->verdict == DIFF_VANISHED && row->spots[SIDE_BEFORE]->owner->nameless;
	if (unmatched)
		report_warn(report,
			    "functions without names match only if their code is the same, so one "
			    "that was changed shows as vanished and new",
			    "build without stripping");
	if (result->rounds == 1)
		report_warn(report,
			    "with one run a side, only sampling error is known: a busy machine or "
			    "another run of the same program can show a change too",
			    result->request->runs_commands
				    ? "--runs 10"
				    : "give diff the two commands, to run each ten times");
	if (diff->gap)
		REPORT_WARN(report, NULL, "%s, so amounts are too low and %s judged", diff->gap,
			    result->has_sleeps && !result->sleeps.gap ? "only sleeps are"
								      : "nothing is");
	if (result->has_sleeps && result->sleeps.gap && !diff->gap)
		REPORT_WARN(report, NULL, "%s, so sleeps are too short and are not judged",
			    result->sleeps.gap);
	if (result->ending.signal)
		REPORT_WARN(report, NULL, "interrupted after %zu round%s", result->rounds,
			    plural(result->rounds));
	for (enum side side = 0; side < SIDES; side++)
		recorded_notes(&result->firsts[side], report, true);
}

void diff_result_free(struct diff_result *result)
{
	report_free(&result->report);
	for (enum side side = 0; side < SIDES; side++)
		recorded_free(&result->firsts[side]);
	diff_free(&result->diff);
	diff_free(&result->sleeps);
}
