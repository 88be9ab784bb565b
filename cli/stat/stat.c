/* perftally stat: from a job's options to its end. */
#include "cli/stat/stat.h"

#include <sys/param.h>

#include "cli/common/census.h"
#include "host/files.h"
#include "host/machine/tenants.h"

enum {
	SPARE_RUNS = 3, /* of a limited number: kept for the experiments that may follow */
};

struct stat_job stat_job_new(const struct presenter *presenter)
{
	return (struct stat_job){ .presenter = presenter,
				  .control = CONTROL_NONE,
				  .experiment.rounds = 1 };
}

void stat_job_free(struct stat_job *job)
{
	report_free(&job->report);
	stat_regions_free(job->regions);
	outcome_free(&job->outcome);
	arrangement_free(&job->arrangement);
	survey_free(&job->survey);
	probes_remove(&job->probes);
	struct tally_error *stuck = tuner_finish(&job->tuner);
	if (stuck)
		error_print(stuck);
	tuner_free(&job->tuner);
	binding_free(&job->binding);
	VEC_EACH(spent, &job->spent) {
		binding_free(&spent->binding);
		outcome_free(&spent->outcome);
	}
	event_list_free(&job->events);
	book_close(&job->book);
	replay_free(&job->input);
	machine_free(&job->machine);
	control_close(&job->control);
	delivery_free(&job->delivery);
	arena_free(&job->arena);
}

/* For passes with a run each. More passes than that take turns in one. */
static size_t runs_to_spare(const struct stat_job *job)
{
	if (job->most_runs)
		return job->most_runs - MIN(job->earlier_runs + SPARE_RUNS, job->most_runs);
	/* A program that marks regions makes its own plan, and ours only has to match it. */
	return job->experiment.run_each_pass || job->only_plan || job->regions ? SIZE_MAX : 0;
}

static struct tally_error *make_plan(struct stat_job *job)
{
	if (!job->earlier_runs)
		TRY(survey_start(&job->survey));
	TRY(survey_events(&job->survey, &job->machine, &job->events,
			  job->regions || experiment_can_use_accounts(&job->experiment)));
	if (job->survey.access.level == ACCESS_NONE &&
	    job->experiment.target.kind != TARGET_COMMAND)
		return error_advise(
			error_new(TALLY_ERROR_DENIED, "%s", job->survey.restriction.cause), "%s",
			job->survey.restriction.remedy);
	if (job->perf.shows_defaults)
		perf_excuse_absent_defaults(job);
	TRY(stat_find_derivations(job));
	pair_vec ties = { 0 }, wishes = { 0 };
	TRY(binding_tie(&job->binding, &job->arena, &ties, job->no_metric_groups ? NULL : &wishes));
	VEC_EACH(derivation, &job->derivations)
		if (derivation_has_other(derivation))
			TRY_ALLOC(VEC_PUSH(
				&job->arena, &ties,
				(struct event_pair){ derivation->other, derivation->event }));
	job->experiment.plan = &job->arrangement.plan;
	TRY(arrange(
		&job->arrangement, &job->machine, &job->events,
		(struct arrange_options){ job->pinning, ties, wishes, runs_to_spare(job) ?: 1 }));
	/* A living thread's own row can have a clock, but no hardware counts for it to vouch for.
	 */
	if (job->experiment.split.threads || !job->arrangement.plan.has_witness ||
	    !host_perf_has_one_context())
		return NULL;
	return plan_make_clock_witness(&job->arrangement.plan);
}

static bool all_exact(const struct stat_job *job, const struct results *results)
{
	VEC_EACH(row, &results->rows) {
		for (size_t i = 0; i < job->events.events.count; i++) {
			const struct event *event = &job->events.events.items[i];
			if (row->counts[i].applies &&
			    stat_falls_short(event, &row->counts[i].reading))
				return false;
		}
	}
	return true;
}

static struct tally_error *show_interval(void *listener, const struct results *results)
{
	struct stat_job *job = listener;
	job->inexact |= !all_exact(job, results);
	if (job->strict)
		TRY(stat_check_metrics(job, results, NULL));
	if (!job->quiet)
		TRY(job->presenter->show(job, results, false));
	job->intervals_shown++;
	return NULL;
}

static struct tally_error *show_outcome(struct stat_job *job, int status)
{
	report_field(&job->report, "exit_status", cell_number(status, 0));
	stat_note_setup(job);
	TRY(stat_note_outcome(job));
	if (job->quiet)
		return NULL;
	bool has_table = !job->experiment.timing.interval || job->summary;
	if (has_table)
		TRY(job->presenter->show(job, &job->outcome.results, true));
	if (!has_table || !job->presenter->has_notes)
		delivery_warn(&job->delivery, &job->report, job->presenter->has_notes);
	return NULL;
}

