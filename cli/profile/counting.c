/* The steps of a profile that count: each is a job of stat's, or of topdown's. */
#include <sys/param.h>

#include "cli/profile/profile.h"
#include "host/machine/access.h"
#include "host/sched.h"
#include "sample/record/record.h"
#include "tools/stat/notes.h"
#include "tools/stat/stat.h"
#include "tools/stat/tables.h"
#include "tools/topdown/advice.h"
#include "tools/topdown/tables.h"
#include "tools/topdown/topdown.h"

enum {
	INTERVALS = 50,
	SHORTEST_INTERVAL = 5, /* milliseconds */
	USUAL_INTERVAL = 100,
};

/* One step's request, its result and its file. */
struct counting_step {
	struct profile_job *job;
	const char *file;
	struct machine machine;
	struct topdown_request request;
	struct stat_result stat;
	struct topdown_result topdown;
	struct delivery delivery;
};

static void step_free(struct counting_step *step)
{
	stat_result_free(&step->stat);
	topdown_result_free(&step->topdown);
	machine_free(&step->machine);
	delivery_free(&step->delivery);
}

static struct tally_error *around_run(void *listener, bool starting)
{
	const struct counting_step *step = listener;
	profile_around_run(step->job, starting);
	return NULL;
}

static struct tally_error *write_interval(void *listener, const struct results *interval)
{
	struct counting_step *step = listener;
	AUTO(report_free) struct report report = { 0 };
	TRY(stat_report_interval(&step->stat, interval, (struct stat_view){ FORMAT_JSON },
				 !step->delivery.parts_sent, &report));
	return delivery_send_part(&step->delivery, &report, false);
}

static struct stat_request *enlist(struct counting_step *step)
{
	struct profile_job *job = step->job;
	step->request.stat = (struct stat_request){
		{ .argv = job->argv,
		  .machine = &step->machine,
		  .rounds = 1,
		  .ignore_failure = job->ignore_failure,
		  .input = &job->input,
		  .on_interval = write_interval,
		  .around_run = around_run,
		  .listener = step },
		.member = job->member,
		.supervisor = &job->supervisor,
		.is_step = true,
	};
	return &step->request.stat;
}

static struct tally_error *open_file(struct counting_step *step)
{
	step->delivery.member = is_member(&step->job->member) ? &step->job->member : NULL;
	step->delivery.format = FORMAT_JSON;
	step->delivery.streams = step->request.stat.experiment.timing.interval;
	TRY(profile_path(step->job, step->file, &step->delivery.path));
	return delivery_open(&step->delivery, STDERR_FILENO);
}

static struct tally_error *write_counts(struct counting_step *step)
{
	AUTO(report_free) struct report report = { 0 };
	if (!step->delivery.streams)
		return stat_report(&step->stat, (struct stat_view){ FORMAT_JSON }, &report)
			       ?: delivery_send(&step->delivery, &report);
	TRY(stat_explain(&step->stat, &report));
	delivery_warn(&step->delivery, &report, true);
	return NULL;
}

/* @error is that of running @stat, which may be NULL. */
static struct tally_error *conclude(struct counting_step *step, const struct stat_result *stat,
				    struct tally_error *error)
{
	if (!stat)
		return error;
	const struct outcome *outcome = &stat->outcome;
	step->job->not_started = outcome->not_started;
	if (!step->delivery.parts_sent && error)
		return error;
	return error_first(error, profile_take_results(step->job, step->file, outcome->wait_status,
						       outcome->interrupted_by));
}

static struct tally_error *count_into(struct counting_step *step)
{
	TRY(open_file(step));
	struct tally_error *error = stat_run(&step->request.stat, &step->stat);
	if (!error || step->stat.outcome.rounds)
		error = error_first(error, write_counts(step));
	return conclude(step, &step->stat, error);
}

static void remember_counts(struct profile_job *job, const struct stat_result *stat)
{
	const struct results *results = &stat->outcome.results;
	const struct row *row = results->rows.items;
	struct first_counts *counts = &job->counts;
	if (!row)
		return;
	counts->known = true;
	counts->wall_time = (double)results->usage[USAGE_WALL_TIME].reading.value;
	counts->cpu_time = (double)row->cpu_time.reading.value;
	for (size_t i = 0; i < stat->events.events.count; i++) {
		enum usage_field field = stat->events.events.items[i].usage;
		if (field == USAGE_FAULTS)
			counts->faults = (double)row->counts[i].reading.value;
		else if (field == USAGE_VOLUNTARY_SWITCHES)
			counts->sleeps = (double)row->counts[i].reading.value;
		else if (field == USAGE_SWITCHES)
			counts->switches = (double)row->counts[i].reading.value;
	}
}

