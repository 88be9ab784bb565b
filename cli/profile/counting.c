/* The steps of a profile that count: each is a job of stat's, or of topdown's. */
#include <sys/param.h>

#include "cli/profile/profile.h"
#include "cli/topdown/topdown.h"
#include "count/engine/usage.h"
#include "host/process/descendants.h"
#include "host/sched.h"
#include "sample/record/record.h"
#include "tools/topdown/advice.h"

enum {
	INTERVALS = 50,
	SHORTEST_INTERVAL = 5, /* milliseconds */
	USUAL_INTERVAL = 100,
};

static struct tally_error *around_run(void *listener, bool starting)
{
	const struct stat_job *stat = listener;
	profile_around_run(stat->caller, starting);
	return NULL;
}

static struct tally_error *enlist(struct profile_job *job, struct stat_job *stat, const char *file)
{
	stat->supervisor = &job->supervisor;
	stat->caller = job;
	stat->member = job->member;
	stat->delivery.member = is_member(&job->member) ? &job->member : NULL;
	stat->experiment.input = &job->input;
	stat->experiment.around_run = around_run;
	stat->experiment.ignore_failure = job->ignore_failure;
	stat->delivery.format = FORMAT_JSON;
	return profile_path(job, file, &stat->delivery.path);
}

/* @error is that of running @stat. */
static struct tally_error *conclude(struct profile_job *job, const struct stat_job *stat,
				    const char *file, struct tally_error *error)
{
	const struct outcome *outcome = &stat->outcome;
	job->not_started = outcome->not_started;
	if (!stat->delivery.parts_sent && error)
		return error;
	return error_first(error, profile_take_results(job, file, outcome->wait_status,
						       outcome->interrupted_by));
}

static struct tally_error *count_into(struct profile_job *job, struct stat_job *stat,
				      const char *file)
{
	TRY(enlist(job, stat, file));
	return conclude(job, stat, file, stat_execute(stat, job->argv, &(struct ending){ 0 }));
}

static void remember_counts(struct profile_job *job, const struct stat_job *stat)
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
	AUTO(stat_job_free) struct stat_job stat = stat_job_new(&report_presenter);
	stat.experiment.rounds = job->repeats;
	TRY(stat_add_default_events(&stat));
	TRY(stat_add_optional_events(&stat, "voluntary-switches,major-faults"));
	TRY(count_into(job, &stat, FOLDER_COUNTS));
	remember_counts(job, &stat);
	return NULL;
}

static struct tally_error *read_accounts(struct stat_job *stat)
{
	static const struct reason sampled_too = {
		"the run was being sampled, which adds to what it costs",
		"without --once, counts get runs of their own",
	};
	const struct record_outcome *sampled = stat->owner;
	struct outcome *outcome = &stat->outcome;
	size_t count = stat->events.events.count;
	*outcome = (struct outcome){ .runs = 1,
				     .rounds = 1,
				     .interrupted_by = sampled->interrupted_by };
	if (sampled->wait_status && !sampled->interrupted_by) {
		outcome->wait_status = sampled->wait_status;
		outcome->failures = outcome->failed_run = 1;
	}
	TRY(results_add_row(&outcome->results, &outcome->arena, &(struct subject){ .cpu = -1 },
			    count));
	struct row *row = outcome->results.rows.items;
	row->cpu_time.reading = reading_exact(usage_value(&sampled->usage, USAGE_CPU_TIME));
	for (size_t i = 0; i < count; i++)
		row->counts[i].applies = true;
	usage_fill(&outcome->results, &stat->experiment,
		   &(struct child){ .ended = sampled->wall_time,
				    .usage = sampled->usage,
				    .ignored_child_signal = sampled->ignored_child_signal },
		   &(struct tracker){ 0 }, END_OF_ALL);
	if (sampled->interrupted_by)
		results_demote(&outcome->results, count, TALLY_PARTIAL,
			       (struct reason){ .cause = "the run was interrupted" });
	else if (descendants_remain(stat->supervisor))
		results_demote(&outcome->results, count, TALLY_PARTIAL,
			       (struct reason){ .cause = "the command left processes running" });
	else
		results_demote(&outcome->results, count, TALLY_ESTIMATED, sampled_too);
	return NULL;
}

struct tally_error *profile_count_sampled_run(struct profile_job *job,
					      const struct record_outcome *sampled)
{
	AUTO(stat_job_free) struct stat_job stat = stat_job_new(&report_presenter);
	stat.owner = (void *)sampled;
	stat.measure = read_accounts;
	TRY(stat_add_optional_events(&stat,
				     "task-clock,context-switches,voluntary-switches,page-faults,"
				     "wall-time,user-time,system-time"));
	VEC_EACH(event, &stat.events.events) {
		event->source = SOURCE_USAGE;
		event->codes.count = 0;
	}
	TRY(enlist(job, &stat, FOLDER_COUNTS));
	return stat_execute(&stat, job->argv, &(struct ending){ 0 });
}

struct tally_error *step_timeline(struct profile_job *job)
{
	AUTO(stat_job_free) struct stat_job stat = stat_job_new(&report_presenter);
	uint64_t milliseconds = job->counts.known
					? (uint64_t)job->counts.wall_time / INTERVALS / MILLISECOND
					: USUAL_INTERVAL;
	stat.experiment.timing.interval = MAX(milliseconds, SHORTEST_INTERVAL) * MILLISECOND;
	return count_into(job, &stat, FOLDER_TIMELINE);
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
	AUTO(stat_job_free) struct stat_job stat = stat_job_new(&report_presenter);
	stat.system_wide = true;
	return count_into(job, &stat, FOLDER_SYSTEM);
}

struct tally_error *check_topdown(struct profile_job *job)
{
	AUTO(topdown_free) struct topdown_job topdown;
	struct stat_job *stat = &topdown.stat;
	topdown_start(&topdown);
	stat->supervisor = &job->supervisor;
	stat->only_plan = stat->quiet = true;
	TRY(topdown_execute(&topdown, job->argv, &(struct ending){ 0 }));
	struct reason why = { .cause = "none of the tree's events can be counted" };
	VEC_EACH(event, &stat->events.events) {
		if (event->source == SOURCE_CORE && !event_is_absent(event))
			return NULL;
		if (event->source == SOURCE_CORE)
			why = event->why_absent;
	}
	return profile_refusal(why);
}

/* Of the kind of core that did the most work. */
static struct tally_error *remember_bottleneck(struct profile_job *job,
					       const struct topdown_job *topdown)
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
	TRY(advice_for(&topdown->tree, busiest->finding.node,
		       topdown->stat.binding.set.circumstances.cpu_id, &job->arena, &advice));
	job->bottleneck_event = advice.sample_event;
	return NULL;
}

struct tally_error *step_topdown(struct profile_job *job)
{
	AUTO(topdown_free) struct topdown_job topdown;
	struct stat_job *stat = &topdown.stat;
	topdown_start(&topdown);
	topdown.drill = !job->once;
	topdown.show_all = true;
	stat->most_runs = job->once ? 0 : DRILL_RUNS;
	TRY(enlist(job, stat, FOLDER_TOPDOWN));
	TRY(conclude(job, stat, FOLDER_TOPDOWN,
		     topdown_execute(&topdown, job->argv, &(struct ending){ 0 })));
	return remember_bottleneck(job, &topdown);
}
