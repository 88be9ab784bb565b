#include "tools/profile/diagnosis.h"

#include <sys/param.h>

#include "base/text.h"
#include "report/complaints.h"
#include "tools/common/membership.h"
#include "tools/profile/rules.h"
#include "tools/profile/runtimes.h"

enum {
	COMMAND_SHOWN = 120, /* bytes */
};

static int by_promise(const void *a, const void *b)
{
	const struct lead *x = a, *y = b;
	return ORDER_OF(x->about_machine, y->about_machine)
		       ?: ORDER_OF(y->share.value, x->share.value)
				  ?: strcmp(x->kind, y->kind);
}

/* And the machine is not to blame for runs that differ so. */
static void doubt_all(struct inquiry *inquiry)
{
	size_t kept = 0;
	VEC_EACH(lead, &inquiry->leads) {
		lead->doubt = "the runs did different work, so this may hold for only some of them";
		if (!lead->about_machine)
			inquiry->leads.items[kept++] = *lead;
	}
	inquiry->leads.count = kept;
}

/* Of a set-user-ID program, say. No share of the run can then be sure. */
static void doubt_shares(struct inquiry *inquiry)
{
	VEC_EACH(lead, &inquiry->leads) {
		reading_demote(&lead->share, TALLY_PARTIAL, (struct reason){ 0 });
		lead->doubt = lead->doubt ?: "a part of the command was not sampled";
	}
}

static const char *command_text(struct inquiry *inquiry)
{
	const struct manifest *manifest = &inquiry->saved->manifest;
	const char *text = "";
	VEC_EACH(word, &manifest->command)
		if (strlen(text) <= COMMAND_SHOWN)
			text = inquiry_printf(inquiry, "%s%s%s", text, *text ? " " : "", *word);
	const char *during = *text ? inquiry_printf(inquiry, ", during %s", text) : "";
	if (manifest->target == TARGET_CPUS)
		text = inquiry_printf(inquiry, "the whole machine%s", during);
	else if (manifest->target == TARGET_TASKS)
		text = inquiry_printf(inquiry, "process%s %.40s%s%.60s%s%s",
				      strchr(manifest->processes ?: "", ',') ? "es" : "",
				      manifest->processes ?: "?", manifest->process ? " (" : "",
				      manifest->process ?: "", manifest->process ? ")" : "",
				      during);
	if (manifest->recording)
		text = inquiry_printf(inquiry, "%s%s%s", text, *text ? ", in " : "",
				      manifest->recording);
	return text_shorten(inquiry->arena, *text ? text : "unknown", COMMAND_SHOWN);
}

struct tally_error *diagnosis_make(struct diagnosis *made, struct arena *arena, const char *folder)
{
	*made = (struct diagnosis){ folder };
	struct saved_profile *saved = &made->saved;
	TRY(saved_profile_read(saved, arena, folder));
	struct inquiry inquiry = { saved, arena, budget_of(saved) };
	find_hot_code(&inquiry);
	find_waiting(&inquiry);
	find_locking(&inquiry);
	find_imbalance(&inquiry);
	find_overheads(&inquiry);
	find_stalls(&inquiry);
	find_slow_process(&inquiry);
	find_flatness(&inquiry);
	find_noise(&inquiry);
	VEC_EACH(lead, &inquiry.leads)
		complete_lead(&inquiry, lead);
	if (saved->time.is_partial)
		doubt_shares(&inquiry);
	if (runs_differ_in_work(saved))
		doubt_all(&inquiry);
	if (saved->manifest.recording && saved->time.event && !stands_for_time(saved->time.event))
		VEC_EACH(lead, &inquiry.leads)
			lead->doubt =
				inquiry_printf(&inquiry, "its share is of %.60s, and not of time",
					       saved->time.event);
	VEC_SORT(&inquiry.leads, by_promise);
	made->leads = inquiry.leads;
	made->is_damaged = saved->damage.count;
	TRY_ALLOC((made->command = command_text(&inquiry)) && !inquiry.out_of_memory);
	if (saved->manifest.command.count)
		made->launcher = launcher_in(saved->manifest.command.items);
	/* A script may start the launcher, which then shows only in the samples. */
	if (!made->launcher && saved->time.launcher_samples)
		made->launcher = "the launcher";
	return NULL;
}

