/* What `perftally stat` says below its table: every value that is not exact is explained. */
#include <sys/param.h>

#include "cli/stat/stat.h"
#include "count/counters/account.h"
#include "count/holders/rivals.h"
#include "events/errata.h"
#include "report/complaints.h"

enum {
	TURNS_SHARE = 20, /* turns seldom take more than one part in so many of a run */
};

static void note_holders(struct stat_job *job)
{
	struct report *report = &job->report;
	const char *rivals = rivals_phrase(&report->arena);
	if (rivals)
		report_warn(report, report_printf(report, "counters are held by %s", rivals),
			    "'perftally holders' says more, and how to free them");
	else if (job->arrangement.held)
		report_warn(report,
			    report_printf(report,
					  "others hold %u of the general counters, but who cannot "
					  "be seen from here",
					  job->arrangement.held),
			    "sudo perftally holders");
}

void stat_note_errata(struct stat_job *job)
{
	struct report *report = &job->report;
	reason_vec errata = { 0 };
	struct tally_error *error = errata_of_events(&job->events, &report->arena, &errata);
	report->out_of_memory |= error != NULL;
	tally_error_free(error);
	VEC_EACH(erratum, &errata) {
		bool told = false;
		VEC_EACH(note, &report->notes)
			told |= text_equal(note->text, erratum->cause);
		if (!told)
			report_warn(report, erratum->cause, erratum->remedy);
	}
}

void stat_note_setup(struct stat_job *job)
{
	struct report *report = &job->report;
	const struct reason *restriction = &job->survey.restriction;
	string_vec narrowed = { 0 }, from_usage = { 0 }, left_out = { 0 };
	VEC_EACH(event, &job->events.events) {
		if (event->asked_name && !event_is_absent(event))
			names_add(report, &narrowed, event->asked_name);
		else if (event_falls_back(event))
			names_add(report, &from_usage, event->name);
		else if (!stat_shows_event(job, event) && event->absence == TALLY_NOT_COUNTED)
			names_add(report, &left_out, event->name);
		else if (job->only_plan && event_is_absent(event) && stat_shows_event(job, event))
			report_warn(report,
				    report_printf(report, "%s: %s: %s",
						  tally_status_name(event->absence), event->name,
						  event->why_absent.cause),
				    event->why_absent.remedy);
	}
	if (from_usage.count && !job->measure)
		report_note(report,
			    report_printf(report,
					  "%s: whole counts from the kernel's accounts of the "
					  "process (rusage), since %s",
					  names_list(report, &from_usage), restriction->cause),
			    NULL);
	if (narrowed.count)
		report_warn(report,
			    report_printf(report,
					  "%s: counted in user mode only, and marked :u, since %s",
					  names_list(report, &narrowed), restriction->cause),
			    restriction->remedy);
	if (job->survey.widened)
		report_note(report,
			    "clocks, context switches and migrations are counted whole: the kernel "
			    "cannot split them by mode",
			    NULL);
	if (left_out.count)
		report_note(
			report,
			report_printf(report,
				      "%s: left out of the default set, for lack of a free counter",
				      names_list(report, &left_out)),
			NULL);

	stat_note_metrics(job);

	stat_note_errata(job);

	const struct arrangement *arrangement = &job->arrangement;
	if (arrangement->pinned && job->pinning == PIN_IF_NEEDED)
		report_note(report,
			    job->only_plan ? "the counters would be pinned, because flexible "
					     "events of others are in the way"
					   : "the counters were pinned, because flexible events of "
					     "others were in "
					     "the way; those did without while the command ran",
			    "--no-pin leaves them their counters");
	if (job->only_plan && arrangement->available < arrangement->total)
		note_holders(job);
}

