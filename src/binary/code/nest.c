/*
 * One depth-first search numbers the blocks. Then, from the last to the first, each target of a
 * back edge gathers what reaches that edge from among its own descendants, and stands for all of
 * it from then on. This is Tarjan's method with Havlak's extension to loops of several entries.
 * Following Ramalingam, an edge is held back until the common ancestor of its ends has its turn,
 * so that each is followed once, however deep the nesting.
 */
#include "binary/code/nest.h"

struct edge {
	uint32_t from, to;
	struct edge *next;
};

struct node {
	bool seen, finished;
	uint32_t parent, next_successor;
	struct edge *back, *held, *arriving;
};

struct search {
	struct nest *nest;
	struct arena *arena;
	const struct block *blocks;
	struct node *nodes;
	uint32_t *ancestors; /* for each block: towards the nearest that the search has not finished
			      */
	uint32_t *leaders;   /* and towards the outermost header that has gathered it */
	block_vec in_order, to_follow;
	uint32_t finished;
};

static void push_edge(struct edge **list, struct edge *edge)
{
	edge->next = *list;
	*list = edge;
}

static struct tally_error *visit(struct search *search, uint32_t block, uint32_t parent)
{
	search->nodes[block] = (struct node){ .seen = true, .parent = parent };
	search->ancestors[block] = search->leaders[block] = block;
	search->nest->cycle_of[block] = NOWHERE;
	TRY_ALLOC(VEC_PUSH(search->arena, &search->in_order, block));
	return NULL;
}

/* Where @links end from @block. It shortens the way for the next time. */
static uint32_t end_of(uint32_t *links, uint32_t block)
{
	while (links[block] != block)
		block = links[block] = links[links[block]];
	return block;
}

static struct tally_error *file_edge(struct search *search, uint32_t from, uint32_t to)
{
	struct node *nodes = search->nodes;
	struct edge *edge;
	TRY_ALLOC(ARENA_NEW(search->arena, edge, 1));
	*edge = (struct edge){ from, to };
	if (!nodes[to].seen)
		push_edge(&nodes[from].held, edge);
	else if (!nodes[to].finished)
		push_edge(&nodes[to].back, edge);
	else if (!nodes[end_of(search->ancestors, to)].finished)
		push_edge(&nodes[end_of(search->ancestors, to)].held, edge);
	return NULL;
}

static struct tally_error *search_from(struct search *search, uint32_t root)
{
	if (search->nodes[root].seen)
		return NULL;
	TRY(visit(search, root, root));
	for (uint32_t at = root; !search->nodes[at].finished;) {
		struct node *node = &search->nodes[at];
		const block_vec *successors = &search->blocks[at].successors;
		if (node->next_successor == successors->count) {
			node->finished = true;
			search->nest->finish[at] = search->finished++;
			search->ancestors[at] = node->parent;
			at = node->parent;
			continue;
		}
		uint32_t next = successors->items[node->next_successor++];
		TRY(file_edge(search, at, next));
		if (!search->nodes[next].seen) {
			TRY(visit(search, next, at));
			at = next;
		}
	}
	return NULL;
}

static void release_edges(struct search *search, uint32_t block)
{
	struct nest *nest = search->nest;
	for (struct edge *edge = search->nodes[block].held, *next; edge; edge = next) {
		next = edge->next;
		uint32_t leader = end_of(search->leaders, edge->to);
		if (leader != edge->to)
			nest->cycles.items[nest->cycle_of[leader]].irreducible = true;
		push_edge(&search->nodes[leader].arriving, edge);
	}
}

/* Adds the sources of @edge and those after it to the newest cycle. */
static struct tally_error *gather(struct search *search, const struct edge *edge)
{
	struct nest *nest = search->nest;
	struct cycle *cycle = VEC_LAST(&nest->cycles);
	for (; edge; edge = edge->next) {
		uint32_t block = end_of(search->leaders, edge->from);
		if (block == cycle->header)
			continue;
		search->leaders[block] = cycle->header;
		if (nest->cycle_of[block] == NOWHERE) {
			nest->cycle_of[block] = nest->cycles.count - 1;
			cycle->own_count++;
			cycle->count++;
		} else {
			struct cycle *inner = &nest->cycles.items[nest->cycle_of[block]];
			inner->outer = nest->cycles.count - 1;
			cycle->inner_count++;
			cycle->count += inner->count;
		}
		TRY_ALLOC(VEC_PUSH(search->arena, &search->to_follow, block));
	}
	return NULL;
}

static struct tally_error *make_cycle(struct search *search, uint32_t header)
{
	struct nest *nest = search->nest;
	nest->cycle_of[header] = nest->cycles.count;
	TRY_ALLOC(VEC_PUSH(search->arena, &nest->cycles,
			   (struct cycle){ header, NOWHERE, .own_count = 1, .count = 1 }));
	TRY(gather(search, search->nodes[header].back));
	while (search->to_follow.count) {
		uint32_t block = search->to_follow.items[--search->to_follow.count];
		TRY(gather(search, search->nodes[block].arriving));
	}
	return NULL;
}

static struct tally_error *arrange_members(struct nest *nest, struct arena *arena, size_t blocks)
{
	uint32_t *next_own, *next_inner, next_outermost = 0;
	TRY_ALLOC(ARENA_NEW(arena, next_own, nest->cycles.count) &&
		  ARENA_NEW(arena, next_inner, nest->cycles.count));
	for (size_t i = nest->cycles.count; i--;) {
		struct cycle *cycle = &nest->cycles.items[i];
		bool outermost = cycle->outer == NOWHERE;
		uint32_t *next = outermost ? &next_outermost : &next_inner[cycle->outer];
		cycle->depth = outermost ? 1 : nest->cycles.items[cycle->outer].depth + 1;
		next_own[i] = cycle->first = *next;
		next_inner[i] = cycle->first + cycle->own_count;
		*next += cycle->count;
	}
	for (uint32_t block = 0; block < blocks; block++) {
		if (nest->cycle_of[block] == NOWHERE)
			continue;
		nest->place[block] = next_own[nest->cycle_of[block]]++;
		nest->members[nest->place[block]] = block;
	}
	return NULL;
}

struct tally_error *nest_find(struct nest *nest, struct arena *arena, const struct flow *flow,
			      uint32_t entry)
{
	size_t count = flow->blocks.count;
	struct search search = { nest, arena, flow->blocks.items };
	*nest = (struct nest){ 0 };
	TRY_ALLOC(ARENA_NEW(arena, search.nodes, count) &&
		  ARENA_NEW(arena, search.ancestors, count) &&
		  ARENA_NEW(arena, search.leaders, count) &&
		  ARENA_NEW(arena, nest->cycle_of, count) &&
		  ARENA_NEW(arena, nest->members, count) && ARENA_NEW(arena, nest->place, count) &&
		  ARENA_NEW(arena, nest->finish, count));
	TRY(search_from(&search, entry));
	/* Exception handlers, and code that is entered from other functions. */
	for (uint32_t block = 0; block < count; block++)
		TRY(search_from(&search, block));
	for (size_t i = search.in_order.count; i--;) {
		uint32_t block = search.in_order.items[i];
		release_edges(&search, block);
		if (search.nodes[block].back)
			TRY(make_cycle(&search, block));
	}
	return arrange_members(nest, arena, count);
}
