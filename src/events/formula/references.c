#include "events/formula/references.h"

#include <sys/param.h>

#include "base/text.h"

enum {
	NAME_SHOWN = 60,
	RING_SHOWN = 8,
};

int roster_order(const struct metric *a, const struct metric *b)
{
	int order = strcasecmp(a->name, b->name) ?: strcmp(a->pmu ?: "", b->pmu ?: "");
	return order ?: ORDER_OF(b->by_user, a->by_user);
}

static int by_name(const void *a, const void *b)
{
	return roster_order(*(const struct metric *const *)a, *(const struct metric *const *)b);
}

void roster_sort(struct roster *roster)
{
	/* A catalog's are in order already. */
	size_t ordered = 1;
	while (ordered < roster->sorted.count &&
	       roster_order(roster->sorted.items[ordered - 1], roster->sorted.items[ordered]) <= 0)
		ordered++;
	if (ordered < roster->sorted.count)
		VEC_SORT(&roster->sorted, by_name);
}

struct tally_error *roster_of(struct arena *arena, const struct metric *metrics, size_t count,
			      struct roster *roster)
{
	*roster = (struct roster){ 0 };
	for (size_t i = 0; i < count; i++)
		TRY_ALLOC(VEC_PUSH(arena, &roster->sorted, &metrics[i]));
	roster_sort(roster);
	return NULL;
}

size_t roster_named(const struct roster *roster, const char *name,
		    const struct metric *const **first)
{
	const metric_vec *sorted = &roster->sorted;
	size_t low = 0, high = sorted->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (strcasecmp(sorted->items[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < sorted->count && text_equal_any_case(sorted->items[high]->name, name))
		high++;
	*first = high > low ? &sorted->items[low] : NULL;
	return high - low;
}

const struct metric *roster_find(const struct roster *roster, const char *name, const char *pmu,
				 bool users)
{
	const struct metric *const *named, *best = NULL;
	size_t count = roster_named(roster, name, &named);
	for (size_t i = 0; i < count; i++) {
		const struct metric *metric = named[i];
		if ((metric->by_user && !users) || (metric->pmu && !text_equal(metric->pmu, pmu)))
			continue;
		if (!best || metric->by_user > best->by_user ||
		    (metric->by_user == best->by_user && metric->pmu))
			best = metric;
	}
	return best;
}

static struct tally_error *refuse_ring(struct linker *linker, const struct metric *metric)
{
	unsigned start = 0;
	while (linker->path[start] != metric)
		start++;
	const char *ring = "";
	for (unsigned i = start; ring && i < linker->depth && i <= start + RING_SHOWN; i++)
		ring = arena_printf(&linker->arena, "%s%.*s -> ", ring, NAME_SHOWN,
				    i < start + RING_SHOWN ? linker->path[i]->name : "...");
	TRY_ALLOC(ring);
	return error_advise(error_new(TALLY_ERROR_INVALID,
				      "metrics refer to each other in a ring: %s%.*s", ring,
				      NAME_SHOWN, metric->name),
			    "if an event is meant, give the metric another name");
}

static struct tally_error *refuse_chain(const struct metric *metric)
{
	return error_new(TALLY_ERROR_LIMIT,
			 "%.*s starts a chain of more than %d metrics that refer to each other",
			 NAME_SHOWN, metric->name, REFERENCE_CHAIN_MAX);
}

static struct tally_error *parse_and_link(struct linker *linker, struct linked_formula *linked,
					  bool threshold)
{
	const struct metric *metric = linked->metric;
	struct tally_error *error = formula_parse(
		&linker->arena, threshold ? metric->threshold : metric->formula, &linked->formula);
	if (error)
		return error_reword(error, "the %s of %.*s: %s",
				    threshold ? "threshold" : "formula", NAME_SHOWN, metric->name,
				    error->cause);
	TRY_ALLOC(ARENA_NEW(&linker->arena, linked->referred, linked->formula.nodes.count));
	unsigned longest = 0;
	for (size_t i = 0; i < linked->formula.nodes.count; i++) {
		const struct formula_node *node = &linked->formula.nodes.items[i];
		if (node->operation != OP_NAME)
			continue;
		const struct metric *other = text_equal_any_case(node->name, metric->name)
						     ? metric
						     : roster_find(linker->roster, node->name,
								   metric->pmu, metric->by_user);
		if (!other)
			continue;
		TRY(link_formula(linker, other, &linked->referred[i]));
		longest = MAX(longest, linked->referred[i]->chain);
	}
	if (longest == REFERENCE_CHAIN_MAX && !threshold)
		return refuse_chain(metric);
	linked->chain = longest + 1;
	return NULL;
}

struct tally_error *link_formula(struct linker *linker, const struct metric *metric,
				 struct linked_formula **linked)
{
	TRY_ALLOC(*linked = dictionary_value(&linker->linked, &(uintptr_t){ (uintptr_t)metric },
					     sizeof(uintptr_t), sizeof(**linked)));
	if ((*linked)->metric)
		return (*linked)->chain ? NULL : refuse_ring(linker, metric);
	if (linker->depth == REFERENCE_CHAIN_MAX)
		return refuse_chain(linker->path[0]);

	(*linked)->metric = metric;
	linker->path[linker->depth++] = metric;
	struct tally_error *error = parse_and_link(linker, *linked, false);
	linker->depth--;
	if (error)
		(*linked)->metric = NULL;
	return error;
}

struct tally_error *link_threshold(struct linker *linker, const struct metric *metric,
				   struct linked_formula **linked)
{
	TRY_ALLOC(ARENA_NEW(&linker->arena, *linked, 1));
	(*linked)->metric = metric;
	return parse_and_link(linker, *linked, true);
}

struct tally_error *link_check(struct linker *linker, const struct metric *metric)
{
	struct linked_formula *linked;
	TRY(link_formula(linker, metric, &linked));
	return metric->threshold ? link_threshold(linker, metric, &linked) : NULL;
}

void linker_free(struct linker *linker)
{
	dictionary_free(&linker->linked);
	arena_free(&linker->arena);
}

struct tally_error *metrics_check(const struct metric *metrics, size_t count)
{
	struct roster roster = { 0 };
	AUTO(linker_free) struct linker linker = { .roster = &roster };
	TRY(roster_of(&linker.arena, metrics, count, &roster));
	for (size_t i = 0; i < count; i++)
		TRY(link_check(&linker, &metrics[i]));
	return NULL;
}