static struct tally_error *note_statuses(struct stat_job *job)
{
	struct report *report = &job->report;
	complaint_vec complaints = { 0 };
	for (size_t i = 0; i < job->events.events.count; i++) {
		const struct event *event = &job->events.events.items[i];
		VEC_EACH(row, &job->outcome.results.rows) {
			struct reading reading = stat_reading(job, &row->counts[i], event);
			if (row->counts[i].applies && reading.status != TALLY_EXACT &&
			    stat_shows_event(job, event))
				complaints_add(report, &complaints, event->name, &reading,
					       stat_falls_short(event, &reading));
		}
	}
	const struct result *usage = job->outcome.results.usage;
	for (int field = USAGE_FIRST; field <= USAGE_LAST; field++)
		if (usage[field].applies && account_is_by_ticks(field) &&
		    reading_has_value(&usage[field].reading) && !job->regions &&
		    !job->presenter->choose)
			complaints_add(report, &complaints, stat_time_name(field),
				       &usage[field].reading, false);
	TRY(stat_check_metrics(job, &job->outcome.results, &complaints));
	complaints_tell(report, &complaints);
	return NULL;
}

static void note_split_groups(struct stat_job *job)
{
	const int *pass_of = job->arrangement.plan.pass_of;
	const struct event *events = job->events.events.items;
	string_vec split = { 0 };
	for (size_t i = 0, first = SIZE_MAX; i < job->events.events.count; i++) {
		if (!events[i].group || pass_of[i] < 0)
			continue;
		if (first == SIZE_MAX || events[first].group != events[i].group)
			first = i;
		if (pass_of[i] != pass_of[first])
			names_add(&job->report, &split, events[first].name);
	}
	if (split.count)
		report_warn(&job->report,
			    report_printf(
				    &job->report,
				    "the group of %s does not fit the free counters, and was split",
				    names_list(&job->report, &split)),
			    NULL);
}

static void note_passes(struct stat_job *job)
{
	struct report *report = &job->report;
	const struct arrangement *arrangement = &job->arrangement;
	const struct work_check *work = &job->outcome.work;
	size_t passes = arrangement->exact_runs;
	if (work->anchor) {
		bool same = work_is_same(work);
		report_field(report, "anchor", cell_text(work->anchor));
		report_field(report, "anchor_difference", cell_number(100 * work->difference, 0));
		report_field(report, "same_work", cell_boolean(same));
		if (same)
			report_note(report,
				    report_printf(report,
						  "the passes did the same work: %s differs by "
						  "%.2f%% between them",
						  work->anchor, 100 * work->difference),
				    NULL);
		else
			report_warn(
				report,
				report_printf(
					report,
					"the passes did not do the same work: %s differs by %.1f%% "
					"between them. Each count is exact for its own run, but "
					"those of different passes do not belong together",
					work->anchor, 100 * work->difference),
				"make the command repeatable, or count in one run, without "
				"--passes");
	} else if (arrangement->plan.passes > 1 && !job->experiment.run_each_pass &&
		   (job->outcome.turns || !arrangement->plan.has_steady_groups)) {
		report_warn(report,
			    report_printf(report,
					  "the events need more counters than there are (%u of %u "
					  "general ones available), so they took turns",
					  arrangement->available, arrangement->total),
			    job->saved.pass ? "save the plan again, on this node as it is now"
			    : job->member.label
				    ? report_printf(report,
						    "--save-plan, and a launch with --pass K for "
						    "each of %zu passes, makes them exact",
						    passes)
			    : job->experiment.target.kind == TARGET_COMMAND
				    ? report_printf(report,
						    "--passes makes them exact in %zu passes, with "
						    "a run of the command for each",
						    passes)
				    : report_printf(report,
						    "counted in %zu passes, each with a part of "
						    "the events, they would be exact",
						    passes));
	}
}

static bool has_peak_memory(const struct stat_job *job)
{
	const struct results *results = &job->outcome.results;
	for (size_t i = 0; results->rows.count && i < job->events.events.count; i++)
		if (job->events.events.items[i].usage == USAGE_PEAK_MEMORY &&
		    reading_has_value(&results->rows.items[0].counts[i].reading))
			return true;
	return false;
}

