/* Loops from addresses alone. */
#include <sys/param.h>

#include "sample/branches/trips.h"

enum {
	CIRCUIT_BYTES_MAX = 65536,
};

static bool may_close_loop(struct sample_sums *sums, const struct edge *edge)
{
	const struct place *from = &sums->places.items[edge->from],
			   *to = &sums->places.items[edge->to];
	size_t size;
	return edge->taken > edge->stacks && edge->transfer <= TRANSFER_INDIRECT_JUMP &&
	       from->function == to->function && from->address - to->address <= CIRCUIT_BYTES_MAX &&
	       !module_bytes(sums->functions.items[from->function].module, from->address, &size);
}

static bool lies_between(const struct place *place, const struct place *low,
			 const struct place *high)
{
	return place->function == low->function && place->address >= low->address &&
	       place->address <= high->address;
}

/* A call or a return can go backwards again and again too, but then control strays between. */
static bool comes_round(const struct sample_sums *sums, const struct branch_history *history,
			const struct hop *first, const struct hop *end)
{
	const struct place *places = sums->places.items, *left_at = NULL;
	const struct edge *back = &history->edges.items[first->edge];
	const struct place *low = &places[back->to], *high = &places[back->from];
	for (const struct hop *hop = first + 1; hop < end && hop->follows; hop++) {
		const struct edge *edge = &history->edges.items[hop->edge];
		const struct place *from = &places[edge->from], *to = &places[edge->to];
		if (lies_between(from, low, high) == (left_at != NULL))
			return false;
		if (edge == back)
			return true;
		if (!lies_between(to, low, high))
			left_at = left_at ?: from;
		else if (left_at && !may_return_to(left_at->address, to->address))
			return false;
		else
			left_at = NULL;
	}
	return false;
}

static int by_taken(const void *a, const void *b)
{
	const struct circuit *x = a, *y = b;
	return ORDER_OF(y->taken, x->taken) ?: ORDER_OF(x->function, y->function) ?: ORDER_OF(x->header, y->header);
}

struct tally_error *circuits_find(struct sample_sums *sums, const struct branch_history *history,
				  struct arena *arena, circuit_vec *circuits)
{
	AUTO(lookup_free) struct lookup headers = { 0 };
	bool *open;
	TRY_ALLOC(ARENA_NEW(arena, open, history->edges.count + 1));
	for (size_t i = 0; i < history->edges.count; i++)
		open[i] = may_close_loop(sums, &history->edges.items[i]);
	VEC_EACH(trail, &history->trails) {
		const struct hop *end = trail->hops + trail->count;
		for (const struct hop *hop = trail->hops; hop < end; hop++) {
			if (!open[hop->edge] || !comes_round(sums, history, hop, end))
				continue;
			open[hop->edge] = false;
			const struct edge *edge = &history->edges.items[hop->edge];
			const struct place *to = &sums->places.items[edge->to];
			uint32_t number;
			TRY_ALLOC(lookup_number(&headers, to->address, to->function, &number));
			if (number == circuits->count)
				TRY_ALLOC(VEC_PUSH(arena, circuits,
						   (struct circuit){ to->function, to->address,
								     to->address }));
			struct circuit *circuit = &circuits->items[number];
			circuit->end =
				MAX(circuit->end, sums->places.items[edge->from].address + 1);
			circuit->taken += edge->taken;
		}
	}
	VEC_SORT(circuits, by_taken);
	return NULL;
}