void diagnosis_warn(const struct diagnosis *diagnosis, struct report *report)
{
	const struct saved_profile *saved = &diagnosis->saved;
	VEC_EACH(damage, &saved->damage)
		REPORT_WARN(report, "copy the folder again, or make a new profile",
			    "%s; the rest is reported", *damage);
	if (runs_differ_in_work(saved))
		REPORT_WARN(report,
			    "use --once, or have the command undo what an earlier run has left",
			    "the runs in %s differ severalfold in CPU time: the command does not "
			    "do the same work each time",
			    diagnosis->folder);
	if (saved->manifest.other_work)
		REPORT_WARN(
			report,
			"for the work of later runs, profile it again; for more of the first, have "
			"the command undo what it has left",
			"the command does not do the same work each time (%s), so %s has only "
			"the run that was sampled",
			saved->manifest.other_work, diagnosis->folder);
	if (saved->manifest.children)
		REPORT_WARN(report,
			    report_printf(report, "-p %s,%s", saved->manifest.processes ?: "",
					  saved->manifest.children),
			    "%s lacks the child processes that were there before it began",
			    diagnosis->folder);
	if (saved->manifest.interrupted)
		REPORT_WARN(report, NULL, "the profile in %s was interrupted", diagnosis->folder);
	if (saved->manifest.failed_after_samples)
		REPORT_WARN(
			report, NULL,
			"the command ended with status %d when it was run again; the samples in "
			"%s are from before that",
			saved->manifest.exit_status, diagnosis->folder);
	else if (saved->manifest.exit_status)
		REPORT_WARN(report, NULL,
			    "the command ended with status %d, so %s may not show its usual work",
			    saved->manifest.exit_status, diagnosis->folder);
}

/* Steps that were not done for one reason share a note. */
static void tell_of_steps(struct report *report, const struct manifest *manifest)
{
	const struct step_record *steps = manifest->steps.items;
	for (size_t first = 0, end; first < manifest->steps.count; first = end) {
		const struct step_record *step = &steps[first];
		string_vec names = { 0 };
		for (end = first; end < manifest->steps.count && steps[end].state == step->state &&
				  text_equal(steps[end].reason, step->reason);
		     end++)
			names_add(report, &names, steps[end].name);
		if (step->state == STEP_DONE || (step->state == STEP_SKIPPED && step->needless))
			continue;
		const char *text = report_printf(report, "%s %s: %s", names_list(report, &names),
						 step_state_name(step->state),
						 step->reason ?: "no reason is on record");
		(step->state == STEP_FAILED ? report_warn : report_note)(report, text,
									 step->remedy);
	}
}

static void tell_of_worth(struct report *report, const struct diagnosis *diagnosis)
{
	const struct saved_profile *saved = &diagnosis->saved;
	const struct lead *leads = diagnosis->leads.items;
	bool has_findings = leads && !leads->about_machine, few = saved->time.samples < FEW_SAMPLES;
	if (!has_findings)
		report_note(report,
			    few ? "there is no finding: too little was measured"
				: "there is no finding: no function and no overhead stands out",
			    few ? NULL : "the page's flame graph shows which callers add up");
	if (leads && diagnosis->leads.count > 1 && !leads[1].about_machine &&
	    leads[0].share.has_interval && leads[1].share.has_interval &&
	    leads[1].share.high > leads[0].share.low)
		report_note(report,
			    "the first two findings are too close for their order to be sure",
			    NULL);
	bool is_waiting = has_findings && text_equal(leads->kind, "waiting");
	if (saved->time.event && few)
		(is_waiting ? report_note : report_warn)(
			report,
			report_printf(report, "too few samples to rank the code by: %.0f",
				      saved->time.samples),
			is_waiting || runs_differ_in_work(saved) ? NULL
			: saved->manifest.target != TARGET_COMMAND
				? "take longer, and a time in which there is work"
				: "give the command more work");
	VEC_EACH(warning, &saved->warnings)
		if (!few || !text_after(warning->text, "too few samples"))
			report_warn(report, warning->text, warning->remedy);
}

/* What the shares are of, where that is not a command's whole run. */
static void tell_of_scope(struct report *report, const struct saved_profile *saved)
{
	const struct manifest *manifest = &saved->manifest;
	struct budget budget = budget_of(saved);
	if (manifest->target == TARGET_CPUS)
		REPORT_NOTE(report, NULL,
			    "shares are of the CPU time that was used, without idling and the "
			    "recorder%s",
			    budget.wall && manifest->cpus
				    ? report_printf(report, ": %.1f%% of what %zu CPU%s could give",
						    MIN(100 * budget.cpu / budget.wall /
								(double)manifest->cpus,
							100),
						    manifest->cpus, plural(manifest->cpus))
				    : "");
	else if (manifest->recording && !budget.wall && saved->time.samples)
		report_note(report, "the recording has no waits, so shares are of CPU time alone",
			    "perftally record --wall");
}

void diagnosis_explain(const struct diagnosis *diagnosis, struct report *report)
{
	const struct saved_profile *saved = &diagnosis->saved;
	if (diagnosis->launcher)
		warn_of_launcher(report, diagnosis->launcher);
	if (diagnosis->launcher && (saved->time.samples || saved->time.launcher_samples))
		report_note(report, "functions, lines, loops and stacks are the ranks' alone",
			    NULL);
	runtimes_explain(&saved->manifest, report);
	tell_of_scope(report, saved);
	tell_of_steps(report, &saved->manifest);
	diagnosis_warn(diagnosis, report);
	tell_of_worth(report, diagnosis);
}
