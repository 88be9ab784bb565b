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

static struct tally_error *add_runner(const struct calltree *tree, uint32_t root,
				      struct label_state *states, struct arena *arena,
				      hotspot_vec *hotspots)
{
	const struct call *calls = tree->calls;
	size_t earlier = hotspots->count;
	for (uint32_t at = calls[root].child == NO_INDEX ? root : calls[root].child;;) {
		const struct call *call = &calls[at];
		struct label_state *state = &states[call->label];
		if (state->after_row <= earlier) {
			TRY_ALLOC(VEC_PUSH(arena, hotspots,
					   (struct hotspot){ calls[root].label, call->label }));
			state->after_row = hotspots->count;
		}
		struct hotspot *row = &hotspots->items[state->after_row - 1];
		row->samples += call->samples;
		row->self += call->self;
		row->total += state->open++ ? 0 : call->total;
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
	struct label_state *states;
	TRY_ALLOC(ARENA_NEW(arena, states, tree->labels->all.count));
	for (uint32_t root = tree->first_root; root != NO_INDEX; root = tree->calls[root].sibling)
		TRY(add_runner(tree, root, states, arena, hotspots));
	VEC_SORT(hotspots, by_total ? by_total_then_self : by_self);
	return NULL;
}
