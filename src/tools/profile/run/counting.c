#include "tools/profile/run/counting.h"

#include <sys/param.h>

#include "host/machine/access.h"
#include "host/sched.h"
#include "tools/stat/stat.h"
#include "tools/stat/tables.h"
#include "tools/topdown/advice.h"
#include "tools/topdown/tables.h"
#include "tools/topdown/topdown.h"

enum {
	SHORTEST_INTERVAL = 5, /* milliseconds */
	USUAL_INTERVAL = 100,
};

/* The state of one step. It must not move. */
struct counting {
	struct profiler *profiler;
	const char *file;
	struct machine machine;
	struct topdown_request request; /* stat has a part of it */
	struct stat_result result;
	struct topdown_result topdown;
	struct output output;
	size_t parts; /* that have gone there */
};

static void counting_free(struct counting *counting)
{
	output_free(&counting->output);
	topdown_result_free(&counting->topdown);
	stat_result_free(&counting->result);
	machine_free(&counting->machine);
}

static struct tally_error *around_run(void *listener, bool starting)
{
	const struct counting *counting = listener;
	struct profiler *profiler = counting->profiler;
	if (starting && profiler->records[profiler->current].runs)
		TRY(profiler_compare_run(profiler));
	/* Only an error ends the runs. judge_runs() takes it back. */
	if (profiler->manifest.other_work)
		return error_new(TALLY_ERROR_INVALID, "the runs differ");
	profiler_around_run(profiler, starting);
	return NULL;
}

static struct stat_request *start_request(struct counting *counting)
{
	struct profiler *profiler = counting->profiler;
	counting->request.stat = (struct stat_request){
		.experiment = { .argv = profiler->request->argv,
				.machine = &counting->machine,
				.target = profiler->request->target,
				.timing.duration = profiler->request->duration,
				.rounds = 1,
				.ignore_failure = profiler->request->ignore_failure,
				.input = &profiler->input,
				.around_run = around_run,
				.listener = counting },
		.target.system_wide = profiler->request->target.kind == TARGET_CPUS,
		.member = profiler->request->member,
		.supervisor = &profiler->supervisor,
		.is_step = true,
	};
	return &counting->request.stat;
}

/* Before the runs, so that none is wasted. */
static struct tally_error *open_file(struct counting *counting, enum output_mode mode)
{
	struct profiler *profiler = counting->profiler;
	const char *path = folder_file(&profiler->arena, profiler->folder->path, counting->file);
	TRY_ALLOC(path);
	return output_to_file(&counting->output, path, mode);
}

/* Under a rank's name, for merge. */
static struct tally_error *save(struct counting *counting, const struct report *report)
{
	const struct membership *member = &counting->profiler->request->member;
	AUTO(report_free) struct report own = { 0 };
	if (is_member(member))
		own = membership_sign(member, report);
	struct rendering rendering = { is_member(member) ? &own : report,
				       { FORMAT_JSON,
					 .one_line = counting->output.mode == OUTPUT_STREAM } };
	counting->parts++;
	return output_compose(&counting->output, rendering_compose, &rendering);
}

static struct tally_error *save_counts(struct counting *counting, const struct stat_result *counts)
{
	AUTO(report_free) struct report report = { 0 };
	TRY(stat_report(counts, (struct stat_view){ FORMAT_JSON }, &report));
	return save(counting, &report);
}

static struct tally_error *save_interval(void *listener, const struct results *interval)
{
	struct counting *counting = listener;
	AUTO(report_free) struct report report = { 0 };
	TRY(stat_report_interval(&counting->result, interval, (struct stat_view){ FORMAT_JSON },
				 !counting->parts, &report));
	return save(counting, &report);
}

/* Once they have ended, with @error. */
static struct tally_error *judge_runs(struct profiler *profiler, const struct outcome *outcome,
				      struct tally_error *error)
{
	if (profiler->manifest.other_work) {
		tally_error_free(error);
		return NULL;
	}
	if (error || outcome->interrupted_by ||
	    (outcome->wait_status && !profiler->request->ignore_failure))
		return error;
	return profiler_compare_run(profiler);
}

