#include "sample/loops/loops.h"

#include <sys/param.h>

#include "sample/loops/lines.h"

enum {
	DEEPEST_NEST = 100 /* each level is measured with all that is inside it */
};

struct finder {
	struct loops *loops;
	struct arena *scratch;
	const struct sample_sums *sums;
	const struct loops_request *request;
	struct loop **of_place; /* the innermost */
	bool *searched;		/* for each site */
	VEC(uint64_t) best;	/* the hottest loops' own periods, descending, up to @most */
};

static int by_start(const void *left, const void *right)
{
	const struct address_range *a = left, *b = right;
	return ORDER_OF(a->start, b->start);
}

static void join_ranges(struct loop *loop)
{
	VEC_SORT(&loop->ranges, by_start);
	size_t kept = 0;
	VEC_EACH(range, &loop->ranges) {
		if (kept && loop->ranges.items[kept - 1].end == range->start)
			loop->ranges.items[kept - 1].end = range->end;
		else
			loop->ranges.items[kept++] = *range;
	}
	loop->ranges.count = kept;
}

static struct tally_error *measure(struct arena *arena, const struct routine *routine,
				   const struct cycle *cycle, struct loop *loop)
{
	const struct instruction *instructions = routine->body.instructions;
	for (uint32_t i = 0; i < cycle->count; i++) {
		const struct block *block = routine_member(routine, cycle, i);
		const struct instruction *end = block_end(block, &routine->body);
		if (!end)
			continue;
		struct address_range range = { instructions[block->first].address,
					       end->address + end->size };
		loop->instructions += block->count;
		loop->bytes += range.end - range.start;
		if (loop->ranges.count && VEC_LAST(&loop->ranges)->end == range.start)
			VEC_LAST(&loop->ranges)->end = range.end;
		else
			TRY_ALLOC(VEC_PUSH(arena, &loop->ranges, range));
	}
	join_ranges(loop);

	/* A loop that goes round through a jump table has no one instruction that it starts at. */
	const struct block *header = &routine->flow.blocks.items[cycle->header];
	if (block_end(header, &routine->body))
		loop->header = instructions[header->first].address;
	else if (loop->ranges.count)
		loop->header = loop->ranges.items->start;
	return NULL;
}

/* Makes the loop of a cycle and those around it, unless they are made. */
static struct tally_error *make_loops(struct finder *finder, const struct routine *routine,
				      uint32_t function, struct loop **made, uint32_t index)
{
	struct arena *arena = &finder->loops->arena;
	for (struct loop *inner = NULL; index != NOWHERE;) {
		const struct cycle *cycle = &routine->nest.cycles.items[index];
		bool known = made[index];
		TRY_ALLOC(known || ARENA_NEW(arena, made[index], 1));
		if (inner)
			inner->outer = made[index];
		if (known)
			break;
		inner = made[index];
		*inner = (struct loop){ function,
					routine->module,
					routine->symbol,
					.found_from = routine->loaded_by,
					.cycle = index,
					.depth = cycle->depth,
					.inner_loops = cycle->inner_count,
					.irreducible = cycle->irreducible };
		TRY(measure(arena, routine, cycle, inner));
		TRY_ALLOC(VEC_PUSH(arena, &finder->loops->all, inner));
		index = cycle->outer;
	}
	return NULL;
}

static struct tally_error *place_spots(struct finder *finder, const struct routine *routine,
				       const struct site *site, uint32_t function,
				       struct loop **made)
{
	if (!site || finder->searched[site - finder->loops->atlas.sites.items])
		return NULL;
	finder->searched[site - finder->loops->atlas.sites.items] = true;
	VEC_EACH(spot, &site->spots) {
		uint32_t instruction = body_holder(&routine->body, spot->address);
		uint32_t cycle =
			instruction == NOWHERE ? NOWHERE : routine_cycle_at(routine, instruction);
		if (cycle == NOWHERE)
			continue;
		TRY(make_loops(finder, routine, function, made, cycle));
		finder->of_place[spot->place] = made[cycle];
		weight_add(&made[cycle]->self, spot->self);
	}
	return NULL;
}

static struct tally_error *note_period(struct finder *finder, uint64_t period)
{
	size_t most = finder->request->most;
	if (finder->best.count < most)
		TRY_ALLOC(VEC_PUSH(finder->scratch, &finder->best, 0));
	if (!most || *VEC_LAST(&finder->best) >= period)
		return NULL;
	size_t at = finder->best.count - 1;
	for (; at && finder->best.items[at - 1] < period; at--)
		finder->best.items[at] = finder->best.items[at - 1];
	finder->best.items[at] = period;
	return NULL;
}

static struct tally_error *pass_over(struct loops *loops, const struct site *site, const char *why)
{
	if (!site->self.samples)
		return NULL;
	VEC_EACH(known, &loops->unsearched)
		if (known->module == site->module && known->why == why) {
			weight_add(&known->self, site->self);
			return NULL;
		}
	TRY_ALLOC(VEC_PUSH(&loops->arena, &loops->unsearched,
			   (struct unsearched){ site->module, why, site->self }));
	return NULL;
}

