#include "count/engine/run.h"

#include <sys/param.h>

#include "count/engine/ends.h"
#include "count/engine/harvest.h"
#include "count/engine/hit_cost.h"
#include "count/engine/job.h"
#include "count/engine/rotor.h"
#include "count/engine/sites.h"
#include "count/engine/usage.h"
#include "host/process/descendants.h"
#include "host/sched.h"

/* Intervals that we are late for are made up, so that their number is right, unless it is by more.
 */
#define LATEST_INTERVAL (100 * MILLISECOND)

/* A delay is never kept to the instant, but this much later is not what was asked for. */
#define LATEST_START (100 * MILLISECOND)

#define CHILD_SETTLES (200 * MICROSECOND)

struct live_run {
	struct stage *stage;
	const struct experiment *experiment;
	struct job job;
	struct meter meter;
	struct sites sites;
	struct ends ends;
	struct rotor *rotor; /* NULL unless passes rotate */

	uint64_t started;
	uint64_t start_at, stop_at, interval_at; /* or NEVER */
	uint64_t intervals;
	bool ignored_command;
	bool stopped; /* by the clock or on request, where otherwise what was counted has ended */
};

static void live_run_free(struct live_run *live)
{
	job_free(&live->job);
	ends_free(&live->ends);
	rotor_free(live->rotor);
	sites_free(&live->sites);
	meter_free(&live->meter);
}

static struct tally_error *read_counters(struct live_run *live)
{
	TRY(sites_read(&live->sites));
	return live->rotor ? rotor_catch_up(live->rotor) : NULL;
}

static struct tally_error *take_interval(struct live_run *live, struct arena *arena,
					 struct results *results)
{
	enum period period = live->experiment->timing.cumulative ? PERIOD_RUN : PERIOD_INTERVAL;
	TRY(harvest(&live->meter, period, arena, results));
	results->time = host_now() - live->started;
	live->intervals++;
	TRY(birth_cost_take_off(&live->stage->birth_cost, &live->meter, period, live->sites.births,
				results));
	hit_cost_take_off(&live->meter, period, results);
	return NULL;
}

static struct tally_error *report_last_interval(struct live_run *live, struct reason *cut_short)
{
	const struct experiment *experiment = live->experiment;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct results results;
	TRY(take_interval(live, &scratch, &results));
	if (cut_short)
		results_demote(&results, experiment->plan->events->events.count, TALLY_PARTIAL,
			       *cut_short);
	return experiment->on_interval(experiment->listener, &results);
}

static struct tally_error *end_interval(struct live_run *live, uint64_t now)
{
	const struct timing *timing = &live->experiment->timing;
	/* The last is reported as the run ends. */
	live->stopped = live->intervals + 1 == timing->interval_count;
	if (live->stopped)
		return NULL;
	AUTO(arena_free) struct arena scratch = { 0 };
	struct results results;
	TRY(sites_take_in_threads(&live->sites));
	TRY(read_counters(live));
	TRY(take_interval(live, &scratch, &results));
	TRY(meter_mark(&live->meter));
	rotor_mark(live->rotor);
	live->interval_at += timing->interval;
	if (now > live->interval_at + LATEST_INTERVAL)
		live->interval_at += roundup(now - live->interval_at, timing->interval);
	/* First, since the listener may block, and meanwhile a CPU would go uncounted. */
	struct tally_error *error = sites_take_in_cpus(&live->sites);
	struct tally_error *unheard =
		live->experiment->on_interval(live->experiment->listener, &results);
	if (error)
		tally_error_free(TAKE(unheard));
	return error ?: unheard;
}

static struct tally_error *obey(struct live_run *live, struct control *control)
{
	enum control_command command = control_read(control);
	if (command == CONTROL_ENABLE || command == CONTROL_DISABLE) {
		TRY(sites_switch(&live->sites, command == CONTROL_ENABLE));
		live->start_at = NEVER;
	}
	live->stopped |= command == CONTROL_STOP;
	live->ignored_command |= command == CONTROL_OTHER;
	if (command != CONTROL_NOTHING)
		control_acknowledge(control);
	return NULL;
}

static bool target_is_over(struct live_run *live)
{
	if (!ends_check(&live->ends))
		return false;
	if (!live->experiment->wait_for_descendants || !tracker_has_living(&live->sites.tracker))
		return true;
	ends_look_again(&live->ends);
	return false;
}

