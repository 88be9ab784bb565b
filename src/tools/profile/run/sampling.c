#include "tools/profile/run/sampling.h"

#include <sys/param.h>

#include "host/sched.h"
#include "tools/profile/run/counting.h"
#include "tools/profile/run/window.h"
#include "tools/profile/runtimes.h"
#include "tools/record/record.h"

enum {
	EVENT_SAMPLES = 2000, /* of faults or switches */

	/* A command that takes less CPU time than this is sampled faster than record would. */
	SHORT_COMMAND = 100, /* milliseconds */
	SHORT_SAMPLES = 1000,
	HIGHEST_FREQUENCY = 29989,
};

#define LONGEST_RETAKE SECOND /* a command that waits for longer is not slow for its code */

struct recording_job {
	struct machine machine;
	struct event_list events;
	struct record_request request;
	struct record_outcome outcome;
	struct window *window; /* that is counted meanwhile; or NULL */
};

static void recording_job_free(struct recording_job *recording)
{
	window_free(recording->window);
	record_outcome_free(&recording->outcome);
	event_list_free(&recording->events);
	machine_free(&recording->machine);
}

/* Odd, so as not to keep step with a loop over a power of two. */
static uint64_t period_for(double count)
{
	return (uint64_t)(count / EVENT_SAMPLES) | 1;
}

static uint64_t frequency_for(const struct run_cost *counts)
{
	if (!counts->known || counts->cpu_time >= SHORT_COMMAND * MILLISECOND)
		return 0;
	return (uint64_t)MIN(SHORT_SAMPLES * (double)SECOND / MAX(counts->cpu_time, 1),
			     HIGHEST_FREQUENCY);
}

static struct tally_error *prepare(struct profiler *profiler, struct recording_job *recording,
				   bool branches)
{
	const struct run_cost *counts = &profiler->counts;
	struct sampling *sampling = &recording->request.sampling;
	const char *event = NULL;
	recording->request = (struct record_request){
		profiler->request->argv,      &recording->machine,
		.events = &recording->events, .sampling.stacks = STACKS_AUTO,
		.input = &profiler->input,    .offers_only_rate = true
	};
	recording->request.environment = profiler->environment;
	recording->request.target = profiler->request->target;
	recording->request.duration = profiler->request->duration;
	if (recording->window) {
		recording->request.around_sampling = window_count;
		recording->request.listener = recording->window;
	}
	if (profiler->current == STEP_FAULTS || profiler->current == STEP_SWITCHES) {
		bool faults = profiler->current == STEP_FAULTS;
		event = faults ? "page-faults" : "context-switches";
		sampling->period =
			counts->known ? period_for(faults ? counts->faults : counts->switches) : 0;
	} else {
		if (profiler->current == STEP_BOTTLENECK)
			event = profiler->bottleneck_event ?: "cycles";
		sampling->loads = profiler->current == STEP_LOADS;
		sampling->frequency = frequency_for(counts);
		sampling->frequency_may_yield = true;
	}
	sampling->branches = branches ? PERF_SAMPLE_BRANCH_ANY : 0;
	return event ? event_list_parse(&recording->events, &recording->machine, event) : NULL;
}

struct tally_error *check_sampling(struct profiler *profiler)
{
	AUTO(recording_job_free) struct recording_job recording = { 0 };
	TRY(prepare(profiler, &recording, profiler->current == STEP_BRANCHES));
	struct tally_error *error = record_check(&recording.request);
	/* It was not the user who chose what to sample. */
	if (error && error->code == TALLY_ERROR_UNSUPPORTED)
		return error_first(step_refusal((struct reason){ error->cause }), error);
	return error;
}

static struct recording_files files_of(enum step_id step)
{
	return step == STEP_BOTTLENECK ? FILES_OF("bottleneck")
	       : step == STEP_FAULTS   ? FILES_OF("faults")
	       : step == STEP_SWITCHES ? FILES_OF("switches")
	       : step == STEP_LOADS    ? FILES_OF("loads")
				       : FILES_OF_TIME;
}

/* Runs the command, with @file for its recording. */
static struct tally_error *record_into(struct profiler *profiler, struct recording_job *recording,
				       const char *file)
{
	const struct record_outcome *outcome = &recording->outcome;
	TRY(prepare(profiler, recording, step_is_pending(profiler, STEP_BRANCHES)));
	/* Not in the checks: it works wherever samples do, and its tracepoints are slow to close.
	 */
	recording->request.sampling.wall = profiler->current == STEP_SAMPLES;
	TRY_ALLOC(recording->request.path =
			  folder_file(&profiler->arena, profiler->folder->path, file));
	uint64_t started = host_date();
	profiler_around_run(profiler, true);
	struct tally_error *error =
		record_run(&recording->request, &profiler->supervisor, &recording->outcome);
	profiler_around_run(profiler, false);
	profiler->not_started = outcome->not_started;
	/* A command that has used memory has run, and then the file has been replaced. */
	if (error && (outcome->not_started || !outcome->usage.peak_memory))
		return error;
	if (profiler->environment)
		error = error_first(error,
				    runtimes_conclude(&profiler->manifest, &profiler->arena,
						      &profiler->leftovers, recording->request.path,
						      profiler->request->argv, started));
	if (profiler->request->target.kind != TARGET_COMMAND)
		recording->outcome.usage = (struct usage){ 0 };
	TRY(error_first(error, profiler_take_results(profiler, file, outcome->wait_status,
						     outcome->interrupted_by)));
	return profiler_goes_on(profiler) ? profiler_compare_run(profiler) : NULL;
}