static struct tally_error *search_site(struct finder *finder, const struct site *site)
{
	struct loops *loops = finder->loops;
	TRY(decoder_need(&loops->decoder));
	AUTO(routine_free) struct routine routine = { 0 };
	TRY(routine_load(&routine, loops->decoder, &loops->atlas, site->module, site->symbol));

	VEC_EACH(cycle, &routine.nest.cycles)
		if (cycle->depth > DEEPEST_NEST)
			return pass_over(loops, site,
					 "its loops nest deeper than the limit of 100");

	struct loop **made;
	TRY_ALLOC(ARENA_NEW(&routine.arena, made, routine.nest.cycles.count));
	const struct site *hot = atlas_find(&loops->atlas, site->module, routine.symbol);
	uint32_t function = (hot ?: site)->function;
	TRY(place_spots(finder, &routine, hot, function, made));
	if (routine.cold)
		TRY(place_spots(finder, &routine,
				atlas_find(&loops->atlas, site->module, routine.cold), function,
				made));
	for (size_t i = 0; i < routine.nest.cycles.count; i++) {
		if (!made[i])
			continue;
		weight_add(&made[i]->nested, made[i]->self);
		if (made[i]->outer)
			weight_add(&made[i]->outer->nested, made[i]->nested);
		TRY(note_period(finder, made[i]->self.period));
	}
	return lines_assign(&routine, made, &loops->arena);
}

static bool can_rank(const struct finder *finder, const struct site *site)
{
	const struct loops_request *request = finder->request;
	if (!request->most)
		return true;
	uint64_t period = request->by_total ? site->reach : site->self.period;
	return (request->by_total || site->self.samples) &&
	       (finder->best.count < request->most || period >= *VEC_LAST(&finder->best));
}

/* A sample counts once in a loop, however often its stack passes through it. */
static void add_totals(const struct finder *finder)
{
	const struct sample_sums *sums = finder->sums;
	const struct weight *weights = finder->loops->atlas.of_stack;
	for (uint32_t leaf = 0; leaf < sums->stacks.count; leaf++)
		for (uint32_t at = leaf; weights[leaf].samples && at != NO_INDEX;
		     at = sums->stacks.items[at].caller)
			for (struct loop *loop = finder->of_place[sums->stacks.items[at].place];
			     loop && loop->last_stack != leaf + 1; loop = loop->outer) {
				loop->last_stack = leaf + 1;
				weight_add(&loop->total, weights[leaf]);
			}
}

static int by_heat(const void *left, const void *right, void *request)
{
	const struct loop *a = *(struct loop *const *)left, *b = *(struct loop *const *)right;
	int self = ORDER_OF(b->self.period, a->self.period);
	int total = ORDER_OF(b->total.period, a->total.period);
	return (((const struct loops_request *)request)->by_total ? total ?: self : self ?: total)
		       ?: ORDER_OF(a->header, b->header)
				  ?: ORDER_OF(a->function, b->function);
}

static int by_samples(const void *left, const void *right)
{
	const struct unsearched *a = left, *b = right;
	return ORDER_OF(b->self.period, a->self.period);
}

struct tally_error *loops_find(struct loops *loops, struct sample_sums *sums,
			       const struct loops_request *request)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct finder finder = { loops, &scratch, sums, request };
	TRY(atlas_take(&loops->atlas, &loops->arena, sums, request->event));
	size_t count = loops->atlas.sites.count;
	struct site **ranked = atlas_rank(&loops->atlas, &scratch, request->by_total);
	TRY_ALLOC(ranked && ARENA_NEW(&scratch, finder.searched, count) &&
		  ARENA_NEW(&scratch, finder.of_place, sums->places.count));
	for (size_t i = 0; i < count; i++) {
		const char *obstacle = routine_obstacle(ranked[i]);
		if (obstacle)
			TRY(pass_over(loops, ranked[i], obstacle));
		else if (!finder.searched[ranked[i] - loops->atlas.sites.items] &&
			 can_rank(&finder, ranked[i]))
			TRY(search_site(&finder, ranked[i]));
	}
	add_totals(&finder);
	if (loops->all.count)
		qsort_r(loops->all.items, loops->all.count, sizeof(*loops->all.items), by_heat,
			(void *)request);
	for (size_t i = 0; i < loops->all.count; i++)
		loops->all.items[i]->rank = i;
	VEC_SORT(&loops->unsearched, by_samples);
	return NULL;
}

void loops_free(struct loops *loops)
{
	decoder_free(loops->decoder);
	arena_free(&loops->arena);
	*loops = (struct loops){ 0 };
}

static int against_range(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct address_range *range = item;
	return address < range->start ? -1 : address >= range->end;
}

bool loop_holds(const struct loop *loop, uint64_t address)
{
	return loop->ranges.count && bsearch(&address, loop->ranges.items, loop->ranges.count,
					     sizeof(*loop->ranges.items), against_range);
}
