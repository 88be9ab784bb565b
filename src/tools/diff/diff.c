#include "tools/diff/diff.h"

#include <sys/param.h>

#include "base/words.h"
#include "host/process/streams.h"
#include "host/sched.h"
#include "host/storage/scratch.h"
#include "sample/record/record.h"
#include "tools/common/membership.h"

enum {
	SAMPLES_OF_SHORT_RUN = 600,
};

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
	/* The recordings' own notes tell of too few samples, and of missing names. */
	if (runner->has_warned || !outcome->partial)
		return;
	VEC_EACH(warning, &outcome->warnings)
		report_warn(report, report_printf(report, "%s", warning->cause),
			    warning->remedy ? report_printf(report, "%s", warning->remedy) : NULL);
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
	return (struct sampling){ is_short ? runner->fast_frequency : runner->request->frequency,
				  .one_rate = turn->counts };
}

static struct tally_error *take_turn(void *owner, const struct turn *turn)
{
	struct runner *runner = owner;
	const struct diff_request *request = runner->request;
	struct ending *ending = &runner->result->ending;
	AUTO(event_list_free) struct event_list events = { 0 };
	AUTO(record_outcome_free) struct record_outcome outcome = { 0 };
	if (request->choice.event)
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
	return diff_add_round(runner->result, runner->paths);
}

static struct tally_error *run_commands(const struct diff_request *request,
					struct diff_result *result)
{
	AUTO(runner_free) struct runner runner = { request, result };
	TRY(refuse_if_rank("diff"));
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
	result->request = request;
	result->diff.by = request->by;
	result->diff.most_rounds = request->runs_commands ? request->schedule.most_rounds : 1;
	TRY(request->runs_commands ? run_commands(request, result)
				   : diff_add_round(result, request->operands));
	return diff_finish(&result->diff, result->rounds);
}
