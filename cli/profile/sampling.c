/* The steps of a profile that sample: a recording each, and what `report` makes of it. */
#include <sys/param.h>

#include "cli/common/recorded.h"
#include "cli/profile/profile.h"
#include "host/sched.h"
#include "tools/record/record.h"

enum {
	EVENT_SAMPLES = 2000, /* of faults or switches */

	/* A command that takes less CPU time than this is sampled faster than record would. */
	SHORT_COMMAND = 100, /* milliseconds */
	SHORT_SAMPLES = 1000,
	HIGHEST_FREQUENCY = 29989,
};

struct recording_job {
	struct machine machine;
	struct event_list events;
	struct record_request request;
	struct record_outcome outcome;
};

static void recording_job_free(struct recording_job *recording)
{
	record_outcome_free(&recording->outcome);
	event_list_free(&recording->events);
	machine_free(&recording->machine);
}

/* Odd, so as not to keep step with a loop over a power of two. */
static uint64_t period_for(double count)
{
	return (uint64_t)(count / EVENT_SAMPLES) | 1;
}

static uint64_t frequency_for(const struct first_counts *counts)
{
	if (!counts->known || counts->cpu_time >= SHORT_COMMAND * MILLISECOND)
		return 0;
	return (uint64_t)MIN(SHORT_SAMPLES * (double)SECOND / MAX(counts->cpu_time, 1),
			     HIGHEST_FREQUENCY);
}

static struct tally_error *prepare(struct profile_job *job, struct recording_job *recording,
				   bool branches)
{
	const struct first_counts *counts = &job->counts;
	struct sampling *sampling = &recording->request.sampling;
	const char *event = NULL;
	recording->request = (struct record_request){ job->argv,
						      &recording->machine,
						      .events = &recording->events,
						      .sampling.stacks = STACKS_AUTO,
						      .input = &job->input,
						      .offers_only_rate = true };
	if (job->current == STEP_FAULTS || job->current == STEP_SWITCHES) {
		bool faults = job->current == STEP_FAULTS;
		event = faults ? "page-faults" : "context-switches";
		sampling->period =
			counts->known ? period_for(faults ? counts->faults : counts->switches) : 0;
	} else {
		event = job->current == STEP_BOTTLENECK ? job->bottleneck_event ?: "cycles" : NULL;
		sampling->loads = job->current == STEP_LOADS;
		sampling->frequency = frequency_for(counts);
		sampling->frequency_may_yield = true;
	}
	sampling->branches = branches ? PERF_SAMPLE_BRANCH_ANY : 0;
	return event ? event_list_parse(&recording->events, &recording->machine, event) : NULL;
}

struct tally_error *check_sampling(struct profile_job *job)
{
	AUTO(recording_job_free) struct recording_job recording = { 0 };
	TRY(prepare(job, &recording, job->current == STEP_BRANCHES));
	struct tally_error *error = record_check(&recording.request);
	/* It was not the user who chose what to sample. */
	if (error && error->code == TALLY_ERROR_UNSUPPORTED)
		return error_first(profile_refusal((struct reason){ error->cause }), error);
	return error;
}

static const char *file_of(struct profile_job *job, const char *of_samples, const char *ending)
{
	return job->current == STEP_SAMPLES
		       ? of_samples
		       : arena_printf(&job->arena, "%s%s", profile_steps[job->current].name,
				      ending);
}

/* Each kind of core has an event of its own. Reports are of the one that did the most. */
static struct tally_error *choose_event(struct profile_job *job, const char *path,
					const char **option)
{
	AUTO(recorded_free) struct recorded recorded = { 0 };
	TRY(recorded_load(&recorded, &(struct recorded_choice){ .path = path },
			  (struct sample_sums_request){ 0 }));
	if (recorded.events.count < 2)
		return NULL;
	size_t busiest = recorded_busiest_kind(&recorded, recorded.events.items[0]);
	TRY_ALLOC(*option = arena_printf(&job->arena, "--event=%s",
					 recorded_event_name(&recorded, busiest)));
	return NULL;
}

static struct tally_error *write_reports(struct profile_job *job, struct recording_job *recording)
{
	const char *path = recording->request.path, *event = NULL;
	const pmu_vec *cores;
	TRY(machine_cores(&recording->machine, &cores));
	if (cores->count > 1)
		TRY(choose_event(job, path, &event));
	if (job->current == STEP_SAMPLES)
		job->event_option = event;
	TRY(profile_call(job, &report_command, file_of(job, FILES_OF_TIME.functions, ".json"),
			 WORDS("--format=json", "--no-launcher", "-i", path, event)));
	TRY(profile_call(job, &report_command, file_of(job, FILES_OF_TIME.lines, "-lines.json"),
			 WORDS("--format=json", "--flat", "--sort=function,line", "--no-launcher",
			       "-i", path, event)));
	return profile_call(job, &report_command, file_of(job, FILES_OF_TIME.stacks, ".folded"),
			    WORDS("--format=folded", "--sort=function,line", "--no-launcher", "-i",
				  path, event));
}

/* The recording does not hold all that it lacks, such as the processes that were left running. */
static struct tally_error *write_summary(struct profile_job *job,
					 const struct recording_job *recording)
{
	AUTO(report_free) struct report report = { 0 };
	record_summarise(&report, &recording->request, &recording->outcome);
	return profile_save(job, file_of(job, FILES_OF_TIME.summary, "-record.json"), &report,
			    FORMAT_JSON);
}

struct tally_error *step_sampling(struct profile_job *job)
{
	AUTO(recording_job_free) struct recording_job recording = { 0 };
	const struct record_outcome *outcome = &recording.outcome;
	const char *file = file_of(job, FOLDER_SAMPLES, ".data");
	bool is_main = job->current == STEP_SAMPLES;
	/* The bottleneck's event was not known when the steps were checked. */
	if (job->current == STEP_BOTTLENECK)
		TRY(check_sampling(job));
	TRY(prepare(job, &recording, is_main && step_is_pending(job, STEP_BRANCHES)));
	TRY(profile_path(job, file, &recording.request.path));

	profile_around_run(job, true);
	struct tally_error *error =
		record_run(&recording.request, &job->supervisor, &recording.outcome);
	profile_around_run(job, false);
	job->not_started = outcome->not_started;
	/* A command that has used memory has run, and then the file has been replaced. */
	if (error && (outcome->not_started || !outcome->usage.peak_memory))
		return error;
	TRY(error_first(error, profile_take_results(job, file, outcome->wait_status,
						    outcome->interrupted_by)));
	TRY(write_summary(job, &recording));
	if (step_is_pending(job, STEP_COUNTS)) {
		TRY(profile_count_sampled_run(job, outcome));
		job->records[STEP_COUNTS] =
			(struct step_record){ profile_steps[STEP_COUNTS].name, STEP_DONE };
	}
	return write_reports(job, &recording);
}