/* The counts of the sampled run are better than those of one that was cut short. */
static bool is_worth_saving(const struct profiler *profiler, const struct outcome *outcome)
{
	bool cut_short = outcome->interrupted_by ||
			 (outcome->failed_run == 1 && !profiler->request->ignore_failure);
	return !profiler->manifest.other_work &&
	       !(profiler->current == STEP_COUNTS && profiler->sampled.known && cut_short);
}

/* What was saved is kept even after an @error. */
static struct tally_error *conclude(const struct counting *counting, const struct outcome *outcome,
				    struct tally_error *error)
{
	counting->profiler->not_started = outcome->not_started;
	if (error && !counting->parts)
		return error;
	return error_first(error,
			   profiler_take_results(counting->profiler, counting->file,
						 outcome->wait_status, outcome->interrupted_by));
}

static struct tally_error *count(struct counting *counting)
{
	struct profiler *profiler = counting->profiler;
	const struct outcome *outcome = &counting->result.outcome;
	bool has_intervals = counting->request.stat.experiment.timing.interval;
	TRY(open_file(counting, has_intervals ? OUTPUT_STREAM : OUTPUT_REPLACE));
	struct tally_error *error = stat_run(&counting->request.stat, &counting->result);
	error = judge_runs(profiler, outcome, error);
	if (has_intervals && profiler->manifest.other_work)
		error = error_first(error, folder_remove(profiler->folder, counting->file));
	if (!has_intervals && (!error || outcome->rounds) && is_worth_saving(profiler, outcome))
		error = error_first(error, save_counts(counting, &counting->result));
	return conclude(counting, outcome, error);
}

static void remember_counts(struct run_cost *counts, const struct stat_result *result)
{
	const struct results *results = &result->outcome.results;
	const struct row *row = results->rows.items;
	if (!row)
		return;
	counts->known = true;
	counts->wall_time = (double)results->usage[USAGE_WALL_TIME].reading.value;
	counts->cpu_time = (double)row->cpu_time.reading.value;
	for (size_t i = 0; i < result->events.events.count; i++) {
		enum usage_field field = result->events.events.items[i].usage;
		if (field == USAGE_FAULTS)
			counts->faults = (double)row->counts[i].reading.value;
		else if (field == USAGE_SWITCHES)
			counts->switches = (double)row->counts[i].reading.value;
	}
}

struct tally_error *step_counts(struct profiler *profiler)
{
	AUTO(counting_free) struct counting counting = { profiler, FOLDER_COUNTS };
	struct stat_request *request = start_request(&counting);
	request->experiment.rounds = profiler->request->repeats;
	request->events.also = "voluntary-switches,major-faults";
	TRY(count(&counting));
	remember_counts(&profiler->counts, &counting.result);
	return NULL;
}

struct tally_error *counts_save(struct profiler *profiler, const struct stat_result *counts)
{
	AUTO(counting_free) struct counting counting = { profiler, FOLDER_COUNTS };
	TRY(open_file(&counting, OUTPUT_REPLACE));
	return save_counts(&counting, counts);
}

struct tally_error *count_sampled_run(struct profiler *profiler,
				      const struct record_outcome *sampled)
{
	struct reason sampled_too = {
		"the run was being sampled, which adds to what it costs",
		profiler->request->once ? "without --once, counts get runs of their own" : NULL,
	};
	AUTO(counting_free) struct counting counting = { profiler, FOLDER_COUNTS };
	struct child command = { .ended = sampled->wall_time,
				 .usage = sampled->usage,
				 .wait_status = sampled->wait_status,
				 .ignored_child_signal = sampled->ignored_child_signal };
	struct stat_request *request = start_request(&counting);
	request->experiment.timing.duration = 0;
	TRY(stat_from_accounts(request, &command, sampled->interrupted_by, sampled_too,
			       &counting.result));
	return counts_save(profiler, &counting.result);
}

