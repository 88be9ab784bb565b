#include "tools/stat/notes.h"

#include <sys/param.h>

#include "count/counters/account.h"
#include "count/holders/rivals.h"
#include "events/errata.h"
#include "lib/regions/summary.h"
#include "report/complaints.h"
#include "tools/stat/metrics.h"
#include "tools/stat/ranks.h"

enum {
	TURNS_SHARE = 20, /* turns seldom take more than one part in so many of a run */
};

static void note_holders(const struct stat_result *stat, struct report *report)
{
	const char *rivals = rivals_phrase(&report->arena);
	if (rivals)
		REPORT_WARN(report, "'perftally holders' says more, and how to free them",
			    "counters are held by %s", rivals);
	else if (stat->arrangement.held)
		REPORT_WARN(
			report, "sudo perftally holders",
			"others hold %u of the general counters, but who cannot be seen from here",
			stat->arrangement.held);
}

void stat_note_errata(const struct stat_result *stat, struct report *report)
{
	reason_vec errata = { 0 };
	struct tally_error *error = errata_of_events(&stat->events, &report->arena, &errata);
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

/* In a plan. After a run, their statuses tell. */
static void note_refused_metrics(const struct binding *binding, struct report *report)
{
	complaint_vec refused = { 0 };
	for (size_t i = 0; i < binding->set.chosen.count; i++)
		if (binding_refuses(binding, i))
			complaints_add(report, &refused, binding->set.chosen.items[i].metric->name,
				       &binding->metrics[i].refusal, true);
	complaints_tell(report, &refused);
}

static void note_setup(const struct stat_result *stat, struct report *report)
{
	const struct reason *restriction = &stat->restriction;
	bool only_plan = stat->request->method.only_plan;
	string_vec narrowed = { 0 }, from_usage = { 0 }, left_out = { 0 };
	VEC_EACH(event, &stat->events.events) {
		if (event->asked_name && !event_is_absent(event))
			names_add(report, &narrowed, event->asked_name);
		else if (event_falls_back(event))
			names_add(report, &from_usage, event->name);
		else if (!stat_shows_event(stat, event) && event->absence == TALLY_NOT_COUNTED)
			names_add(report, &left_out, event->name);
		else if (only_plan && event_is_absent(event) && stat_shows_event(stat, event))
			REPORT_WARN(report, event->why_absent.remedy, "%s: %s: %s",
				    tally_status_name(event->absence), event->name,
				    event->why_absent.cause);
	}
	if (from_usage.count && restriction->cause)
		REPORT_NOTE(report, NULL,
			    "%s: whole counts from the kernel's accounts of the process (rusage), "
			    "since %s",
			    names_list(report, &from_usage), restriction->cause);
	if (narrowed.count)
		REPORT_WARN(report, restriction->remedy,
			    "%s: counted in user mode only, and marked :u, since %s",
			    names_list(report, &narrowed), restriction->cause);
	if (stat->widened)
		report_note(report,
			    "clocks, context switches and migrations are counted whole: the kernel "
			    "cannot split them by mode",
			    NULL);
	if (left_out.count)
		REPORT_NOTE(report, NULL,
			    "%s: left out of the default set, for lack of a free counter",
			    names_list(report, &left_out));

	if (only_plan)
		note_refused_metrics(&stat->binding, report);
	stat_note_errata(stat, report);

	const struct arrangement *arrangement = &stat->arrangement;
	if (arrangement->pinned && stat->request->method.pinning == PIN_IF_NEEDED)
		report_note(report,
			    only_plan
				    ? "the counters would be pinned, because flexible events of "
				      "others are in the way"
				    : "the counters were pinned, because flexible events of others "
				      "were in the way; those did without while the command ran",
			    "--no-pin leaves them their counters");
	if (only_plan && arrangement->available < arrangement->total)
		note_holders(stat, report);
}

static bool falls_short(const struct event *event, const struct reading *reading)
{
	enum tally_status best = account_is_by_ticks(event->usage) ? TALLY_ESTIMATED : TALLY_EXACT;
	return event->optional ? reading->status > best && !event_is_absent(event) &&
					 !reading_was_counted_throughout(reading)
			       : reading->status != TALLY_EXACT;
}

static int by_metric(const void *left, const void *right)
{
	const struct metric_line *a = left, *b = right;
	return ORDER_OF(a->index, b->index) ?: ORDER_OF(a->row, b->row);
}

/* Metric by metric, the lines that fall short. */
static struct tally_error *find_inexact_metrics(const struct stat_result *stat,
						const struct results *results, struct arena *arena,
						metric_line_vec *found)
{
	struct lines counts;
	size_t kept = 0;
	if (!stat->binding.set.chosen.count || stat->request->metrics.chosen)
		return NULL;
	TRY(stat_lines(stat, results, arena, &counts));
	TRY(stat_metric_lines(&counts, arena, found));
	VEC_EACH(line, found) {
		const struct reading *reading = &line->result.reading;
		bool excused =
			stat->request->events.unasked && reading->status >= TALLY_UNSUPPORTED;
		if (reading->status != TALLY_EXACT && !excused &&
		    !stat_is_left_to_others(reading->reason))
			found->items[kept++] = *line;
	}
	found->count = kept;
	VEC_SORT(found, by_metric);
	return NULL;
}

struct tally_error *stat_check_exact(const struct stat_result *stat, const struct results *results,
				     bool *inexact)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	metric_line_vec metrics = { 0 };
	VEC_EACH(row, &results->rows)
		for (size_t i = 0; i < stat->events.events.count; i++)
			*inexact |=
				row->counts[i].applies &&
				falls_short(&stat->events.events.items[i], &row->counts[i].reading);
	TRY(find_inexact_metrics(stat, results, &scratch, &metrics));
	*inexact |= metrics.count ||
		    (stat->regions && (!stat->regions->root.children || stat->regions->inexact));
	return NULL;
}