/* The recording does not hold all that it lacks, such as processes left running. */
static struct tally_error *save_summary(const struct profiler *profiler,
					const struct recording_job *recording, const char *file)
{
	AUTO(report_free) struct report summary = { 0 };
	record_summarise(&summary, &recording->request, &recording->outcome);
	return folder_save(profiler->folder->path, file, &summary, FORMAT_JSON);
}

static struct recorded_choice samples_in(const struct record_request *request)
{
	return (struct recorded_choice){ request->path, .without_launcher = true,
					 .without_idling = request->target.kind == TARGET_CPUS };
}

struct tally_error *step_sampling(struct profiler *profiler)
{
	AUTO(recording_job_free) struct recording_job recording = { 0 };
	struct recording_files files = files_of(profiler->current);
	/* The bottleneck's event was not known when the steps were checked. */
	if (profiler->current == STEP_BOTTLENECK)
		TRY(check_sampling(profiler));
	TRY(record_into(profiler, &recording, files.data));
	if (profiler->manifest.other_work)
		return folder_remove(profiler->folder, files.data);
	TRY(save_summary(profiler, &recording, files.summary));
	AUTO(sample_store_free) struct sample_store store = { 0 };
	TRY(sample_store_open(&store, profiler->folder->path, samples_in(&recording.request)));
	return store_event(&store, files, NULL);
}

/* Only where the command is to be repeated anyway. */
bool samples_may_be_retaken(const struct profiler *profiler)
{
	return step_is_pending(profiler, STEP_COUNTS) && !profiler->request->once;
}

/* The samples are worth having without the counts. */
static struct tally_error *keep_window(struct profiler *profiler, struct window *window)
{
	struct tally_error *error = window_save(window);
	if (!error)
		return NULL;
	profiler->uncounted =
		(struct reason){ arena_copy(&profiler->arena, error->cause),
				 error->remedy ? arena_copy(&profiler->arena, error->remedy)
					       : NULL };
	profiler->ending.status = profiler->ending.status ?: EXIT_OWN_FAILURE;
	tally_error_free(error);
	TRY_ALLOC(profiler->uncounted.cause);
	return NULL;
}

static struct tally_error *keep_run(struct profiler *profiler, struct recording_job *recording)
{
	TRY(save_summary(profiler, recording, FILES_OF_TIME.summary));
	if (recording->window)
		TRY(keep_window(profiler, recording->window));
	else if (step_is_pending(profiler, STEP_COUNTS))
		TRY(count_sampled_run(profiler, &recording->outcome));
	profiler->counts = profiler->sampled = run_cost_sampled(&recording->outcome);
	return NULL;
}

/* How short a command is shows only once it has run. */
static struct tally_error *retake_if_short(struct profiler *profiler,
					   const struct recording_job *first)
{
	AUTO(recording_job_free) struct recording_job recording = { 0 };
	if (!samples_may_be_retaken(profiler) || !profiler_goes_on(profiler) ||
	    !frequency_for(&profiler->sampled) || profiler->sampled.wall_time > LONGEST_RETAKE ||
	    first->outcome.events.items[0].samples >= SHORT_SAMPLES / 2)
		return NULL;
	struct tally_error *error = record_into(profiler, &recording, FOLDER_RETAKE);
	if (error || !profiler_goes_on(profiler))
		return error_first(error, folder_remove(profiler->folder, FOLDER_RETAKE));
	TRY(folder_rename(profiler->folder, FOLDER_RETAKE, FOLDER_SAMPLES));
	recording.request.path = first->request.path;
	return keep_run(profiler, &recording);
}

struct tally_error *step_samples(struct profiler *profiler)
{
	AUTO(recording_job_free) struct recording_job recording = { 0 };
	if (profiler->request->target.kind != TARGET_COMMAND &&
	    (step_is_pending(profiler, STEP_COUNTS) || step_is_pending(profiler, STEP_TIMELINE)))
		TRY_ALLOC(recording.window = window_new(profiler));
	TRY(record_into(profiler, &recording, FOLDER_SAMPLES));
	TRY(keep_run(profiler, &recording));
	struct tally_error *unretaken = retake_if_short(profiler, &recording),
			   *error = sample_store_open(&profiler->samples, profiler->folder->path,
						      samples_in(&recording.request));
	/* The steps that work on the samples have none, then. */
	if (error)
		sample_store_free(&profiler->samples);
	return error_first(unretaken, error ?: store_time(&profiler->samples));
}

struct tally_error *step_annotate(struct profiler *profiler)
{
	return store_annotation(&profiler->samples);
}

struct tally_error *step_loops(struct profiler *profiler)
{
	return store_loops(&profiler->samples);
}