static bool command_is_over(struct live_run *live)
{
	if (!live->stage->program)
		return live->job.interrupted_by;
	return child_collect(&live->job.child) &&
	       (!live->experiment->wait_for_descendants || live->job.interrupted_by ||
		!descendants_remain(live->stage->supervisor));
}

static struct tally_error *keep_time(struct live_run *live)
{
	uint64_t now = host_now();
	if (now >= live->start_at) {
		TRY(sites_switch(&live->sites, true));
		live->start_at = NEVER;
	}
	if (now >= live->interval_at && live->interval_at < live->stop_at)
		return end_interval(live, now);
	live->stopped |= now >= live->stop_at;
	return live->rotor && now >= rotor_deadline(live->rotor) ? rotor_turn(live->rotor) : NULL;
}

static struct tally_error *watch(struct live_run *live)
{
	struct stage *stage = live->stage;
	const struct timing *timing = &live->experiment->timing;
	enum {
		INPUT,
		CONTROL,
		STOP,
		ENDS,
		SITES,
		WATCHED
	};
	while (!live->stopped) {
		struct pollfd fds[WATCHED] = {
			[INPUT] = replay_wanted(stage->input),
			[CONTROL] = { timing->control ? timing->control->commands : -1, POLLIN },
			[STOP] = { timing->stop_fd ?: -1, POLLIN },
			[ENDS] = { live->ends.fd, POLLIN },
			[SITES] = tracker_wanted(&live->sites.tracker),
		};
		uint64_t deadline = MIN(MIN(live->start_at, live->stop_at),
					MIN(live->interval_at, live->ends.next_look));
		uint64_t look_at = tracker_deadline(&live->sites.tracker);
		deadline = MIN(deadline, MIN(look_at, rotor_deadline(live->rotor)));
		struct wakeup wakeup = host_wait(stage->supervisor, deadline, fds, WATCHED);

		if (live->start_at != NEVER && host_now() > live->start_at + LATEST_START)
			live->meter.flaws |= FLAW_STARTED_AFTER_DELAY;
		if (wakeup.interrupt.signal)
			job_pass_on(&live->job, wakeup.interrupt);
		if ((wakeup.child_ended || wakeup.interrupt.signal) && command_is_over(live))
			break;
		if ((fds[ENDS].revents ||
		     (live->ends.next_look != NEVER && host_now() >= live->ends.next_look)) &&
		    target_is_over(live))
			break;
		if (fds[CONTROL].revents)
			TRY(obey(live, timing->control));
		live->stopped |= fds[STOP].revents;
		if (fds[INPUT].revents)
			TRY(replay_feed(stage->input));
		if (fds[SITES].revents || (look_at != NEVER && host_now() >= look_at))
			TRY(sites_keep_up(&live->sites));
		if (!live->stopped)
			TRY(keep_time(live));
	}
	return NULL;
}

static struct tally_error *start(struct live_run *live, int pass)
{
	struct stage *stage = live->stage;
	const struct experiment *experiment = live->experiment;
	const struct timing *timing = &experiment->timing;
	struct child *child = &live->job.child;
	if (stage->program) {
		struct launch launch = { stage->program, experiment->argv,
					 .needs_peak_memory = stage->needs_peak_memory };
		TRY(replay_begin_run(stage->input, &launch.input));
		TRY(child_create(child, stage->supervisor, launch));
		/* The scheduler would make up for the time that the child waits for our CPU while
		 * we open the counters, by keeping us waiting for the first turn. */
		if (stage->interference)
			host_sleep(host_now() + CHILD_SETTLES);
	}
	const struct child *counted_child =
		experiment->target.kind == TARGET_COMMAND ? child : NULL;
	live->meter.pass = pass;
	struct bank_mode mode = { .all_passes = stage->interference };
	TRY(sites_open(&live->sites, experiment, &live->meter, mode, counted_child));
	live->sites.tracker.program = counted_child ? stage->program : NULL;
	ends_start(&live->ends, stage->program ? NULL : &experiment->target);
	if (stage->interference)
		TRY(rotor_new(&live->meter, stage->interference, stage->supervisor,
			      timing->interval, &live->rotor));

