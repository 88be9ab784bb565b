#include "cli/bench/formulas.h"

#include "count/engine/simulation.h"
#include "count/metrics/binding.h"
#include "count/metrics/circumstances.h"
#include "count/metrics/tree.h"

struct bench_formulas {
	struct book book;
	struct binding binding;
	struct tree tree;
};

static const char *object_to_devices(const struct event *event)
{
	return event_is_system_wide(event) ? "is of the whole machine, not of a command"
	       : event->probe		   ? "is a probe, which bench cannot set"
					   : NULL;
}

struct tally_error *bench_formulas_bind(struct bench_formulas **formulas,
					const struct metric_request *request,
					struct machine *machine, struct event_list *events,
					bool simulated)
{
	TRY_ALLOC(*formulas = calloc(1, sizeof(**formulas)));
	struct bench_formulas *own = *formulas;
	struct metric_set *set = &own->binding.set;
	set->book = &own->book;
	TRY(book_open(&own->book, machine));
	TRY(circumstances_read(&set->circumstances, machine, events, NULL));
	TRY(metric_request_meet(request, machine, &own->book, set, &own->tree));
	return binding_bind(&own->binding, machine, events,
			    (struct binding_options){ .no_thresholds = true,
						      .object = simulated ? simulation_objection
									  : object_to_devices });
}

void bench_formulas_free(struct bench_formulas *formulas)
{
	if (!formulas)
		return;
	tree_free(&formulas->tree);
	binding_free(&formulas->binding);
	book_close(&formulas->book);
	free(formulas);
}

struct tally_error *bench_formulas_tie(const struct bench_formulas *formulas, struct arena *arena,
				       pair_vec *ties, pair_vec *wishes)
{
	return binding_tie(&formulas->binding, arena, ties, wishes);
}

struct tally_error *bench_formulas_list(const struct bench_formulas *formulas, struct arena *arena,
					bench_formula_vec *list)
{
	const struct binding *binding = &formulas->binding;
	for (size_t i = 0; i < binding->set.chosen.count; i++) {
		const struct chosen_metric *chosen = &binding->set.chosen.items[i];
		struct bench_formula formula = { chosen->metric->name,
						 binding_label(binding, i, arena),
						 chosen->metric->formula,
						 chosen->metric->unit,
						 .absence = binding->metrics[i].refusal,
						 .pmu = chosen->metric->pmu };
		for (size_t at = 0; at < chosen->operands.count && !binding_refuses(binding, i);
		     at++) {
			size_t operand = chosen->operands.items[at];
			const struct event *event = binding_event(binding, operand);
			reading_demote(&formula.absence, event->absence, event->why_absent);
			TRY_ALLOC(
				VEC_PUSH(arena, &formula.events, binding->operands[operand].event));
		}
		TRY_ALLOC(formula.label && VEC_PUSH(arena, list, formula));
	}
	VEC_EACH(node, &formulas->tree.nodes) {
		if (node->chosen == NO_NODE)
			continue;
		struct bench_formula *formula = &list->items[node->chosen];
		formula->level = node->level;
		formula->node = node->name;
		if (node->parent != NO_NODE)
			formula->parent = formulas->tree.nodes.items[node->parent].name;
	}
	return NULL;
}

struct tally_error *bench_formulas_compute(const struct bench_formulas *formulas,
					   const struct binding_inputs *inputs,
					   struct reading *values)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct metric_result *results;
	TRY(binding_compute(&formulas->binding, inputs, &scratch, &results));
	for (size_t i = 0; i < formulas->binding.set.chosen.count; i++)
		values[i] = results[i].reading;
	return NULL;
}
