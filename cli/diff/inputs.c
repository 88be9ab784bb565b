/* The recordings that `perftally diff` compares, and the runs that make them. */
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <sys/param.h>

#include "base/stats/random.h"
#include "base/words.h"
#include "cli/common/progress.h"
#include "cli/diff/diff.h"
#include "host/process/replay.h"
#include "host/sched.h"
#include "host/storage/scratch.h"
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
static struct tally_error *choose_event(struct diff_job *job, struct recorded *recorded,
					size_t *event)
{
	const struct recorded *first = &job->firsts[SIDE_BEFORE];
	if (recorded == first) {
		if (recorded_one_event(recorded, &job->report, event) || job->runs_commands)
			return NULL;
		return error_new(TALLY_ERROR_INVALID, "%s has no samples to compare",
				 recorded->name);
	}
	size_t chosen = job->events[SIDE_BEFORE];
	const struct perf_event_attr *wanted = &first->sums.recording.events.items[chosen].attr;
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
			  first->name, recorded_event_name(first, chosen), recorded->name,
			  recorded_event_name(
				  recorded, recorded->events.count ? recorded->events.items[0] : 0),
			  other_modes ? "they differ in whether user and kernel mode count"
				      : "different events cannot be compared"),
		"record both with the same -e, as the same user");
}

static struct tally_error *add_recording(struct diff_job *job, enum side side, const char *path)
{
	AUTO(recorded_free) struct recorded later = { 0 };
	struct recorded *first = &job->firsts[side], *recorded = job->rounds ? &later : first;
	struct recorded_choice choice = { path, job->runs_commands ? NULL : job->choice.event,
					  job->choice.search };
	size_t event = 0;
	TRY(recorded_load(recorded, &choice, (struct sample_sums_request){ 0 }));
	if (job->runs_commands)
		recorded->name =
			side == SIDE_BEFORE ? "the first run before" : "the first run after";
	TRY(choose_event(job, recorded, &event));
	if (recorded == first)
		job->events[side] = event;
	const struct sample_sums *sums = &recorded->sums;
	job->damaged |= sums->recording.damage != NULL;
	if (sums->recording.damage)
		job->diff.gap = "a recording is damaged";
	else if ((sums->lost + sums->throttles) * 100 > sums->samples * MISSING_PERCENT_MAX)
		job->diff.gap = "the kernel lost or held back more than 1% of a run's samples";
	return diff_add(&job->diff, side, job->rounds, &recorded->sums, event);
}

struct tally_error *diff_add_round(struct diff_job *job, const char *const paths[SIDES])
{
	for (enum side side = 0; side < SIDES; side++)
		TRY(add_recording(job, side, paths[side]));
	job->rounds++;
	return NULL;
}

struct runner {
	struct diff_job *job;
	struct ending *ending;
	struct machine machine;
	struct supervisor supervisor;
	struct replay input;
	char *const *argv[SIDES];
	struct scratch_folder folder;
	const char *paths[SIDES];
	int own_output; /* standard output, while the commands have another */
	struct progress_bar bar;
	bool has_warned;
	uint64_t fast_frequency, most_samples; /* of the warm-up runs */
};

static void runner_free(struct runner *runner)
{
	progress_bar_clear(&runner->bar);
	if (runner->own_output >= 0)
		dup2(runner->own_output, STDOUT_FILENO);
	release_descriptor(&runner->own_output);
	scratch_folder_free(&runner->folder);
	replay_free(&runner->input);
	supervisor_free(&runner->supervisor);
	machine_free(&runner->machine);
}

/* The report has standard output to itself. */
static struct tally_error *divert_output(struct runner *runner)
{
	AUTO_CLOSE int null = open(_PATH_DEVNULL, O_WRONLY | O_CLOEXEC);
	runner->own_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (runner->own_output < 0 ||
	    dup2(runner->job->shows_output ? STDERR_FILENO : null, STDOUT_FILENO) < 0)
		return error_system(errno, "cannot divert the commands' output");
	return NULL;
}

static struct tally_error *prepare(struct runner *runner)
{
	struct diff_job *job = runner->job;
	TRY(supervisor_start(&runner->supervisor));
	TRY(scratch_folder_make(&runner->folder));
	for (enum side side = 0; side < SIDES; side++) {
		bool in_shell;
		TRY(words_of_command(&job->arena, job->shell, job->operands[side],
				     &runner->argv[side], &in_shell));
		TRY_ALLOC(runner->paths[side] = arena_printf(&job->arena, "%s/%d.data",
							     runner->folder.path, side));
	}
	return divert_output(runner);
}

