#include "tools/topdown/topdown.h"

#include <math.h>
#include <sys/param.h>

#include "events/catalog/names.h"
#include "tools/stat/events.h"
#include "tools/stat/stat.h"
#include "tools/topdown/breakdown.h"
#include "tools/topdown/saved.h"

enum {
	WORK_TOLERANCE = 10, /* percent of CPU time, as between passes */
	LEAST_WORK = 5,	     /* percent: a kind of core that did less is not drilled into */
	SPARE_RUNS = 3,	     /* of a limited number: kept for the steps that may follow */
};

/* What the steps have in common. */
struct measurement {
	struct event_list names; /* has no events, and tells formulas which there are */
	struct circumstances circumstances;
	const struct pmu *kind_of_core; /* the only one, or NULL */
	struct replay input;
	double least_work, most_work;
};

static void measurement_free(struct measurement *measurement)
{
	event_list_free(&measurement->names);
	replay_free(&measurement->input);
}

void topdown_result_free(struct topdown_result *topdown)
{
	/* The first step has the supervisor of the others. */
	for (size_t i = topdown->steps.count; i--;) {
		stat_result_free(&topdown->steps.items[i]->counts);
		metric_set_free(&topdown->steps.items[i]->metrics);
	}
	import_close(topdown->import);
	tree_free(&topdown->tree);
	book_close(&topdown->book);
	arena_free(&topdown->arena);
}

struct tally_error *topdown_list(const struct topdown_request *request, const char *model,
				 struct topdown_result *topdown)
{
	struct cpu_id id;
	topdown->request = request;
	if (model)
		TRY(cpu_id_parse_or_look_up(model, &id)
			    ?: book_open_model(&topdown->book, id.text));
	else
		TRY(book_open(&topdown->book, request->stat.experiment.machine));
	return topdown_plant(topdown) ?: topdown_need_tree(topdown);
}

static struct tally_error *plant_here(struct topdown_result *topdown)
{
	struct machine *machine = topdown->request->stat.experiment.machine;
	const pmu_vec *cores;
	TRY(machine_cores(machine, &cores));
	TRY(book_open(&topdown->book, machine));
	TRY(topdown_plant(topdown));
	topdown->only_pmu = cores->count == 1 ? cores->items[0]->name : "cpu";
	const struct node *first = topdown->tree.nodes.count ? topdown->tree.nodes.items : NULL;
	if (cores->items[0]->assumed && !(first && first->metric->by_user))
		return error_advise(
			error_new(TALLY_ERROR_UNSUPPORTED,
				  "this machine shows no hardware counters, and the top-down tree "
				  "is made of them"),
			"'perftally doctor' says why; 'topdown --import' analyses counts from "
			"another machine, and 'stat --simulate' gives cache and branch counts "
			"without any");
	return topdown_need_tree(topdown);
}

static struct tally_error *want_first(struct topdown_result *topdown,
				      const struct measurement *measurement)
{
	const struct pmu *only = measurement->kind_of_core;
	TRY(topdown_want(topdown));
	VEC_EACH(node, &topdown->tree.nodes) {
		if (only && !node->pmu)
			return error_new(TALLY_ERROR_INVALID,
					 "--cputype needs a tree for each kind of core");
		node->wanted &= !only || text_equal(node->pmu, only->name);
	}
	if (topdown->request->drill && topdown->request->level != 1) {
		TRY(tree_make_rules(&topdown->tree, measurement->circumstances));
		tree_want_deciders(&topdown->tree);
	}
	return NULL;
}

/* False if the drill has reached its end. */
static bool want_next(struct topdown_result *topdown, const struct measurement *measurement)
{
	struct tree *tree = &topdown->tree;
	unsigned level = (unsigned)topdown->request->level ?: LEVEL_MAX;
	bool any = false;
	tree_want_level(tree, 0);
	VEC_EACH(breakdown, &topdown->breakdowns)
		for (size_t i = 0; i < tree->kinds.count; i++)
			if (!(breakdown->kinds[i].percent < LEAST_WORK) ||
			    measurement->kind_of_core)
				any |= shares_want_below(tree, breakdown->shares, NO_NODE,
							 tree->kinds.items[i], level);
	return any && topdown->runs != topdown->request->most_runs;
}

