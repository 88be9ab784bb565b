/* Measures the tree here, as a presenter of `stat`: in one experiment, or in the steps of a drill.
 */
#include <math.h>
#include <sys/param.h>

#include "cli/topdown/topdown.h"

enum {
	WORK_TOLERANCE = 10, /* percent of CPU time, as between passes */
	LEAST_WORK = 5,	     /* percent: a kind of core that did less is not drilled into */
};

static struct tally_error *plant_here(struct topdown_job *job)
{
	const pmu_vec *cores;
	TRY(machine_cores(&job->stat.machine, &cores));
	TRY(stat_open_book(&job->stat));
	TRY(topdown_plant(job, &job->stat.book));
	if (cores->count == 1)
		job->only_pmu = cores->items[0]->name;
	const struct node *first = job->tree.nodes.count ? job->tree.nodes.items : NULL;
	if (cores->items[0]->assumed && !(first && first->metric->by_user))
		return error_advise(
			error_new(TALLY_ERROR_UNSUPPORTED,
				  "this machine shows no hardware counters, and the top-down tree "
				  "is made of them"),
			"'perftally doctor' says why; 'topdown --import' analyses counts from "
			"another machine, and 'stat --simulate' gives cache and branch counts "
			"without any");
	return topdown_need_tree(job);
}

static struct tally_error *choose(struct stat_job *stat)
{
	struct topdown_job *job = stat->owner;
	struct metric_set *set = &stat->binding.set;
	if (!job->steps++) {
		TRY(topdown_want(job));
		const struct pmu *only = stat->request.kind_of_core;
		VEC_EACH(node, &job->tree.nodes) {
			if (only && !node->pmu)
				return error_new(TALLY_ERROR_INVALID,
						 "--cputype needs a tree for each kind of core");
			node->wanted &= !only || text_equal(node->pmu, only->name);
		}
		if (job->drill && job->level != 1) {
			TRY(tree_make_rules(&job->tree, set->circumstances));
			tree_want_deciders(&job->tree);
		}
	}
	return topdown_choose(job, set, job->steps == 1);
}

static struct tally_error *name_zero_events(struct stat_job *stat, const struct row *row,
					    size_t chosen, struct arena *arena, struct share *share)
{
	const struct binding *binding = &stat->binding;
	string_vec names = { 0 };
	bool zero = reading_has_value(&share->reading) ? share->reading.value == 0
						       : share->reading.status == TALLY_NOT_COUNTED;
	if (!zero || binding_refuses(binding, chosen))
		return NULL;
	VEC_EACH(operand, &binding->set.chosen.items[chosen].operands) {
		const struct reading *count =
			&row->counts[binding->operands[*operand].event].reading;
		if (binding_event(binding, *operand)->usage != USAGE_WALL_TIME &&
		    reading_has_value(count) && count->value == 0)
			TRY_ALLOC(VEC_PUSH(arena, &names, binding_event(binding, *operand)->name));
	}
	TRY_ALLOC(!names.count || (share->zero_events = text_list(arena, &names, 3)));
	return NULL;
}

static struct tally_error *take_row(struct topdown_job *job, const struct results *results,
				    const struct row *row, struct arena *arena,
				    struct breakdown *breakdown)
{
	const struct subject *subject = &row->subject;
	struct metric_result *computed;
	TRY(stat_compute_metrics(&job->stat, results, row, arena, &computed));
	breakdown_take(breakdown, job, computed, job->steps == 1);
	for (size_t i = 0; i < job->tree.nodes.count; i++) {
		size_t chosen = job->tree.nodes.items[i].chosen;
		if (chosen == NO_NODE)
			continue;
		breakdown->shares[i].measured = stat_metric_applies(&job->stat, row, chosen);
		TRY(name_zero_events(&job->stat, row, chosen, arena, &breakdown->shares[i]));
	}
	breakdown_judge(breakdown, &job->tree);
	if (subject->tid)
		TRY_ALLOC(breakdown->place =
				  arena_printf(arena, "%s-%d", subject->comm, subject->tid));
	else if (subject->place || subject->cgroup)
		TRY_ALLOC(breakdown->place =
				  arena_printf(arena, "%s%s%s", subject->place ?: "",
					       subject->place && subject->cgroup ? " " : "",
					       subject->cgroup ?: ""));
	return NULL;
}

/* Of the latest experiment. To do it again changes nothing. */
static struct tally_error *take_outcome(struct topdown_job *job)
{
	const struct results *results = &job->stat.outcome.results;
	struct arena *arena = &job->stat.arena;
	double work = 0;
	for (size_t i = 0; i < results->rows.count; i++) {
		if (i == job->breakdowns.count) {
			TRY_ALLOC(VEC_PUSH(arena, &job->breakdowns, (struct breakdown){ 0 }));
			TRY(breakdown_start(VEC_LAST(&job->breakdowns), job, arena));
		}
		TRY(take_row(job, results, &results->rows.items[i], arena,
			     &job->breakdowns.items[i]));
		work += (double)results->rows.items[i].cpu_time.reading.value;
	}
	job->least_work = job->steps == 1 ? work : MIN(job->least_work, work);
	job->most_work = MAX(job->most_work, work);
	return NULL;
}

static struct tally_error *review(struct stat_job *stat, bool *again)
{
	struct topdown_job *job = stat->owner;
	struct tree *tree = &job->tree;
	TRY(take_outcome(job));
	stat_note_errata(stat);
	tree_want_level(tree, 0);
	VEC_EACH(breakdown, &job->breakdowns)
		for (size_t i = 0; i < tree->kinds.count; i++)
			if (!(breakdown->kinds[i].percent < LEAST_WORK) ||
			    stat->request.kind_of_core)
				*again |= shares_want_next(tree, breakdown->shares,
							   tree->kinds.items[i],
							   (unsigned)job->level ?: LEVEL_MAX);
	return NULL;
}

