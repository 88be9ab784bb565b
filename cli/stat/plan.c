/* `perftally stat --plan` */
#include "cli/stat/stat.h"

void stat_report_plan(struct stat_job *job)
{
	static const struct column columns[] = {
		{ "pass", FOR_ALL, .right = true },
		{ "pmu", FOR_ALL, .title = "PMU" },
		{ "pinned", FOR_MACHINES },
		{ "events", FOR_ALL },
	};
	struct report *report = &job->report;
	const struct plan *plan = &job->arrangement.plan;
	report->title = report_printf(report, "Plan: %zu pass%s", plan->passes,
				      plan->passes == 1 ? "" : "es");
	report_field(report, "passes", cell_number(plan->passes, 0));
	report_field(report, "lower_bound", cell_number(plan->lower_bound, 0));
	report_field(report, "plans_refused", cell_number(job->arrangement.plans_refused, 0));
	report_field(report, "anchor",
		     plan->anchor ? cell_text(plan->anchor->name) : CELL_NO_VALUE);

	stat_save_plan(job);

	struct table *table =
		report_table(report, (struct table){ "groups", COLUMNS(columns), FOR_ALL });
	VEC_EACH(group, &plan->groups) {
		if (plan->members.items[group->first].role == ROLE_WITNESS)
			continue;
		string_vec *names;
		bool whole = ARENA_NEW(&report->arena, names, 1);
		for (size_t at = group->first; whole && at < group->first + group->count; at++) {
			const struct member *member = &plan->members.items[at];
			const char *role = member->role == ROLE_ANCHOR	 ? " (anchor)"
					   : member->role == ROLE_HELPER ? " (helper)"
									 : "";
			whole = VEC_PUSH(&report->arena, names,
					 report_printf(report, "%s%s", member->event->name, role));
		}
		report->out_of_memory |= !whole;
		if (whole)
			report_row(report, table,
				   (struct cell[]){
					   group->pass == PASS_EVERY
						   ? cell_text("all")
						   : cell_number(group->pass + 1, 0),
					   cell_text(group->pmu ? group->pmu->name : "software"),
					   cell_boolean(group->pinned),
					   cell_list(names),
				   });
	}
}
