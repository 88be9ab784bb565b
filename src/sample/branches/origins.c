#include "sample/branches/origins.h"

static int order_of_places(const struct place *a, const struct place *b)
{
	return ORDER_OF(a->function, b->function) ?: ORDER_OF(a->address, b->address);
}

static int by_origin(const void *a, const void *b, void *context)
{
	const struct edge *x = *(const struct edge *const *)a, *y = *(const struct edge *const *)b;
	const struct place *places = context;
	return order_of_places(&places[x->from], &places[y->from])
		       ?: ORDER_OF(y->taken, x->taken)
				  ?: ORDER_OF(x, y);
}

struct position {
	size_t origin; /* of the edge */
	size_t next;   /* the first origin at or after its target */
};

static size_t first_from(const struct sample_sums *sums, const struct origins *origins,
			 uint32_t place)
{
	const struct place *places = sums->places.items;
	size_t low = 0, high = origins->all.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (order_of_places(&places[origins->all.items[middle].place], &places[place]) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Each straight run passes the origins from its start up to the one that ends it. */
static struct tally_error *count_passes(const struct sample_sums *sums,
					const struct branch_history *history,
					struct origins *origins)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct position *positions;
	struct {
		int64_t step;
		const struct trail *last_seen;
	} * marks;
	TRY_ALLOC(ARENA_NEW(&scratch, positions, history->edges.count + 1) &&
		  ARENA_NEW(&scratch, marks, origins->all.count + 1));
	for (size_t i = 0; i < history->edges.count; i++)
		positions[i] = (struct position){
			first_from(sums, origins, history->edges.items[i].from),
			first_from(sums, origins, history->edges.items[i].to),
		};
	VEC_EACH(trail, &history->trails) {
		for (const struct hop *hop = trail->hops; hop < trail->hops + trail->count; hop++) {
			size_t end = positions[hop->edge].origin;
			origins->all.items[end].stacks += marks[end].last_seen != trail;
			marks[end].last_seen = trail;
			if (!hop->follows)
				continue;
			origins->all.items[end].followed++;
			marks[positions[hop[-1].edge].next].step++;
			marks[end].step--;
		}
	}
	int64_t passes = 0;
	for (size_t i = 0; i < origins->all.count; i++)
		origins->all.items[i].passed = (uint64_t)(passes += marks[i].step);
	return NULL;
}

struct tally_error *origins_find(const struct sample_sums *sums,
				 const struct branch_history *history, struct arena *arena,
				 struct origins *origins)
{
	size_t count = history->edges.count;
	const struct edge **edges;
	TRY_ALLOC(ARENA_NEW(arena, edges, count + 1));
	for (size_t i = 0; i < count; i++)
		edges[i] = &history->edges.items[i];
	qsort_r(edges, count, sizeof(const struct edge *), by_origin, sums->places.items);
	for (size_t i = 0; i < count; i++) {
		const struct edge *edge = edges[i];
		if (!i || edge->from != edges[i - 1]->from)
			TRY_ALLOC(
				VEC_PUSH(arena, &origins->all,
					 (struct origin){ edge->from, edge->transfer, &edges[i] }));
		struct origin *origin = VEC_LAST(&origins->all);
		origin->edge_count++;
		origin->taken += edge->taken;
		origin->judged += edge->judged;
		origin->mispredicted += edge->mispredicted;
		origins->taken += edge->taken;
		origins->judged += edge->judged;
		origins->mispredicted += edge->mispredicted;
		origins->totals[edge->transfer].taken += edge->taken;
		origins->totals[edge->transfer].judged += edge->judged;
		origins->totals[edge->transfer].mispredicted += edge->mispredicted;
	}
	VEC_EACH(trail, &history->trails) {
		unsigned seen = 0;
		for (uint32_t i = 0; i < trail->count; i++)
			seen |= 1U << history->edges.items[trail->hops[i].edge].transfer;
		for (enum transfer transfer = 0; transfer < TRANSFER_COUNT; transfer++)
			origins->totals[transfer].stacks += seen >> transfer & 1;
	}
	return count_passes(sums, history, origins);
}

bool origin_is_indirect(const struct origin *origin)
{
	return origin->transfer == TRANSFER_INDIRECT_CALL ||
	       origin->transfer == TRANSFER_INDIRECT_JUMP ||
	       (origin->transfer == TRANSFER_UNKNOWN && origin->edge_count > 1 &&
		origin->edges[1]->transfer != TRANSFER_SYSTEM);
}

static bool may_fall_through(const struct origin *origin)
{
	return origin->transfer == TRANSFER_CONDITIONAL || origin->transfer == TRANSFER_UNKNOWN;
}

struct reading origin_taken(const struct origin *origin)
{
	return may_fall_through(origin)
		       ? branch_share(origin->followed, origin->followed + origin->passed,
				      origin->stacks)
		       : reading_exact(100);
}

struct reading origin_missed_when_taken(const struct origin *origin)
{
	return branch_share(origin->mispredicted, origin->judged, origin->stacks);
}

struct reading origin_missed(const struct origin *origin)
{
	struct reading missed = origin_missed_when_taken(origin), taken = origin_taken(origin);
	if (!reading_has_value(&taken))
		return taken;
	if (may_fall_through(origin) && origin->passed) {
		reading_scale(&missed, (double)taken.value / 100);
		reading_demote(&missed, TALLY_PARTIAL,
			       (struct reason){ .cause = "stacks do not show the mispredicted "
							 "branches that were not taken" });
	}
	return missed;
}