static struct tally_error *check_ending(struct runner *runner, enum side side, int status)
{
	if (!status || runner->job->ignores_failure)
		return NULL;
	runner->ending->status = exit_status_of(status);
	return error_advise(error_new(TALLY_ERROR_SYSTEM, "the command '%.200s' %s",
				      runner->job->operands[side],
				      describe_failure(&runner->job->report, status)),
			    "--ignore-failure compares it all the same");
}

/* Every run would say much the same, so only the first that has any is heard. */
static void pass_on_warnings(struct runner *runner, const struct record_outcome *outcome)
{
	struct report *report = &runner->job->report;
	if (outcome->events.count &&
	    outcome->events.items->coverage * 100 < 100 - MISSING_PERCENT_MAX)
		runner->job->diff.gap = "the event did not have a counter all the time";
	else if (outcome->partial && !outcome->lost && !outcome->throttles)
		runner->job->diff.gap = "some of a run's work was not sampled";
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
static struct sampling steady_sampling(const struct runner *runner)
{
	struct sampling sampling = runner->job->sampling;
	sampling.one_rate = true;
	if (runner->fast_frequency && runner->most_samples < SAMPLES_OF_SHORT_RUN)
		sampling.frequency = runner->fast_frequency;
	return sampling;
}

static struct tally_error *run_command(struct runner *runner, enum side side, bool counts)
{
	struct diff_job *job = runner->job;
	AUTO(event_list_free) struct event_list events = { 0 };
	AUTO(record_outcome_free) struct record_outcome outcome = { 0 };
	if (job->choice.event)
		TRY(event_list_parse(&events, &runner->machine, job->choice.event));
	struct record_request request = {
		runner->argv[side],
		&runner->machine,
		runner->paths[side],
		.events = &events,
		.sampling = counts ? steady_sampling(runner) : job->sampling,
		.offers_only_rate = true,
		.input = &runner->input,
	};
	struct tally_error *error = record_run(&request, &runner->supervisor, &outcome);
	if (error && outcome.not_started)
		runner->ending->status =
			error->system_error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
	TRY(error);
	runner->ending->signal = job->interrupted_by = outcome.interrupted_by;
	if (job->interrupted_by)
		return NULL;
	if (counts) {
		pass_on_warnings(runner, &outcome);
	} else {
		runner->fast_frequency = outcome.first_frequency;
		runner->most_samples = MAX(runner->most_samples, outcome.samples);
	}
	return check_ending(runner, side, outcome.wait_status);
}

static void show_progress(struct runner *runner, size_t done, uint64_t started)
{
	const struct diff_job *job = runner->job;
	double spent = (double)(host_now() - started) / SECOND,
	       left = (double)(job->warm_ups + job->diff.most_rounds - done);
	bool warming_up = done < job->warm_ups;
	struct progress_listener listener = progress_bar_listener(&runner->bar);
	if (job->shows_progress && listener.tell)
		listener.tell(
			listener.state,
			(struct progress){ warming_up ? done : job->rounds, spent,
					   warming_up || !done ? -1 : spent / (double)done * left,
					   warming_up });
}

struct tally_error *diff_run_commands(struct diff_job *job, struct ending *ending)
{
	AUTO(runner_free) struct runner runner = { job, ending, .own_output = -1 };
	TRY(refuse_if_rank("diff"));
	replay_start(&runner.input, true);
	TRY(prepare(&runner));
	uint64_t started = host_now(), random = started;
	for (size_t done = 0; job->rounds < job->diff.most_rounds; done++) {
		show_progress(&runner, done, started);
		/* Going first may cost or gain, which must not pass for a change. */
		enum side first = (enum side)random_below(&random, SIDES);
		bool counts = done >= job->warm_ups;
		TRY(run_command(&runner, first, counts));
		if (!job->interrupted_by)
			TRY(run_command(&runner, !first, counts));
		if (job->interrupted_by)
			break;
		if (counts)
			TRY(diff_add_round(job, runner.paths));
	}
	return job->rounds ? NULL
			   : error_new(TALLY_ERROR_SYSTEM, "interrupted before the first round was "
							   "complete, so there are no results");
}
