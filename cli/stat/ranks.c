/* `stat` and `topdown` as one rank of a job, or as one pass of a saved plan. */
#include "cli/stat/stat.h"

const struct reason left_to_leader = { .cause = "it is of the whole node, and the node's first "
						"rank counts it" },
		    left_to_pass = { .cause = "another pass of the plan counts it" };

bool stat_is_left_to_others(struct reason reason)
{
	return reason.cause == left_to_leader.cause || reason.cause == left_to_pass.cause;
}

static struct tally_error *refuse_reruns(const struct stat_job *job, bool drills)
{
	const char *name = job->presenter->choose ? "topdown" : "stat";
	if (!rank_has_peers(&job->member.rank) || job->only_plan)
		return NULL;
	if (job->experiment.rounds > 1)
		return error_advise(membership_refuse_rerun("-r"),
				    "launch the job once for each repeat, each with its own -o "
				    "FOLDER/; 'perftally bench' repeats whole launches");
	if (!job->experiment.run_each_pass && !drills)
		return NULL;
	return error_advise(membership_refuse_rerun(drills ? "--drill" : "--passes"),
			    "save a plan with 'perftally %s --save-plan plan.json %s', launch "
			    "'perftally %s --use-plan plan.json --pass K -o FOLDER/ ...' once for "
			    "each pass, and run 'perftally merge FOLDER'",
			    name, job->presenter->choose ? "-l LEVEL" : "-e EVENTS", name);
}

struct tally_error *stat_join_job(struct stat_job *job, bool drills)
{
	TRY(membership_find(&job->member, &job->arena, (unsigned)job->saved.pass));
	TRY(refuse_reruns(job, drills));
	if (job->only_plan || job->only_counters || job->quiet)
		return NULL;
	const char *ending = job->presenter->has_notes ? NULL
			     : job->perf.json	       ? ".perf.jsonl"
			     : job->perf.separator     ? ".perf.csv"
						       : ".perf.txt";
	TRY(membership_deliver(&job->member, &job->arena, &job->delivery, ending));
	/* The totals are what merge reads. */
	job->summary |= job->delivery.in_folder && job->delivery.format == FORMAT_JSON;
	return NULL;
}

bool stat_is_of_node(const struct stat_job *job, const struct event *event)
{
	const struct target *target = &job->experiment.target;
	bool everything = job->system_wide && !target->cpus && !target->cgroups.count;
	return is_member(&job->member) &&
	       (event_is_system_wide(event) || (everything && event->source != SOURCE_USAGE));
}

void stat_leave_to_others(struct event *event, struct reason reason)
{
	event_rule_out(event, TALLY_NOT_COUNTED, reason);
	event->optional = true;
}

void stat_share_node(struct stat_job *job)
{
	if (job->member.rank.leads_node || job->only_plan)
		return;
	VEC_EACH(event, &job->events.events)
		if (stat_is_of_node(job, event) && !event_is_absent(event))
			stat_leave_to_others(event, left_to_leader);
}

void stat_describe_part(struct stat_job *job)
{
	const struct target *target = &job->experiment.target;
	if (is_member(&job->member) && target->kind != TARGET_COMMAND &&
	    (!job->system_wide || target->cpus || target->cgroups.count))
		report_field(&job->report, "may_overlap", cell_boolean(true));
	if (job->saved.pass)
		stat_describe_pass(job);
}