static struct view view_of(struct topdown_job *job, struct report *report)
{
	const struct experiment *experiment = &job->stat.experiment;
	return (struct view){
		job,
		report,
		job->stat.binding.set.circumstances.cpu_id,
		/* The rows of CSV all have the same columns. */
		.has_times =
			experiment->timing.interval &&
			(report != &job->stat.report || job->stat.delivery.format == FORMAT_CSV),
		.has_places = experiment->split.threads || experiment->split.scope != SCOPE_ALL ||
			      experiment->target.cgroups.count,
	};
}

static struct tally_error *show_interval(struct topdown_job *job, const struct results *results)
{
	AUTO(report_free) struct report report = { 0 };
	struct view view = view_of(job, &report);
	double time = (double)results->time / 1e9;
	report_field(&report, "time", cell_number(time, 3));
	TRY(view_start(&view));
	VEC_EACH(row, &results->rows) {
		struct breakdown breakdown;
		TRY(breakdown_start(&breakdown, job, &report.arena));
		TRY(take_row(job, results, row, &report.arena, &breakdown));
		breakdown.time = time;
		job->inexact |= !breakdown_is_exact(&breakdown, &job->tree);
		TRY(view_add(&view, &breakdown));
	}
	job->stat.inexact = job->inexact;
	return delivery_send_part(&job->stat.delivery, &report, job->stat.clear);
}

static void note_drill(struct topdown_job *job, size_t runs)
{
	struct report *report = &job->stat.report;
	const struct outcome *outcome = &job->stat.outcome;
	double difference =
		200 * (job->most_work - job->least_work) / (job->most_work + job->least_work);
	report_field(report, "steps", cell_number(job->steps, 0));
	if (outcome->failures && !job->stat.experiment.ignore_failure)
		report_warn(
			report,
			report_printf(report,
				      "the drill stopped after run %zu, since the command failed",
				      runs),
			"--ignore-failure goes on");
	if (job->steps < 2)
		return;
	report_field(report, "step_difference", cell_number(difference, 0));
	if (!(difference > WORK_TOLERANCE))
		return;
	job->inexact = true;
	report_warn(
		report,
		report_printf(report,
			      "the runs of the drill did not do the same work: CPU time differs by "
			      "%.1f%% between its steps, so a level may not explain the one above",
			      difference),
		"make the command repeatable, or measure all levels in one run, with -l");
}

static void add_heading(struct topdown_job *job)
{
	struct stat_job *stat = &job->stat;
	struct report *report = &stat->report;
	size_t runs = stat->earlier_runs + stat->outcome.runs;
	unsigned modes = 0;
	for (size_t i = 0; i < stat->binding.set.chosen.count; i++)
		modes |= binding_modes(&stat->binding, i);
	const char *mode = !modes ? "all" : modes & MODIFIER_KERNEL ? "kernel" : "user";
	stat_add_heading(stat);
	VEC_EACH(field, &report->fields)
		if (text_equal(field->key, "runs"))
			field->cell = cell_number(runs, 0);
	report_field(report, "mode", cell_text(mode));
	report->title =
		report_printf(report, "Top-down for: %s%s%s", stat_describe_target(stat, report),
			      modes ? report_printf(report, "  (%s mode)", mode) : "",
			      runs > 1 ? report_printf(report, "  (%zu runs)", runs) : "");
	if (job->drill)
		note_drill(job, runs);
}

static struct tally_error *show(struct stat_job *stat, const struct results *results, bool final)
{
	struct topdown_job *job = stat->owner;
	if (!final)
		return show_interval(job, results);
	struct view view = view_of(job, &stat->report);
	TRY(take_outcome(job));
	add_heading(job);
	TRY(view_start(&view));
	VEC_EACH(breakdown, &job->breakdowns) {
		job->inexact |= !breakdown_is_exact(breakdown, &job->tree);
		TRY(view_add(&view, breakdown));
	}
	view_finish(&view);
	/* Shares cannot be added up, so merge needs the counts. */
	if (is_member(&stat->member) && !job->drill)
		TRY(stat_add_counts(stat));
	/* A kind of core that did nothing has no shares, and that is no fault. */
	stat->inexact = job->inexact;
	return delivery_send(&stat->delivery, &stat->report);
}

void topdown_start(struct topdown_job *job)
{
	static const struct presenter presenter = { show, STDOUT_FILENO, .has_notes = true,
						    .choose = choose, .review = review };
	*job = (struct topdown_job){ stat_job_new(&presenter), .only_pmu = "cpu" };
	job->stat.owner = job;
}

void topdown_free(struct topdown_job *job)
{
	tree_free(&job->tree);
	stat_job_free(&job->stat);
}

struct tally_error *topdown_execute(struct topdown_job *job, char **operands, struct ending *ending)
{
	struct stat_job *stat = &job->stat;
	const struct target *target = &stat->experiment.target;
	TRY(plant_here(job));
	stat->runs_again = job->drill;
	/* What runs already cannot be run again: there, the events of a step take turns. */
	stat->experiment.run_each_pass |= job->drill && !target->pids.count &&
					  !target->tids.count && !target->cgroups.count &&
					  !stat->system_wide && !stat->typed_cpus && *operands;
	TRY(stat_execute(stat, operands, ending));
	return stat->quiet && !stat->only_plan ? take_outcome(job) : NULL;
}