	TRY(sites_switch(&live->sites, !timing->delay));
	live->started = host_now();
	uint64_t counting_from = live->started + (timing->delay == NEVER ? 0 : timing->delay);
	live->start_at = timing->delay && timing->delay != NEVER ? counting_from : NEVER;
	live->stop_at = timing->duration ? counting_from + timing->duration : NEVER;
	live->interval_at = timing->interval ? counting_from + timing->interval : NEVER;
	if (stage->program)
		child_release(child);
	return NULL;
}

static struct tally_error *finish(struct live_run *live, struct arena *arena, struct run *run)
{
	static struct reason interrupted = { .cause = "the run was interrupted" };
	static struct reason outlived = {
		"what was counted has left processes running, and what they do from now on is not "
		"counted",
		"--wait-descendants counts until they have ended",
	};
	const struct experiment *experiment = live->experiment;
	struct job *job = &live->job;
	bool counts_command = experiment->target.kind == TARGET_COMMAND,
	     stops_command = job->child.pid;
	/* Asked first: one that ends in between is then counted whole, and only called partial. */
	bool ended = !stops_command && !job->interrupted_by && !live->stopped,
	     left_processes =
		     ended && (counts_command ? descendants_remain(live->stage->supervisor)
					      : !live->stage->program &&
							tracker_has_living(&live->sites.tracker));
	/* Where nothing else was to end the counting, an interrupt is its proper end. */
	bool had_an_end = live->stage->program || experiment->timing.duration ||
			  experiment->timing.interval_count;
	struct reason *cut_short = job->interrupted_by && had_an_end		      ? &interrupted
				   : left_processes && !experiment->target.no_inherit ? &outlived
										      : NULL;

	TRY(misread_check(&live->ends.misread, read_counters(live)));
	if (experiment->timing.interval && !job->child.exec_error)
		TRY(report_last_interval(live, cut_short));
	TRY(harvest(&live->meter, PERIOD_RUN, arena, &run->results));
	run->wait_status = job->child.wait_status;
	if (job->interrupted_by || live->stopped)
		job_end(job);

	run->exec_error = job->child.exec_error;
	run->interrupted_by = job->interrupted_by;
	run->remarks = (tracker_saw_no_process(&live->sites.tracker) ? 0 : REMARK_MANY_PROCESSES) |
		       (left_processes ? REMARK_LEFT_PROCESSES : 0) |
		       (live->ignored_command ? REMARK_IGNORED_CONTROL : 0) |
		       (sites_lost_threads(&live->sites) ? REMARK_LOST_THREADS : 0) |
		       (stops_command ? REMARK_STOPPED_COMMAND : 0) |
		       (live->sites.finds_new_threads ? REMARK_MISSES_SHORT_THREADS : 0);
	if (counts_command)
		usage_fill(&run->results, experiment, &job->child, &live->sites.tracker,
			   live->stopped    ? END_STOPPED
			   : left_processes ? END_LEFT_PROCESSES
					    : END_OF_ALL);
	if (live->rotor)
		run->turns = rotor_correct_usage(live->rotor, &run->results);
	struct birth_cost *cost = &live->stage->birth_cost;
	TRY(birth_cost_take_off(cost, &live->meter, PERIOD_RUN, live->sites.births, &run->results));
	hit_cost_take_off(&live->meter, PERIOD_RUN, &run->results);
	run->work = harvest_work(&live->meter, PERIOD_RUN, &run->results) -
		    birth_cost_in_work(cost, &live->meter, PERIOD_RUN);
	run->by_kind = kinds_harvest(&live->meter, PERIOD_RUN);
	if (cut_short)
		results_demote(&run->results, experiment->plan->events->events.count, TALLY_PARTIAL,
			       *cut_short);
	return NULL;
}

struct tally_error *run_once(struct stage *stage, int pass, struct arena *arena, struct run *run)
{
	AUTO(live_run_free)
	struct live_run live = { stage, stage->experiment, .meter.plan = stage->experiment->plan };
	*run = (struct run){ 0 };
	TRY(start(&live, pass));
	struct tally_error *error = watch(&live) ?: finish(&live, arena, run);
	if (error)
		job_end(&live.job);
	TRY(error);
	return replay_end_run(stage->input);
}