static struct tally_error *note_statuses(const struct stat_result *stat, struct report *report)
{
	complaint_vec complaints = { 0 };
	for (size_t i = 0; i < stat->events.events.count; i++) {
		const struct event *event = &stat->events.events.items[i];
		VEC_EACH(row, &stat->outcome.results.rows) {
			struct reading reading = stat_reading(stat, &row->counts[i], event);
			if (row->counts[i].applies && reading.status != TALLY_EXACT &&
			    stat_shows_event(stat, event))
				complaints_add(report, &complaints, event->name, &reading,
					       falls_short(event, &reading));
		}
	}
	const struct result *usage = stat->outcome.results.usage;
	for (int field = USAGE_FIRST; field <= USAGE_LAST; field++)
		if (usage[field].applies && account_is_by_ticks(field) &&
		    reading_has_value(&usage[field].reading) && !stat->regions &&
		    !stat->request->metrics.chosen)
			complaints_add(report, &complaints, stat_time_name(field),
				       &usage[field].reading, false);

	AUTO(arena_free) struct arena scratch = { 0 };
	metric_line_vec metrics = { 0 };
	const char *name = NULL;
	TRY(find_inexact_metrics(stat, &stat->outcome.results, &scratch, &metrics));
	/* A note names each metric once, however many rows have it. */
	VEC_EACH(line, &metrics) {
		name = text_equal(name, line->label) ? name
						     : report_printf(report, "%s", line->label);
		complaints_add(report, &complaints, name, &line->result.reading, true);
	}
	complaints_tell(report, &complaints);
	return NULL;
}

static void note_split_groups(const struct stat_result *stat, struct report *report)
{
	const int *pass_of = stat->arrangement.plan.pass_of;
	const struct event *events = stat->events.events.items;
	string_vec split = { 0 };
	for (size_t i = 0, first = SIZE_MAX; i < stat->events.events.count; i++) {
		if (!events[i].group || pass_of[i] < 0)
			continue;
		if (first == SIZE_MAX || events[first].group != events[i].group)
			first = i;
		if (pass_of[i] != pass_of[first])
			names_add(report, &split, events[first].name);
	}
	if (split.count)
		REPORT_WARN(report, NULL,
			    "the group of %s does not fit the free counters, and was split",
			    names_list(report, &split));
}

static const char *advise_on_turns(const struct stat_result *stat, struct report *report)
{
	if (stat->request->saved.pass)
		return "save the plan again, on this node as it is now";
	return report_printf(report,
			     stat->request->member.label
				     ? "--save-plan, and a launch with --pass K for each of %zu "
				       "passes, makes them exact"
			     : stat->experiment.target.kind == TARGET_COMMAND
				     ? "--passes makes them exact in %zu passes, with a run of the "
				       "command for each"
				     : "counted in %zu passes, each with a part of the events, "
				       "they would be exact",
			     stat->arrangement.exact_runs);
}