struct tally_error *step_counts(struct profile_job *job)
{
	AUTO(step_free) struct counting_step step = { job, FOLDER_COUNTS };
	struct stat_request *request = enlist(&step);
	request->experiment.rounds = job->repeats;
	request->events.also = "voluntary-switches,major-faults";
	TRY(count_into(&step));
	remember_counts(job, &step.stat);
	return NULL;
}

struct tally_error *profile_count_sampled_run(struct profile_job *job,
					      const struct record_outcome *sampled)
{
	static const struct reason sampled_too = {
		"the run was being sampled, which adds to what it costs",
		"without --once, counts get runs of their own",
	};
	AUTO(step_free) struct counting_step step = { job, FOLDER_COUNTS };
	struct child command = { .wait_status = sampled->wait_status,
				 .ended = sampled->wall_time,
				 .usage = sampled->usage,
				 .ignored_child_signal = sampled->ignored_child_signal };
	TRY(stat_from_accounts(enlist(&step), &command, sampled->interrupted_by, sampled_too,
			       &step.stat));
	return open_file(&step) ?: write_counts(&step);
}

struct tally_error *step_timeline(struct profile_job *job)
{
	AUTO(step_free) struct counting_step step = { job, FOLDER_TIMELINE };
	uint64_t milliseconds = job->counts.known
					? (uint64_t)job->counts.wall_time / INTERVALS / MILLISECOND
					: USUAL_INTERVAL;
	enlist(&step)->experiment.timing.interval =
		MAX(milliseconds, SHORTEST_INTERVAL) * MILLISECOND;
	return count_into(&step);
}

struct tally_error *check_system(struct profile_job *job)
{
	AUTO(machine_free) struct machine machine = { 0 };
	struct reason why;
	int refusal = access_try_whole_cpu(cpus_next(machine_online(&machine), 0));
	if (!refusal)
		return NULL;
	TRY(access_explain(&job->arena, refusal, 0, "counting whole CPUs", &why));
	return profile_refusal(why);
}

struct tally_error *step_system(struct profile_job *job)
{
	AUTO(step_free) struct counting_step step = { job, FOLDER_SYSTEM };
	enlist(&step)->target.system_wide = true;
	return count_into(&step);
}

struct tally_error *check_topdown(struct profile_job *job)
{
	AUTO(step_free) struct counting_step step = { job };
	enlist(&step)->method.only_plan = true;
	TRY(topdown_run(&step.request, &step.topdown));
	struct reason why = { .cause = "none of the tree's events can be counted" };
	VEC_EACH(event, &step.topdown.counts->events.events) {
		if (event->source == SOURCE_CORE && !event_is_absent(event))
			return NULL;
		if (event->source == SOURCE_CORE)
			why = event->why_absent;
	}
	return profile_refusal(why);
}

/* Of the kind of core that did the most work. */
static struct tally_error *remember_bottleneck(struct profile_job *job,
					       const struct topdown_result *topdown)
{
	if (!topdown->breakdowns.count)
		return NULL;
	const struct core_work *kinds = topdown->breakdowns.items[0].kinds, *busiest = kinds;
	for (size_t i = 1; i < topdown->tree.kinds.count; i++)
		if (kinds[i].percent > busiest->percent)
			busiest = &kinds[i];
	if (busiest->finding.node == NO_NODE)
		return NULL;
	struct advice advice;
	TRY(advice_for(&topdown->tree, busiest->finding.node, topdown->cpu_id, &job->arena,
		       &advice));
	job->bottleneck_event = advice.sample_event;
	return NULL;
}

static struct tally_error *write_tree(struct counting_step *step)
{
	AUTO(report_free) struct report report = { 0 };
	TRY(topdown_report(&step->topdown, (struct topdown_view){ FORMAT_JSON, .show_all = true },
			   &report));
	return delivery_send(&step->delivery, &report);
}

struct tally_error *step_topdown(struct profile_job *job)
{
	AUTO(step_free) struct counting_step step = { job, FOLDER_TOPDOWN };
	enlist(&step);
	step.request.drill = !job->once;
	step.request.most_runs = job->once ? 0 : DRILL_RUNS;
	TRY(open_file(&step));
	struct tally_error *error = topdown_run(&step.request, &step.topdown);
	if (!error || step.topdown.breakdowns.count)
		error = error_first(error, write_tree(&step));
	TRY(conclude(&step, step.topdown.counts, error));
	return remember_bottleneck(job, &step.topdown);
}
