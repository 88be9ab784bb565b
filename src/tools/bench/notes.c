#include "tools/bench/notes.h"

#include <math.h>

#include "tools/bench/contest.h"
#include "tools/tune/tune.h"

enum {
	NAMES_SHOWN = 6,
};

static const char *cause_of(const struct bench_result *result, size_t metric, bool obstacle)
{
	if (!obstacle)
		return result->trials.metrics.items[metric].reason.cause;
	/* Obstacles that follow from a status are told with that. */
	return result->comparisons.count && metric_is_sound(&result->trials.metrics.items[metric])
		       ? result->comparisons.items[metric].obstacle
		       : NULL;
}

/* One note for each cause, with all the metrics that have it. */
static void note_causes(struct bench_result *result, bool obstacles)
{
	struct report *report = &result->report;
	const struct measure *metrics = result->trials.metrics.items;
	for (size_t i = 0; i < result->trials.metrics.count; i++) {
		const char *cause = cause_of(result, i, obstacles);
		string_vec names = { 0 };
		for (size_t other = 0; cause && other < result->trials.metrics.count; other++) {
			bool same = text_equal(cause, cause_of(result, other, obstacles));
			cause = same && other < i ? NULL : cause;
			report->out_of_memory |=
				same && !VEC_PUSH(&report->arena, &names, metrics[other].name);
		}
		if (cause)
			(obstacles || metric_is_sound(&metrics[i]) ? report_note : report_warn)(
				report,
				report_printf(report, "%s: %s: %s",
					      obstacles ? "inconclusive"
							: tally_status_name(metrics[i].status),
					      report_keep(report, text_list(&report->arena, &names,
									    NAMES_SHOWN)),
					      cause),
				obstacles ? NULL : metrics[i].reason.remedy);
	}
}

static void note_drift(struct bench_result *result)
{
	struct report *report = &result->report;
	const struct trials *trials = &result->trials;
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
			report_warn(report,
				    report_printf(report,
						  "drift: %s of '%.60s' %s by %.1f%% from the "
						  "first third of the rounds to the last%s",
						  trials->metrics.items[metric].name,
						  trials->contenders.items[worst].name,
						  drift > 0 ? "rose" : "fell", fabs(drift),
						  trials->contenders.count > 1
							  ? "; drift that all commands share does "
							    "not change a verdict"
							  : ""),
				    "look for heat, other work, or state that the runs leave "
				    "behind; --warmup and --prepare can help");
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
			report_note(
				report,
				report_printf(
					report,
					"events marked :u are counted in user mode only, since %s",
					instruments->survey.restriction.cause),
				instruments->survey.restriction.remedy);
			break;
		}
	}
	VEC_EACH(comparison, &result->comparisons) {
		const struct measure *metric = &result->trials.metrics.items[comparison->metric];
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
		report_note(report,
			    report_printf(report,
					  "the events do not fit the counters at once, so each "
					  "round ran each command in %zu passes",
					  instruments->arrangement.plan.passes),
			    NULL);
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
		report_warn(report,
			    report_printf(report,
					  "the saved results are from Linux %s, and this is %s, "
					  "which can change faults and counts in the kernel",
					  result->references->machine.kernel,
					  result->trials.machine.kernel),
			    NULL);
	for (size_t i = 0; i < contest->gauges.all.count; i++)
		if (contest->gauges.all.items[i].tap && !contest->gauges.all.items[i].tap->matches)
			report_warn(report,
				    report_printf(report,
						  "%s: its pattern matched nothing in any run",
						  result->trials.metrics.items[i].name),
				    "--show-output shows what the commands print");
}

static void note_tuning(struct bench_result *result)
{
	struct report *report = &result->report;
	if (*result->trials.tuned)
		report_note(report, report_printf(report, "tuned: %s", result->trials.tuned), NULL);
	tune_note_wishes(report, result->contest->request->tuner);
	if (!text_equal(result->references->tuned, result->trials.tuned))
		report_warn(
			report,
			report_printf(report,
				      "the saved results were tuned with %.200s, and these with %s",
				      *result->references->tuned ? result->references->tuned
								 : "nothing",
				      *result->trials.tuned ? result->trials.tuned : "nothing"),
			"measure both with the same --tune and privileges");
}

void bench_notes(struct bench_result *result)
{
	const struct contest *contest = result->contest;
	struct report *report = &result->report;
	note_setup(result);
	note_tuning(result);
	note_causes(result, false);
	note_causes(result, true);
	note_drift(result);
	if (contest->many_processes && !contest->request->simulate)
		note_largest_process(report);
	if (contest->failures)
		report_warn(report,
			    report_printf(report, "%zu run%s failed, and %s in the results",
					  contest->failures, plural(contest->failures),
					  contest->failures > 1 ? "are" : "is"),
			    NULL);
	if (result->cut_short)
		report_warn(report,
			    report_printf(
				    report,
				    "partial: %s, so these are only the rounds that were complete",
				    contest->interrupted_by ? "the runs were interrupted"
							    : "something failed"),
			    NULL);
}