static void note_ending(struct stat_job *job)
{
	struct report *report = &job->report;
	const struct outcome *outcome = &job->outcome;
	size_t planned = job->experiment.rounds *
			 (job->experiment.run_each_pass ? job->arrangement.plan.passes : 1);
	if (outcome->remarks & REMARK_STOPPED_COMMAND)
		report_note(report,
			    "the command was still running when counting ended, and was stopped",
			    NULL);
	if (outcome->remarks & REMARK_MISSES_SHORT_THREADS)
		report_warn(report,
			    "a thread that starts during the run is counted only from the next "
			    "interval on, if there is one",
			    NULL);
	if (outcome->remarks & REMARK_LOST_THREADS)
		report_warn(
			report,
			"threads started faster than they could be followed, and some have no row",
			"without --per-thread, all are counted");
	if (outcome->remarks & REMARK_IGNORED_CONTROL)
		report_warn(report, "--control got a command that had no effect",
			    "send enable, disable, ping or stop, without the name of an event");
	if (outcome->remarks & REMARK_MANY_PROCESSES && has_peak_memory(job))
		note_largest_process(report);
	if (outcome->interrupted_by && job->experiment.argv[0])
		report_warn(report,
			    report_printf(report, "interrupted by %s%s",
					  name_signal(report, outcome->interrupted_by),
					  planned > 1 ? report_printf(report, " in run %zu of %zu",
								      outcome->runs, planned)
						      : ""),
			    NULL);
	if (!outcome->failures)
		return;
	const char *how = describe_failure(report, outcome->wait_status);
	if (planned == 1)
		report_warn(report, report_printf(report, "the command %s", how), NULL);
	else if (job->experiment.ignore_failure)
		report_warn(report,
			    report_printf(report,
					  "%zu of %zu runs failed, and are in the results; in run "
					  "%zu the command %s",
					  outcome->failures, outcome->runs, outcome->failed_run,
					  how),
			    NULL);
	else
		report_warn(report,
			    report_printf(report,
					  "stopped at run %zu of %zu, in which the command %s; %s",
					  outcome->failed_run, planned, how,
					  outcome->failed_run <= planned / job->experiment.rounds
						  ? "the results include that run"
						  : "the results are from the runs before it"),
			    "--ignore-failure goes on, and counts failed runs too");
}

/* Between them, the passes of a rotation have all of the time but that of the turns. */
static bool rotation_lost_time(const struct plan *plan, const struct row *row)
{
	uint64_t running = 0, expected = 0;
	int pass = PASS_EVERY;
	VEC_EACH(member, &plan->members) {
		int own = plan->groups.items[member->group].pass;
		if (member->role != ROLE_ASKED || own <= pass ||
		    !row->counts[member->index].applies)
			continue;
		pass = own;
		running += row->counts[member->index].running;
		expected = MAX(expected, row->counts[member->index].expected);
	}
	return running < expected - expected / TURNS_SHARE;
}

static bool lost_to_others(const struct stat_job *job)
{
	const struct plan *plan = &job->arrangement.plan;
	bool rotated = plan->passes > 1 && !job->experiment.run_each_pass;
	VEC_EACH(row, &job->outcome.results.rows) {
		if (rotated && rotation_lost_time(plan, row))
			return true;
		for (size_t i = 0; i < job->events.events.count; i++) {
			const struct event *event = &job->events.events.items[i];
			const struct result *result = &row->counts[i];
			if (stat_is_left_to_others(event->why_absent))
				continue;
			if (event->source == SOURCE_CORE && (event->absence == TALLY_NOT_COUNTED ||
							     (result->running < result->expected &&
							      (!rotated || job->arrangement.held))))
				return true;
		}
	}
	return false;
}

struct tally_error *stat_note_outcome(struct stat_job *job)
{
	note_ending(job);
	const char *launcher = launcher_in((const char *const *)job->experiment.argv);
	if (launcher && job->experiment.target.kind == TARGET_COMMAND && !job->caller)
		warn_of_launcher(&job->report, launcher);
	note_split_groups(job);
	TRY(note_statuses(job));
	note_passes(job);
	/* The search takes longer than many a command, so it is made only after a loss. */
	if (lost_to_others(job))
		note_holders(job);
	return NULL;
}
