#include "sample/hotspots/ranking.h"

static int by_self(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;
	return ORDER_OF(b->self, a->self)	  ?:
	       ORDER_OF(b->total, a->total)   ?:
	       ORDER_OF(a->runner, b->runner) ?:
						ORDER_OF(a->code, b->code);
}

static int by_total_then_self(const void *left, const void *right)
{
	const struct hotspot *a = left, *b = right;
	return ORDER_OF(b->total, a->total) ?: by_self(a, b);
}

struct label_state {
	size_t after_row; /* its row, plus 1; stale if that is an earlier runner's */
	uint32_t open;	  /* frames of it on the present path */
};

struct ranker {
	const struct calltree *tree;
	struct arena *arena;
	struct label_state *states;
	uint32_t *named_callers; /* of each call: a label, or NO_INDEX */
	struct lookup pairs;	 /* of a row and a named caller */
	VEC(uint64_t) pair_totals;
};

static void ranker_free(struct ranker *ranker)
{
	lookup_free(&ranker->pairs);
}

static bool is_nameless(const struct label *label)
{
	return label->function && !label->function->named && !label->file;
}

static void find_named_callers(struct ranker *ranker)
{
	const struct calltree *tree = ranker->tree;
	for (size_t i = 0; i < tree->count; i++) {
		uint32_t parent = tree->calls[i].parent, *found = &ranker->named_callers[i];
		if (parent == NO_INDEX || tree->calls[parent].parent == NO_INDEX)
			*found = NO_INDEX;
		else if (is_nameless(label_at(tree->labels, tree->calls[parent].label)))
			*found = ranker->named_callers[parent];
		else
			*found = tree->calls[parent].label;
	}
}

static struct tally_error *credit_caller(struct ranker *ranker, uint32_t call, size_t row_number,
					 struct hotspot *row)
{
	uint32_t caller = ranker->named_callers[call], pair;
	if (caller == NO_INDEX || !is_nameless(label_at(ranker->tree->labels, row->code)))
		return NULL;
	TRY_ALLOC(lookup_number(&ranker->pairs, row_number, caller, &pair));
	if (pair == ranker->pair_totals.count)
		TRY_ALLOC(VEC_PUSH(ranker->arena, &ranker->pair_totals, 0));
	uint64_t total = ranker->pair_totals.items[pair] += ranker->tree->calls[call].total;
	if (total > row->under_caller) {
		row->caller = caller;
		row->under_caller = total;
	}
	return NULL;
}

static struct tally_error *add_runner(struct ranker *ranker, uint32_t root, hotspot_vec *hotspots)
{
	const struct call *calls = ranker->tree->calls;
	struct label_state *states = ranker->states;
	size_t earlier = hotspots->count;
	for (uint32_t at = calls[root].child == NO_INDEX ? root : calls[root].child;;) {
		const struct call *call = &calls[at];
		struct label_state *state = &states[call->label];
		if (state->after_row <= earlier) {
			TRY_ALLOC(VEC_PUSH(ranker->arena, hotspots,
					   (struct hotspot){ calls[root].label, call->label,
							     .caller = NO_INDEX }));
			state->after_row = hotspots->count;
		}
		struct hotspot *row = &hotspots->items[state->after_row - 1];
		row->samples += call->samples;
		row->self += call->self;
		if (!state->open++) {
			row->total += call->total;
			TRY(credit_caller(ranker, at, state->after_row, row));
		}
		if (call->child != NO_INDEX) {
			at = call->child;
			continue;
		}
		for (; at != root; at = calls[at].parent) {
			states[calls[at].label].open--;
			if (calls[at].sibling != NO_INDEX)
				break;
		}
		if (at == root)
			return NULL;
		at = calls[at].sibling;
	}
}

struct tally_error *hotspots_rank(const struct calltree *tree, bool by_total, struct arena *arena,
				  hotspot_vec *hotspots)
{
	AUTO(ranker_free) struct ranker ranker = { tree, arena };
	TRY_ALLOC(ARENA_NEW(arena, ranker.states, tree->labels->all.count) &&
		  ARENA_NEW(arena, ranker.named_callers, tree->count));
	find_named_callers(&ranker);
	for (uint32_t root = tree->first_root; root != NO_INDEX; root = tree->calls[root].sibling)
		TRY(add_runner(&ranker, root, hotspots));
	VEC_SORT(hotspots, by_total ? by_total_then_self : by_self);
	return NULL;
}