static struct tally_error *count_step(struct topdown_result *topdown,
				      struct measurement *measurement)
{
	const struct topdown_request *request = topdown->request;
	struct topdown_step *step;
	TRY_ALLOC(ARENA_NEW(&topdown->arena, step, 1) &&
		  VEC_PUSH(&topdown->arena, &topdown->steps, step));
	step->metrics = (struct metric_set){ .book = &topdown->book,
					     .circumstances = measurement->circumstances };
	step->request = request->stat;
	struct stat_request *stat = &step->request;
	stat->metrics.book = &topdown->book;
	stat->metrics.chosen = &step->metrics;
	stat->supervisor = topdown->counts ? topdown->counts->supervisor : stat->supervisor;
	stat->method.limits_runs = request->most_runs;
	stat->method.spare_runs =
		request->most_runs - MIN(topdown->runs + SPARE_RUNS, request->most_runs);
	if (request->drill && stat->experiment.argv[0]) {
		/* What runs already cannot be run again: there, the events of a step take turns. */
		stat->experiment.run_each_pass |= stat_target_kind(stat) == TARGET_COMMAND;
		stat->experiment.input = stat->experiment.input ?: &measurement->input;
	}
	topdown->counts = &step->counts;
	TRY(topdown_choose(topdown, &step->metrics, topdown->steps.count == 1));
	struct tally_error *error = stat_run(stat, &step->counts);
	const struct outcome *outcome = &step->counts.outcome;
	step->ended_well = request->drill && !stat->method.only_plan && !error &&
			   !outcome->interrupted_by &&
			   (!outcome->failures || stat->experiment.ignore_failure);
	topdown->runs += outcome->runs;
	topdown->ending = step->counts.ending;
	return error;
}

/* Adds the shares of the latest step to those of the steps before. */
static struct tally_error *take_step(struct topdown_result *topdown,
				     struct measurement *measurement)
{
	const struct results *results = &topdown->counts->outcome.results;
	struct arena *arena = &topdown->arena;
	double work = 0;
	for (size_t i = 0; i < results->rows.count; i++) {
		if (i == topdown->breakdowns.count) {
			struct breakdown empty;
			TRY(breakdown_start(&empty, topdown, arena));
			TRY_ALLOC(VEC_PUSH(arena, &topdown->breakdowns, empty));
		}
		TRY(breakdown_measure(&topdown->breakdowns.items[i], topdown, results,
				      &results->rows.items[i], arena));
		work += (double)results->rows.items[i].cpu_time.reading.value;
	}
	double least = measurement->least_work = MIN(measurement->least_work, work),
	       most = measurement->most_work = MAX(measurement->most_work, work);
	topdown->step_difference = 200 * (most - least) / (most + least);
	topdown->steps_differ = topdown->step_difference > WORK_TOLERANCE;
	return NULL;
}

static struct tally_error *run_step(struct topdown_result *topdown, struct measurement *measurement)
{
	size_t steps = topdown->steps.count;
	struct tally_error *error = count_step(topdown, measurement);
	bool counted = !error || (topdown->steps.count > steps && topdown->counts->outcome.rounds);
	struct tally_error *untaken = counted ? take_step(topdown, measurement) : NULL;
	if (!counted || untaken)
		topdown->breakdowns.count = 0;
	return error_first(error, untaken);
}

struct tally_error *topdown_run(const struct topdown_request *request,
				struct topdown_result *topdown)
{
	AUTO(measurement_free)
	struct measurement measurement = { .names.lent_catalog = &topdown->book.catalog,
					   .least_work = INFINITY };
	const struct experiment *experiment = &request->stat.experiment;
	topdown->request = request;
	TRY(plant_here(topdown));
	TRY(stat_kind_of_core(&request->stat, &measurement.kind_of_core));
	TRY(stat_read_circumstances(&request->stat, &measurement.names,
				    &measurement.circumstances));
	topdown->cpu_id = measurement.circumstances.cpu_id;
	TRY(want_first(topdown, &measurement));
	replay_start(&measurement.input,
		     request->drill && experiment->argv[0] && !experiment->input);
	do
		TRY(run_step(topdown, &measurement));
	while ((*VEC_LAST(&topdown->steps))->ended_well && want_next(topdown, &measurement));
	topdown->inexact |= topdown->steps_differ;
	VEC_EACH(breakdown, &topdown->breakdowns)
		topdown->inexact |= !breakdown_is_exact(breakdown, &topdown->tree);
	return NULL;
}
