#include "tools/stat/ranks.h"

const struct reason left_to_leader = { .cause = "it is of the whole node, and the node's first "
						"rank counts it" },
		    left_to_pass = { .cause = "another pass of the plan counts it" };

bool stat_is_left_to_others(struct reason reason)
{
	return reason.cause == left_to_leader.cause || reason.cause == left_to_pass.cause;
}

struct tally_error *stat_refuse_reruns(const struct stat_request *request, bool drills)
{
	const char *name = request->saved.command;
	if (!rank_has_peers(&request->member.rank) || request->method.only_plan)
		return NULL;
	if (request->experiment.rounds > 1)
		return error_advise(membership_refuse_rerun("-r"),
				    "launch the job once for each repeat, each with its own -o "
				    "FOLDER/; 'perftally bench' repeats whole launches");
	if (!request->experiment.run_each_pass && !drills)
		return NULL;
	return error_advise(membership_refuse_rerun(drills ? "--drill" : "--passes"),
			    "save a plan with 'perftally %s --save-plan plan.json %s', launch "
			    "'perftally %s --use-plan plan.json --pass K -o FOLDER/ ...' once for "
			    "each pass, and run 'perftally merge FOLDER'",
			    name, text_equal(name, "topdown") ? "-l LEVEL" : "-e EVENTS", name);
}

bool stat_is_of_node(const struct stat_result *stat, const struct event *event)
{
	const struct target *target = &stat->experiment.target;
	bool everything =
		stat->request->target.system_wide && !target->cpus && !target->cgroups.count;
	return is_member(&stat->request->member) &&
	       (event_is_system_wide(event) || (everything && event->source != SOURCE_USAGE));
}

void stat_leave_to_others(struct event *event, struct reason reason)
{
	event_rule_out(event, TALLY_NOT_COUNTED, reason);
	event->optional = true;
}

void stat_share_node(struct stat_result *stat)
{
	if (stat->request->member.rank.leads_node || stat->request->method.only_plan)
		return;
	VEC_EACH(event, &stat->events.events)
		if (stat_is_of_node(stat, event) && !event_is_absent(event))
			stat_leave_to_others(event, left_to_leader);
}