/* The presenter may have kept texts from the experiment, so their memory stays. */
static struct tally_error *start_over(struct stat_job *job)
{
	job->inexact |= !all_exact(job, &job->outcome.results);
	TRY(stat_check_metrics(job, &job->outcome.results, NULL));
	job->earlier_runs += job->outcome.runs;
	TRY_ALLOC(VEC_PUSH(&job->arena, &job->spent, (struct spent){ job->binding, job->outcome }));
	job->outcome = (struct outcome){ 0 };
	job->events.events.count = job->binding.first_own_event;
	job->derivations.count = 0;
	job->binding = (struct binding){ .set.book = &job->book };
	arrangement_free(&job->arrangement);
	return stat_settle_metrics(job) ?: make_plan(job);
}

static struct tally_error *run_experiments(struct stat_job *job,
					   const struct supervisor *supervisor)
{
	struct outcome *outcome = &job->outcome;
	if (job->runs_again && !job->experiment.input) {
		replay_start(&job->input, job->experiment.argv[0]);
		job->experiment.input = &job->input;
	}
	for (;;) {
		bool again = false;
		if (job->most_runs)
			job->experiment.run_each_pass =
				job->arrangement.exact_runs <= runs_to_spare(job);
		TRY(experiment_run(&job->experiment, supervisor, outcome));
		if (job->runs_again && !outcome->interrupted_by &&
		    (!outcome->failures || job->experiment.ignore_failure))
			TRY(job->presenter->review(job, &again));
		if (!again || job->earlier_runs + outcome->runs == job->most_runs)
			return NULL;
		TRY(start_over(job));
	}
}

static struct tally_error *count(struct stat_job *job, const struct supervisor *supervisor,
				 struct ending *ending)
{
	const struct outcome *outcome = &job->outcome;
	job->experiment.on_interval = show_interval;
	job->experiment.listener = job;
	if (job->sync)
		sync();
	struct tally_error *error = job->simulate  ? stat_simulate(job, supervisor)
				    : job->measure ? job->measure(job)
				    : job->regions ? stat_regions_run(job, supervisor)
						   : run_experiments(job, supervisor);
	ending->signal = outcome->interrupted_by;
	if (error && outcome->not_started)
		ending->status = exit_status_unstarted(error);
	/* What earlier runs have counted is worth showing even after a failure. */
	if (error && !outcome->rounds)
		return error;

	int status = exit_status_of(outcome->wait_status);
	struct tally_error *unshown =
		show_outcome(job, ending->signal ? EXIT_SIGNALLED + ending->signal
				  : error	 ? EXIT_OWN_FAILURE
						 : status);
	TRY(error_first(error, unshown));
	bool exact = all_exact(job, &outcome->results) && !job->inexact &&
		     stat_regions_are_exact(job->regions);
	ending->status = status ?: job->strict && !exact ? EXIT_OWN_FAILURE : 0;
	return NULL;
}

struct tally_error *stat_free_counters(struct stat_job *job)
{
	if (!job->use_devfreq_counters)
		return NULL;
	TRY(journal_check_user());
	/* Where there is no devfreq, there is nothing to free. */
	if (!host_exists(&job->machine.misread, DEVFREQ_FOLDER))
		return machine_check(&job->machine, NULL);
	return tuner_wish(&job->tuner, "devfreq=off") ?: tuner_start(&job->tuner);
}

struct tally_error *stat_execute(struct stat_job *job, char **operands, struct ending *ending)
{
	if (job->only_counters)
		return stat_free_counters(job) ?: census_show(&job->delivery, false);
	job->experiment.argv = operands;
	job->experiment.machine = &job->machine;
	if (job->app)
		TRY(android_wait_for_app(job));
	TRY(stat_settle_target(job));
	if (job->by_region)
		TRY(stat_regions_settle(job));
	TRY(stat_settle_events(job));
	job->delivery.streams |= job->experiment.timing.interval;
	if (!job->quiet)
		TRY(delivery_open(&job->delivery,
				  job->only_plan ? STDOUT_FILENO : job->presenter->fd));
	TRY(stat_free_counters(job));
	TRY(probes_create(&job->probes, &job->events));

	AUTO(supervisor_free) struct supervisor supervisor = { 0 };
	if (!job->supervisor)
		TRY(supervisor_start(&supervisor));
	if (!job->simulate)
		TRY(make_plan(job));
	if (!job->only_plan || job->simulate)
		return count(job, job->supervisor ?: &supervisor, ending);
	stat_report_plan(job);
	stat_note_setup(job);
	return job->quiet ? NULL : delivery_send(&job->delivery, &job->report);
}