static void note_passes(const struct stat_result *stat, struct report *report)
{
	const struct arrangement *arrangement = &stat->arrangement;
	const struct work_check *work = &stat->outcome.work;
	if (work->anchor) {
		bool same = work_is_same(work);
		report_field(report, "anchor", cell_text(work->anchor));
		report_field(report, "anchor_difference", cell_number(100 * work->difference, 0));
		report_field(report, "same_work", cell_boolean(same));
		if (same)
			REPORT_NOTE(
				report, NULL,
				"the passes did the same work: %s differs by %.2f%% between them",
				work->anchor, 100 * work->difference);
		else
			REPORT_WARN(report,
				    "make the command repeatable, or count in one run, without "
				    "--passes",
				    "the passes did not do the same work: %s differs by %.1f%% "
				    "between them. Each count is exact for its own run, but those "
				    "of different passes do not belong together",
				    work->anchor, 100 * work->difference);
	} else if (arrangement->plan.passes > 1 && !stat->experiment.run_each_pass &&
		   (stat->outcome.turns || !arrangement->plan.has_steady_groups)) {
		REPORT_WARN(report, advise_on_turns(stat, report),
			    "the events need more counters than there are (%u of %u general ones "
			    "available), so they took turns",
			    arrangement->available, arrangement->total);
	}
}

static bool has_peak_memory(const struct stat_result *stat)
{
	const struct results *results = &stat->outcome.results;
	for (size_t i = 0; results->rows.count && i < stat->events.events.count; i++)
		if (stat->events.events.items[i].usage == USAGE_PEAK_MEMORY &&
		    reading_has_value(&results->rows.items[0].counts[i].reading))
			return true;
	return false;
}

static void note_ending(const struct stat_result *stat, struct report *report)
{
	const struct outcome *outcome = &stat->outcome;
	size_t runs_a_round = stat->experiment.run_each_pass ? stat->arrangement.plan.passes : 1,
	       planned = stat->experiment.rounds * runs_a_round;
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
	if (outcome->remarks & REMARK_MANY_PROCESSES && has_peak_memory(stat))
		note_largest_process(report);
	if (outcome->interrupted_by && stat->experiment.argv[0])
		REPORT_WARN(report, NULL, "interrupted by %s%s",
			    name_signal(report, outcome->interrupted_by),
			    planned > 1 ? report_printf(report, " in run %zu of %zu", outcome->runs,
							planned)
					: "");
	if (!outcome->failures)
		return;
	const char *how = describe_failure(report, outcome->wait_status);
	if (planned == 1)
		REPORT_WARN(report, NULL, "the command %s", how);
	else if (stat->experiment.ignore_failure)
		REPORT_WARN(
			report, NULL,
			"%zu of %zu runs failed, and are in the results; in run %zu the command %s",
			outcome->failures, outcome->runs, outcome->failed_run, how);
	else
		REPORT_WARN(report, "--ignore-failure goes on, and counts failed runs too",
			    "stopped at run %zu of %zu, in which the command %s; %s",
			    outcome->failed_run, planned, how,
			    outcome->failed_run <= runs_a_round
				    ? "the results include that run"
				    : "the results are from the runs before it");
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

static bool lost_to_others(const struct stat_result *stat)
{
	const struct plan *plan = &stat->arrangement.plan;
	bool rotated = plan->passes > 1 && !stat->experiment.run_each_pass;
	VEC_EACH(row, &stat->outcome.results.rows) {
		if (rotated && rotation_lost_time(plan, row))
			return true;
		for (size_t i = 0; i < stat->events.events.count; i++) {
			const struct event *event = &stat->events.events.items[i];
			const struct result *result = &row->counts[i];
			if (stat_is_left_to_others(event->why_absent))
				continue;
			if (event->source == SOURCE_CORE &&
			    (event->absence == TALLY_NOT_COUNTED ||
			     (result->running < result->expected &&
			      (!rotated || stat->arrangement.held))))
				return true;
		}
	}
	return false;
}

static struct tally_error *add_regions(struct summary *regions, struct report *report)
{
	if (!regions->root.children && !regions->remarks.count)
		report_warn(report, "the command entered no region",
			    "mark some with tally_region_begin() and tally_region_end(), and link "
			    "libperftally");
	return summary_report(regions, report);
}

struct tally_error *stat_explain(const struct stat_result *stat, struct report *report)
{
	if (stat->regions)
		TRY(add_regions(stat->regions, report));
	note_setup(stat, report);
	if (stat->request->method.only_plan)
		return NULL;
	int status = stat->ending.signal	 ? EXIT_SIGNALLED + stat->ending.signal
		     : stat->outcome.not_started ? EXIT_OWN_FAILURE
						 : stat->ending.status;
	report_field(report, "exit_status", cell_number(status, 0));
	note_ending(stat, report);
	const char *launcher = launcher_in((const char *const *)stat->experiment.argv);
	if (launcher && stat->experiment.target.kind == TARGET_COMMAND && !stat->request->is_step)
		warn_of_launcher(report, launcher);
	note_split_groups(stat, report);
	TRY(note_statuses(stat, report));
	note_passes(stat, report);
	/* The search takes longer than many a command, so it is made only after a loss. */
	if (lost_to_others(stat))
		note_holders(stat, report);
	return NULL;
}