struct tally_error *step_timeline(struct profiler *profiler)
{
	AUTO(counting_free) struct counting counting = { profiler, FOLDER_TIMELINE };
	struct stat_request *request = start_request(&counting);
	const struct run_cost *counts = &profiler->counts;
	uint64_t milliseconds =
		counts->known ? (uint64_t)counts->wall_time / TIMELINE_INTERVALS / MILLISECOND
			      : USUAL_INTERVAL;
	request->experiment.timing.interval = MAX(milliseconds, SHORTEST_INTERVAL) * MILLISECOND;
	request->experiment.on_interval = save_interval;
	return count(&counting);
}

struct tally_error *check_system(struct profiler *profiler)
{
	AUTO(machine_free) struct machine machine = { 0 };
	struct reason why;
	int refusal = access_try_whole_cpu(cpus_next(machine_online(&machine), 0));
	TRY(machine_check(&machine, NULL));
	if (!refusal)
		return NULL;
	TRY(access_explain(&profiler->arena, refusal, 0, "counting whole CPUs", &why));
	return step_refusal(why);
}

struct tally_error *step_system(struct profiler *profiler)
{
	AUTO(counting_free) struct counting counting = { profiler, FOLDER_SYSTEM };
	struct stat_request *request = start_request(&counting);
	request->target.system_wide = true;
	request->experiment.target = (struct target){ TARGET_CPUS };
	return count(&counting);
}

struct tally_error *check_topdown(struct profiler *profiler)
{
	AUTO(counting_free) struct counting counting = { profiler };
	start_request(&counting)->method.only_plan = true;
	AUTO(topdown_result_free) struct topdown_result planned = { 0 };
	TRY(topdown_run(&counting.request, &planned));
	struct reason why = { .cause = "none of the tree's events can be counted" };
	VEC_EACH(event, &planned.counts->events.events) {
		if (event->source == SOURCE_CORE && !event_is_absent(event))
			return NULL;
		if (event->source == SOURCE_CORE)
			why = event->why_absent;
	}
	return step_refusal(why);
}

/* Of the kind of core that did the most work. */
static struct tally_error *remember_bottleneck(struct profiler *profiler,
					       const struct topdown_result *result)
{
	if (!result->breakdowns.count)
		return NULL;
	const struct core_work *kinds = result->breakdowns.items[0].kinds, *busiest = kinds;
	for (size_t i = 1; i < result->tree.kinds.count; i++)
		if (kinds[i].percent > busiest->percent)
			busiest = &kinds[i];
	if (busiest->finding.node == NO_NODE)
		return NULL;
	struct advice advice;
	TRY(advice_for(&result->tree, busiest->finding.node, result->cpu_id, &profiler->arena,
		       &advice));
	profiler->bottleneck_event = advice.sample_event;
	return NULL;
}

static struct tally_error *save_tree(struct counting *counting)
{
	struct topdown_view view = { FORMAT_JSON, .show_all = true };
	AUTO(report_free) struct report report = { 0 };
	TRY(topdown_report(&counting->topdown, view, &report));
	return save(counting, &report);
}

struct tally_error *step_topdown(struct profiler *profiler)
{
	AUTO(counting_free) struct counting counting = { profiler, FOLDER_TOPDOWN };
	const struct topdown_result *result = &counting.topdown;
	start_request(&counting);
	counting.request.drill = !profiler->request->once;
	counting.request.most_runs = counting.request.drill ? DRILL_RUNS : 0;
	TRY(open_file(&counting, OUTPUT_REPLACE));
	struct tally_error *error = topdown_run(&counting.request, &counting.topdown);
	if (result->counts)
		error = judge_runs(profiler, &result->counts->outcome, error);
	if ((!error || result->breakdowns.count) && !profiler->manifest.other_work)
		error = error_first(error, save_tree(&counting));
	TRY(result->counts ? conclude(&counting, &result->counts->outcome, error) : error);
	return remember_bottleneck(profiler, result);
}
