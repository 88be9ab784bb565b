#include "sample/hotspots/calltree.h"

void calltree_free(struct calltree *tree)
{
	free(tree->calls);
	lookup_free(&tree->numbers);
	*tree = (struct calltree){ 0 };
}

/* Moves *@at to its child with @label, which is made if need be. False without memory. */
static bool descend(struct calltree *tree, uint32_t *at, uint32_t label)
{
	uint32_t parent = *at;
	if (!lookup_number(&tree->numbers, parent, label, at))
		return false;
	if (*at < tree->count)
		return true;
	if (tree->count == tree->capacity &&
	    !large_grow(&tree->calls, &tree->capacity, sizeof(*tree->calls)))
		return false;
	tree->calls[tree->count++] = (struct call){ label, parent, NO_INDEX, NO_INDEX };
	return true;
}

static void finish(struct calltree *tree)
{
	lookup_free(&tree->numbers);
	tree->first_root = NO_INDEX;
	for (size_t i = tree->count; i--;) {
		struct call *call = &tree->calls[i];
		uint32_t *first = &tree->first_root;
		call->total += call->self;
		if (call->parent != NO_INDEX) {
			tree->calls[call->parent].total += call->total;
			first = &tree->calls[call->parent].child;
		}
		call->sibling = *first;
		*first = (uint32_t)i;
	}
}

struct builder {
	struct calltree *tree;
	struct arena *arena;
	uint32_t root;
	uint32_t *call_of_stack; /* under this root if it is beyond it */
	VEC(uint32_t) path;
};

static struct tally_error *add_bucket(struct builder *builder, const struct bucket *bucket)
{
	struct calltree *tree = builder->tree;
	struct labels *labels = tree->labels;
	const struct stack *stacks = labels->sums->stacks.items;
	uint32_t at = builder->root, stack = labels->keys & BY_CODE ? bucket->stack : NO_INDEX;
	for (; stack != NO_INDEX && builder->call_of_stack[stack] <= at;
	     stack = stacks[stack].caller)
		TRY_ALLOC(VEC_PUSH(builder->arena, &builder->path, stack));
	if (stack != NO_INDEX)
		at = builder->call_of_stack[stack];
	while (builder->path.count) {
		struct label_span span;
		stack = builder->path.items[--builder->path.count];
		TRY(labels_of_place(labels, stacks[stack].place, &span));
		for (uint32_t i = 0; i < span.count; i++)
			TRY_ALLOC(descend(tree, &at, labels->frames.items[span.first + i]));
		builder->call_of_stack[stack] = at;
	}
	tree->calls[at].samples += bucket->samples;
	tree->calls[at].self += bucket->period;
	return NULL;
}

struct tally_error *calltree_build(struct calltree *tree, struct labels *labels, size_t event)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct builder builder = { tree, &scratch };
	*tree = (struct calltree){ labels };
	const struct sample_sums *sums = labels->sums;
	VEC(uint32_t) first = { 0 }; /* bucket of each label; the others follow in @next */
	uint32_t *next;
	TRY_ALLOC(ARENA_NEW(&scratch, next, sums->buckets.count) &&
		  ARENA_NEW(&scratch, builder.call_of_stack, sums->stacks.count));
	for (size_t i = sums->buckets.count; i--;) {
		uint32_t runner;
		if (sums->buckets.items[i].event != event)
			continue;
		TRY(labels_of_runner(labels, &sums->buckets.items[i], &runner));
		while (first.count <= runner)
			TRY_ALLOC(VEC_PUSH(&scratch, &first, NO_INDEX));
		next[i] = first.items[runner];
		first.items[runner] = (uint32_t)i;
	}
	for (uint32_t runner = 0; runner < first.count; runner++) {
		builder.root = NO_INDEX;
		if (first.items[runner] != NO_INDEX)
			TRY_ALLOC(descend(tree, &builder.root, runner));
		for (uint32_t i = first.items[runner]; i != NO_INDEX; i = next[i])
			TRY(add_bucket(&builder, &sums->buckets.items[i]));
	}
	finish(tree);
	return NULL;
}

uint64_t calltree_total(const struct calltree *tree)
{
	uint64_t total = 0;
	for (uint32_t root = tree->first_root; root != NO_INDEX; root = tree->calls[root].sibling)
		total += tree->calls[root].total;
	return total;
}

struct tally_error *calltree_callees(struct calltree *callees, const struct calltree *tree,
				     const bool *chosen)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	uint32_t *copies;
	*callees = (struct calltree){ tree->labels };
	TRY_ALLOC(ARENA_NEW(&scratch, copies, tree->count));
	for (size_t i = 0; i < tree->count; i++) {
		const struct call *call = &tree->calls[i];
		copies[i] = call->parent == NO_INDEX ? NO_INDEX : copies[call->parent];
		if (copies[i] == NO_INDEX && !chosen[call->label])
			continue;
		TRY_ALLOC(descend(callees, &copies[i], call->label));
		callees->calls[copies[i]].samples += call->samples;
		callees->calls[copies[i]].self += call->self;
	}
	finish(callees);
	return NULL;
}

struct tally_error *calltree_callers(struct calltree *callers, const struct calltree *tree,
				     const bool *chosen)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	uint64_t *unclaimed; /* of each call's total, by a chosen frame further in */
	*callers = (struct calltree){ tree->labels };
	TRY_ALLOC(ARENA_NEW(&scratch, unclaimed, tree->count));
	for (size_t i = tree->count; i--;) {
		const struct call *call = &tree->calls[i];
		unclaimed[i] += call->self;
		if (!chosen[call->label] && call->parent != NO_INDEX)
			unclaimed[call->parent] += unclaimed[i];
		if (!chosen[call->label] || !unclaimed[i])
			continue;
		uint32_t at = NO_INDEX;
		for (; call->parent != NO_INDEX; call = &tree->calls[call->parent])
			TRY_ALLOC(descend(callers, &at, call->label));
		if (at != NO_INDEX)
			callers->calls[at].self += unclaimed[i];
	}
	finish(callers);
	return NULL;
}

static int coldest_first(const void *left, const void *right, void *calls)
{
	const struct listed_call *a = left, *b = right;
	const struct call *all = calls;
	return ORDER_OF(all[a->call].total, all[b->call].total) ?: ORDER_OF(b->call, a->call);
}

struct tally_error *calltree_list(const struct calltree *tree, uint64_t least, uint32_t deepest,
				  struct arena *arena, listed_call_vec *list)
{
	listed_call_vec waiting = { 0 };
	uint32_t first = tree->count ? tree->first_root : NO_INDEX, depth = 0;
	for (;;) {
		size_t before = waiting.count;
		for (uint32_t i = first; i != NO_INDEX; i = tree->calls[i].sibling)
			if (tree->calls[i].total >= least)
				TRY_ALLOC(VEC_PUSH(arena, &waiting,
						   (struct listed_call){ i, depth }));
		if (!waiting.count)
			return NULL;
		qsort_r(waiting.items + before, waiting.count - before, sizeof(*waiting.items),
			coldest_first, tree->calls);
		VEC_LAST(&waiting)->alone |= waiting.count == before + 1;
		struct listed_call next = waiting.items[--waiting.count];
		TRY_ALLOC(VEC_PUSH(arena, list, next));
		first = next.depth < deepest ? tree->calls[next.call].child : NO_INDEX;
		depth = next.depth + 1;
	}
}
