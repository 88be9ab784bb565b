#include "count/metrics/request.h"

#include "events/event.h"

static struct tally_error *choose_tree(const struct metric_request *request, const metric_vec *own,
				       struct metric_set *set, struct tree *tree)
{
	const struct pmu *only = request->kind_of_core;
	TRY(tree_build(tree, set->book, own));
	unsigned depth = tree_depth(tree);
	if (!depth)
		return error_advise(error_new(TALLY_ERROR_UNSUPPORTED,
					      "no top-down metrics are known for this CPU"),
				    "'perftally topdown' says why, and how to get them");
	if (request->tree_level > depth)
		return error_new(TALLY_ERROR_INVALID,
				 "--td-level %u: this CPU's top-down tree ends at level %u",
				 (unsigned)request->tree_level, depth);
	tree_want_level(tree, (unsigned)request->tree_level);
	VEC_EACH(node, &tree->nodes)
		node->wanted &= !only || !node->pmu || text_equal(node->pmu, only->name);
	return tree_choose(tree, set);
}

static struct tally_error *select_named(const struct metric_request *request, struct book *book,
					metric_vec *own, metric_vec *selected)
{
	VEC_EACH(path, &request->files)
		TRY(book_read(book, *path, own));
	size_t first_shown = request->names.count || request->tree_level ? own->count : 0;
	VEC_EACH(definition, &request->formulas)
		TRY(book_define(book, *definition, own));
	VEC_EACH(names, &request->names)
		TRY(book_select(book, *names, selected));
	for (size_t i = first_shown; i < own->count; i++) {
		const struct metric *metric = own->items[i];
		bool replaced = book_find(book, metric->name, metric->pmu) != metric;
		TRY_ALLOC(replaced || VEC_PUSH(&book->arena, selected, metric));
	}
	return NULL;
}

/* Whether it has events of the cores, and so can be had for each kind of them. */
static struct tally_error *counts_on_cores(const struct metric_set *set, struct machine *machine,
					   const struct metric *metric, bool *counts)
{
	AUTO(metric_set_free)
	struct metric_set alone = { .book = set->book, .circumstances = set->circumstances };
	AUTO(event_list_free) struct event_list events = { 0 };
	size_t index;
	TRY(metric_set_add(&alone, metric, &index));
	VEC_EACH(operand, &alone.chosen.items[index].operands)
		tally_error_free(
			event_list_parse(&events, machine, alone.operands.items[*operand].event));
	VEC_EACH(event, &events.events)
		*counts |= event->source == SOURCE_CORE && event->codes.count > 1;
	return NULL;
}

static struct tally_error *add_metric(const struct metric_request *request, struct machine *machine,
				      struct metric_set *set, const struct metric *metric)
{
	const struct pmu *only = request->kind_of_core;
	const pmu_vec *cores;
	bool splits = false;
	size_t index;
	if (only && metric->pmu && !text_equal(metric->pmu, only->name))
		return NULL;
	if (!metric->pmu && (only || request->per_kind_of_core))
		TRY(counts_on_cores(set, machine, metric, &splits));
	if (!splits)
		return metric_set_add(set, metric, &index);
	TRY(machine_cores(machine, &cores));
	VEC_EACH(pmu, cores) {
		struct metric *part;
		TRY_ALLOC(ARENA_NEW(&set->arena, part, 1));
		*part = *metric;
		part->pmu = (*pmu)->name;
		if (!only || only == *pmu)
			TRY(metric_set_add(set, part, &index));
	}
	return NULL;
}

struct tally_error *metric_request_meet(const struct metric_request *request,
					struct machine *machine, struct book *book,
					struct metric_set *set, struct tree *tree)
{
	metric_vec own = { 0 }, selected = { 0 };
	TRY(select_named(request, book, &own, &selected));
	if (request->tree_level)
		TRY(choose_tree(request, &own, set, tree));
	VEC_EACH(metric, &selected)
		TRY(add_metric(request, machine, set, *metric));
	if (set->chosen.count)
		return NULL;
	return request->kind_of_core
		       ? error_new(TALLY_ERROR_INVALID, "none of these metrics is for %s",
				   request->kind_of_core->name)
		       : error_new(TALLY_ERROR_INVALID, "the files define no metric");
}
