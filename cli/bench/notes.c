/* What `perftally bench` says below its tables. */
#include <math.h>

#include "cli/bench/bench.h"

enum {
	NAMES_SHOWN = 6,
};

static const char *cause_of(const struct bench_job *job, size_t metric, bool obstacle)
{
	if (!obstacle)
		return job->trials.metrics.items[metric].reason.cause;
	/* Obstacles that follow from a status are told with that. */
	return job->comparisons.count && metric_is_sound(&job->trials.metrics.items[metric])
		       ? job->comparisons.items[metric].obstacle
		       : NULL;
}

/* One note for each cause, with all the metrics that have it. */
static void note_causes(struct bench_job *job, bool obstacles)
{
	struct report *report = &job->report;
	const struct measure *metrics = job->trials.metrics.items;
	for (size_t i = 0; i < job->trials.metrics.count; i++) {
		const char *cause = cause_of(job, i, obstacles);
		string_vec names = { 0 };
		for (size_t other = 0; cause && other < job->trials.metrics.count; other++) {
			bool same = text_equal(cause, cause_of(job, other, obstacles));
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

static void note_drift(struct bench_job *job, const struct summary *summaries)
{
	struct report *report = &job->report;
	const struct trials *trials = &job->trials;
	for (size_t metric = 0; metric < trials->metrics.count; metric++) {
		size_t worst = 0;
		for (size_t i = 1; i < trials->contenders.count; i++)
			worst = fabs(summaries[i * trials->metrics.count + metric].drift) >
						fabs(summaries[worst * trials->metrics.count +
							       metric]
							     .drift)
					? i
					: worst;
		double drift = summaries[worst * trials->metrics.count + metric].drift;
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

static void note_setup(struct bench_job *job)
{
	struct report *report = &job->report;
	if (job->survey.no_pmu && !job->event_texts.count)
		report_note(report,
			    "this machine has no hardware counters; --simulate compares "
			    "instructions all the same",
			    NULL);
	VEC_EACH(event, &job->events.events) {
		if (event->asked_name && !event_is_absent(event)) {
			report_note(
				report,
				report_printf(
					report,
					"events marked :u are counted in user mode only, since %s",
					job->survey.restriction.cause),
				job->survey.restriction.remedy);
			break;
		}
	}
	VEC_EACH(comparison, &job->comparisons) {
		const struct measure *metric = &job->trials.metrics.items[comparison->metric];
		if (metric->direction == DIRECTION_UNKNOWN && !metric->in_points &&
		    comparison->verdict >= VERDICT_BETTER) {
			report_note(report,
				    "a formula does not say whether higher or lower is better",
				    report_printf(report, "--better %s=higher, or =lower",
						  metric->name));
			break;
		}
	}
	if (job->arrangement.plan.passes > 1)
		report_note(report,
			    report_printf(report,
					  "the events do not fit the counters at once, so each "
					  "round ran each command in %zu passes",
					  job->arrangement.plan.passes),
			    NULL);
	if (job->shell_users && job->shell_users < job->trials.contenders.count)
		report_warn(report,
			    "only some of the commands need a shell, and its start is a part of "
			    "their figures",
			    "--shell default runs all of them in one");
	if (contest_sets_up_each_turn(&job->contest))
		report_note(report,
			    "the setups differ and the commands take turns, so each setup ran "
			    "again whenever its command's turn came",
			    NULL);
	if (job->baseline && !text_equal(job->saved.machine.kernel, job->identity.kernel))
		report_warn(report,
			    report_printf(report,
					  "the saved results are from Linux %s, and this is %s, "
					  "which can change faults and counts in the kernel",
					  job->saved.machine.kernel, job->identity.kernel),
			    NULL);
	for (size_t i = 0; i < job->gauges.count; i++)
		if (job->gauges.items[i].tap && !job->gauges.items[i].tap->matches)
			report_warn(report,
				    report_printf(report,
						  "%s: its pattern matched nothing in any run",
						  job->trials.metrics.items[i].name),
				    "--show-output shows what the commands print");
}

static void note_tuning(struct bench_job *job)
{
	struct report *report = &job->report;
	if (*job->tuned)
		report_note(report, report_printf(report, "tuned: %s", job->tuned), NULL);
	tune_note_wishes(report, &job->tuner);
	if (job->baseline && !text_equal(job->saved.tuned, job->tuned))
		report_warn(
			report,
			report_printf(report,
				      "the saved results were tuned with %.200s, and these with %s",
				      *job->saved.tuned ? job->saved.tuned : "nothing",
				      *job->tuned ? job->tuned : "nothing"),
			"measure both with the same --tune and privileges");
}

void bench_notes(struct bench_job *job, const struct summary *summaries)
{
	struct report *report = &job->report;
	note_setup(job);
	note_tuning(job);
	note_causes(job, false);
	note_causes(job, true);
	note_drift(job, summaries);
	if (job->outcome.many_processes && !job->simulate)
		note_largest_process(report);
	if (job->outcome.failures)
		report_warn(report,
			    report_printf(report, "%zu run%s failed, and %s in the results",
					  job->outcome.failures, plural(job->outcome.failures),
					  job->outcome.failures > 1 ? "are" : "is"),
			    NULL);
	if (job->cut_short)
		report_warn(report,
			    report_printf(
				    report,
				    "partial: %s, so these are only the rounds that were complete",
				    job->outcome.interrupted_by ? "the runs were interrupted"
								: "something failed"),
			    NULL);
}
