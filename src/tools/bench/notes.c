#include "tools/bench/notes.h"

#include <math.h>

#include "report/complaints.h"
#include "tools/bench/contest.h"
#include "tools/tune/tune.h"

static void note_statuses(struct report *report, const struct trials *trials)
{
	complaint_vec complaints = { 0 };
	VEC_EACH(metric, &trials->metrics)
		if (metric->reason.cause)
			complaints_add(report, &complaints, metric->name,
				       &(struct reading){ .status = metric->status,
							  .reason = metric->reason },
				       !metric_is_sound(metric));
	complaints_tell(report, &complaints);
}

/* Obstacles that follow from a status are told with that. */
static const char *obstacle_of(const struct bench_result *result, size_t metric)
{
	return result->comparisons.count && metric_is_sound(&result->trials.metrics.items[metric])
		       ? result->comparisons.items[metric].obstacle
		       : NULL;
}

/* One note for each, with all the metrics that have it. */
static void note_obstacles(struct bench_result *result)
{
	struct report *report = &result->report;
	for (size_t i = 0; i < result->trials.metrics.count; i++) {
		const char *obstacle = obstacle_of(result, i);
		string_vec names = { 0 };
		for (size_t other = 0; obstacle && other < result->trials.metrics.count; other++) {
			if (!text_equal(obstacle, obstacle_of(result, other)))
				continue;
			names_add(report, &names, result->trials.metrics.items[other].name);
			obstacle = other < i ? NULL : obstacle;
		}
		if (obstacle)
			REPORT_NOTE(report, NULL, "inconclusive: %s: %s",
				    names_list(report, &names), obstacle);
	}
}

static void note_drift(struct bench_result *result)
{
	static const char remedy[] = "look for heat, other work, or state that the runs leave "
				     "behind; --warmup and --prepare can help";
	struct report *report = &result->report;
	const struct trials *trials = &result->trials;
	const char *shared = trials->contenders.count > 1
				     ? "; drift that all commands share does not change a verdict"
				     : "";
	for (size_t metric = 0; metric < trials->metrics.count; metric++) {
		size_t worst = 0;
		double drift = 0;
		for (size_t i = 0; i < trials->contenders.count; i++) {
			double own = bench_summary(result, i, metric)->drift;
			if (fabs(own) > fabs(drift)) {
				drift = own;
				worst = i;
			}
		}
		/* The parts of the CPU time drift whenever the wall time does. */
		if (drift && (metric == trials->primary ||
			      trials->metrics.items[metric].kind != METRIC_TIME ||
			      text_equal(trials->metrics.items[metric].name, "wall-time")))
			REPORT_WARN(report, remedy,
				    "drift: %s of '%.60s' %s by %.1f%% from the "
				    "first third of the rounds to the last%s",
				    trials->metrics.items[metric].name,
				    trials->contenders.items[worst].name,
				    drift > 0 ? "rose" : "fell", fabs(drift), shared);
	}
}

static void note_setup(struct bench_result *result)
{
	const struct contest *contest = result->contest;
	const struct instruments *instruments = &contest->gauges.instruments;
	struct report *report = &result->report;
	if (instruments->survey.no_pmu && !contest->request->events.count)
		report_note(report,
			    "this machine has no hardware counters; --simulate compares "
			    "instructions all the same",
			    NULL);
	VEC_EACH(event, &instruments->events.events) {
		if (event->asked_name && !event_is_absent(event)) {
			REPORT_NOTE(report, instruments->survey.restriction.remedy,
				    "events marked :u are counted in user mode only, since %s",
				    instruments->survey.restriction.cause);
			break;
		}
	}
	VEC_EACH(comparison, &result->comparisons) {
		const struct measure *metric = comparison->measure;
		if (metric->direction == DIRECTION_UNKNOWN && !metric->in_points &&
		    comparison->verdict >= VERDICT_BETTER) {
			report_note(report,
				    "a formula does not say whether higher or lower is better",
				    report_printf(report, "--better %s=higher, or =lower",
						  metric->name));
			break;
		}
	}
	if (instruments->arrangement.plan.passes > 1)
		REPORT_NOTE(report, NULL,
			    "the events do not fit the counters at once, so each "
			    "round ran each command in %zu passes",
			    instruments->arrangement.plan.passes);
	if (contest->lineup.shell_users &&
	    contest->lineup.shell_users < result->trials.contenders.count)
		report_warn(report,
			    "only some of the commands need a shell, and its start is a part of "
			    "their figures",
			    "--shell default runs all of them in one");
	if (contest->lineup.setups_differ)
		report_note(report,
			    "the setups differ and the commands take turns, so each setup ran "
			    "again whenever its command's turn came",
			    NULL);
	if (!text_equal(result->references->machine.kernel, result->trials.machine.kernel))
		REPORT_WARN(report, NULL,
			    "the saved results are from Linux %s, and this is %s, "
			    "which can change faults and counts in the kernel",
			    result->references->machine.kernel, result->trials.machine.kernel);
	for (size_t i = 0; i < contest->gauges.all.count; i++)
		if (contest->gauges.all.items[i].tap && !contest->gauges.all.items[i].tap->matches)
			REPORT_WARN(report, "--show-output shows what the commands print",
				    "%s: its pattern matched nothing in any run",
				    result->trials.metrics.items[i].name);
}

static void note_tuning(struct bench_result *result)
{
	struct report *report = &result->report;
	const char *ours = result->trials.tuned, *theirs = result->references->tuned;
	if (*ours)
		REPORT_NOTE(report, NULL, "tuned: %s", ours);
	tune_note_wishes(report, result->contest->request->tuner);
	if (!text_equal(theirs, ours))
		REPORT_WARN(report, "measure both with the same --tune and privileges",
			    "the saved results were tuned with %.200s, and these with %s",
			    *theirs ? theirs : "nothing", *ours ? ours : "nothing");
}

void bench_notes(struct bench_result *result)
{
	const struct contest *contest = result->contest;
	struct report *report = &result->report;
	note_setup(result);
	note_tuning(result);
	note_statuses(report, &result->trials);
	note_obstacles(result);
	note_drift(result);
	if (contest->many_processes && !contest->request->simulate)
		note_largest_process(report);
	if (contest->failures)
		REPORT_WARN(report, NULL, "%zu run%s failed, and %s in the results",
			    contest->failures, plural(contest->failures),
			    contest->failures > 1 ? "are" : "is");
	if (result->cut_short)
		REPORT_WARN(report, NULL,
			    "partial: %s, so these are only the rounds that were complete",
			    contest->interrupted_by ? "the runs were interrupted"
						    : "something failed");
}
