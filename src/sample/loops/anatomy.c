#include "sample/loops/anatomy.h"

#include <math.h>
#include <sys/param.h>

#include "sample/loops/routine.h"

enum {
	STEPS_SHOWN = 12,
	/* With fewer of either, samples pile up at one instruction for no reason. */
	TELLING_LENGTH = 16,
	TELLING_SAMPLES = 30,
	TELLING_PILE = 8, /* times an instruction's even share */
	MOST_WAYS = 4,
};

/* Of a loop's samples: so many at a chase's loads show that they miss. */
#define WAITING_SHARE 0.3

#define LEAST_PILE 0.1

/* The model is too rough to blame a chain that is only a little longer than the rest. */
#define BINDING_RATIO 1.5

struct stop {
	uint32_t block, finish;
	uint32_t next; /* a stop; or NOWHERE, for the header again */
	double score;  /* of the best way from here round to the header */
};

struct examiner {
	struct loops *loops;
	const struct routine *routine;
	struct arena *scratch;
	const struct loop *loop;
	const struct cycle *cycle;
	instruction_path path;
	struct lookup passed;  /* the blocks of earlier ways round */
	struct lookup chasing; /* the instructions whose samples count for a chase */
};

static void examiner_free(struct examiner *examiner)
{
	lookup_free(&examiner->passed);
	lookup_free(&examiner->chasing);
}

/* @before is the instruction that ran before @at, or NULL. */
static void mix_add(struct mix *mix, const struct instruction *at, const struct instruction *before)
{
	mix->loads += !!(at->traits & TRAIT_LOAD);
	mix->stores += !!(at->traits & TRAIT_STORE);
	mix->locks += !!(at->traits & TRAIT_LOCK);
	mix->prefetches += !!(at->traits & TRAIT_PREFETCH);
	mix->undecoded += !!(at->traits & TRAIT_UNDECODED);
	mix->calls += instruction_calls(at);
	mix->branches += at->branch == BRANCH_CONDITIONAL || at->branch == BRANCH_INDIRECT_JUMP;
	mix->divisions +=
		at->operation == OPERATION_DIVIDE || at->operation == OPERATION_FLOAT_DIVIDE;
	mix->fusible += before && before->traits & TRAIT_FUSES &&
			at->branch == BRANCH_CONDITIONAL &&
			at->reads & register_bit(REGISTER_FLAGS);
	mix->vectors += !!at->vector_bits;
	if (mix->vector_bits != VECTOR_SCALABLE &&
	    (at->vector_bits > mix->vector_bits || at->vector_bits == VECTOR_SCALABLE))
		mix->vector_bits = at->vector_bits;
}

static int by_finish(const void *left, const void *right)
{
	const struct stop *a = left, *b = right;
	return ORDER_OF(a->finish, b->finish);
}

/* Each instruction costs a little, so that a stray sample does not make a rare block hot. */
static double block_score(const struct examiner *examiner, const struct block *block)
{
	const struct loop *loop = examiner->loop;
	if (lookup_find(&examiner->passed, block->first, 0) != NO_INDEX)
		return 0;
	double score = -0.1 * (double)(loop->nested.period + 1) / loop->instructions * block->count;
	for (uint32_t i = 0; i < block->count; i++)
		score += (double)examiner->routine->weights[block->first + i].period;
	return score;
}

static void choose_next(const struct examiner *examiner, struct stop *stops, struct stop *stop)
{
	const struct nest *nest = &examiner->routine->nest;
	const struct block *block = &examiner->routine->flow.blocks.items[stop->block];
	VEC_EACH(next, &block->successors) {
		struct stop key = { .finish = nest->finish[*next] };
		const struct stop *onward =
			bsearch(&key, stops, stop - stops, sizeof(key), by_finish);
		double score = *next == examiner->cycle->header ? 0
			       : onward				? onward->score
								: -INFINITY;
		if (score > stop->score) {
			stop->score = score;
			stop->next = onward ? (uint32_t)(onward - stops) : NOWHERE;
		}
	}
	stop->score += block_score(examiner, block);
}

/* The way round with the most samples that no earlier one had. Inner loops are passed once. */
static struct tally_error *find_path(struct examiner *examiner)
{
	const struct routine *routine = examiner->routine;
	const struct cycle *cycle = examiner->cycle;
	struct stop *stops;
	TRY_ALLOC(ARENA_NEW(examiner->scratch, stops, cycle->count));
	for (uint32_t i = 0; i < cycle->count; i++) {
		uint32_t block = routine->nest.members[cycle->first + i];
		stops[i] = (struct stop){ block, routine->nest.finish[block], NOWHERE, -INFINITY };
	}
	qsort(stops, cycle->count, sizeof(*stops), by_finish);
	for (uint32_t i = 0; i < cycle->count; i++)
		choose_next(examiner, stops, &stops[i]);

	examiner->path.count = 0;
	for (uint32_t at = cycle->count - 1; at != NOWHERE; at = stops[at].next) {
		const struct block *block = &routine->flow.blocks.items[stops[at].block];
		TRY_ALLOC(lookup_set(&examiner->passed, block->first, 0, 0));
		for (uint32_t i = 0; i < block->count; i++)
			TRY_ALLOC(VEC_PUSH(examiner->scratch, &examiner->path,
					   &routine->body.instructions[block->first + i]));
	}
	return NULL;
}

/* The share of the loop's own samples that is at a position of the path. */
static double share_at(const struct examiner *examiner, size_t position)
{
	const struct routine *routine = examiner->routine;
	uint32_t index =
		examiner->path.items[position % examiner->path.count] - routine->body.instructions;
	if (routine_cycle_at(routine, index) != examiner->loop->cycle)
		return 0;
	return (double)routine->weights[index].period / (double)MAX(examiner->loop->self.period, 1);
}

/* Samples that are not precise land on the instruction after the one that they waited for. */
static double share_near(const struct examiner *examiner, const bool *marked)
{
	size_t count = examiner->path.count;
	double share = 0;
	for (size_t i = 0; i < count; i++)
		if (marked[i] || marked[(i + count - 1) % count])
			share += share_at(examiner, i);
	return share;
}

/* Whether the next conditional branch depends on the load at @position. */
static bool decides_the_way(const struct examiner *examiner, size_t position)
{
	const instruction_path *path = &examiner->path;
	register_set loaded = path->items[position]->writes;
	for (size_t i = position + 1; i < path->count; i++) {
		const struct instruction *at = path->items[i];
		if (at->branch == BRANCH_CONDITIONAL)
			return at->reads & loaded;
		loaded = at->reads & loaded ? loaded | at->writes : loaded & ~at->writes;
	}
	return false;
}

/* At, just before or just after one of its steps, where its own samples land. */
static bool is_near_chain(const struct chain *chain, size_t position, size_t count)
{
	VEC_EACH(step, &chain->steps)
		if ((step->position + count + 1 - position) % count <= 2)
			return true;
	return false;
}

static bool chain_binds(const struct anatomy *anatomy)
{
	return anatomy->longest.chain.cycles > BINDING_RATIO * anatomy->issue_cycles;
}

/* The load with the most samples, and all at which they pile up apart from a chain that binds. */
static struct tally_error *weigh_loads(const struct examiner *examiner, struct anatomy *anatomy)
{
	const struct instruction *slowest = NULL;
	size_t count = examiner->path.count;
	bool *loads, *piles;
	TRY_ALLOC(ARENA_NEW(examiner->scratch, loads, count) &&
		  ARENA_NEW(examiner->scratch, piles, count));
	for (size_t i = 0; i < count; i++) {
		const struct instruction *at = examiner->path.items[i];
		double share = share_at(examiner, i) + share_at(examiner, i + 1);
		bool only_loads =
			at->operation == OPERATION_MOVE || at->operation == OPERATION_SIMPLE;
		loads[i] = at->traits & TRAIT_LOAD;
		if (!loads[i] || !only_loads || at->branch || !at->memory.base ||
		    at->memory.base == REGISTER_STACK || share <= 0)
			continue;
		bool apart = !is_near_chain(&anatomy->longest.chain, i, count);
		piles[i] = share >= MAX(LEAST_PILE, (double)TELLING_PILE / (double)count) &&
			   (apart || !chain_binds(anatomy));
		if (share <= anatomy->slowest_share)
			continue;
		anatomy->slowest_share = share;
		anatomy->slowest_decides = apart && decides_the_way(examiner, i);
		slowest = at;
	}
	anatomy->load_share = share_near(examiner, loads);
	anatomy->piled_share = share_near(examiner, piles);
	struct loops *loops = examiner->loops;
	TRY_ALLOC(!slowest ||
		  (anatomy->slowest_load = decoder_text(loops->decoder, examiner->routine->module,
							slowest->address, &loops->arena)));
	return NULL;
}

/* Leaves the view with nothing in the scratch arena. */
static struct tally_error *spell(const struct examiner *examiner, struct chain_view *view)
{
	struct loops *loops = examiner->loops;
	struct module *module = examiner->routine->module;
	for (size_t i = 0; i < MIN(view->chain.steps.count, STEPS_SHOWN); i++) {
		uint64_t address =
			examiner->path.items[view->chain.steps.items[i].position]->address;
		const char *text = decoder_text(loops->decoder, module, address, &loops->arena);
		TRY_ALLOC(text && VEC_PUSH(&loops->arena, &view->instructions, text));
	}
	view->length = view->chain.steps.count;
	memset(&view->chain.steps, 0, sizeof(view->chain.steps));
	return NULL;
}

static struct tally_error *find_chains(const struct examiner *examiner, struct chain *longest,
				       struct chain *chase)
{
	double *shares;
	TRY_ALLOC(ARENA_NEW(examiner->scratch, shares, examiner->path.count));
	for (size_t i = 0; i < examiner->path.count; i++)
		shares[i] = share_at(examiner, i) + share_at(examiner, i + 1);
	return chains_find(examiner->scratch, module_machine(examiner->routine->module),
			   &examiner->path, shares, longest, chase);
}

static struct tally_error *weigh_chase(struct examiner *examiner, const struct chain *chase,
				       struct anatomy *anatomy)
{
	const instruction_path *path = &examiner->path;
	if (!path->items)
		return NULL;
	VEC_EACH(step, &chase->steps)
		for (size_t i = step->position; step->chases && i <= step->position + 1; i++) {
			size_t known = examiner->chasing.count;
			TRY_ALLOC(lookup_set(&examiner->chasing,
					     path->items[i < path->count ? i : 0]->address, 0, 0));
			anatomy->chase_share +=
				examiner->chasing.count > known ? share_at(examiner, i) : 0;
		}
	return NULL;
}

/* A walk down a tree has a load for each way that it can turn, and so needs more ways than one. */
static struct tally_error *weigh_chases(struct examiner *examiner, struct anatomy *anatomy)
{
	struct chain longest, chase = anatomy->chase.chain;
	for (size_t way = 1;; way++) {
		TRY(weigh_chase(examiner, &chase, anatomy));
		if (way == 1 || !anatomy->chase.length) {
			anatomy->chase.chain = chase;
			TRY(spell(examiner, &anatomy->chase));
		}
		size_t passed = examiner->passed.count;
		if (way < MOST_WAYS)
			TRY(find_path(examiner));
		if (examiner->passed.count == passed)
			break;
		TRY(find_chains(examiner, &longest, &chase));
	}
	return NULL;
}

static bool calls_out(const struct examiner *examiner)
{
	const struct routine *routine = examiner->routine;
	for (uint32_t i = 0; i < examiner->cycle->count; i++) {
		const struct block *block = routine_member(routine, examiner->cycle, i);
		for (uint32_t j = 0; j < block->count; j++)
			if (instruction_calls(&routine->body.instructions[block->first + j]))
				return true;
	}
	return false;
}

static enum limit judge(const struct examiner *examiner, const struct anatomy *anatomy,
			const struct mix *on_path)
{
	const struct chain *longest = &anatomy->longest.chain, *chase = &anatomy->chase.chain;
	bool binds = chain_binds(anatomy);
	const struct loop *loop = examiner->loop;
	if (loop->self.period < loop->nested.period / 3)
		return LIMIT_INNER_LOOPS;
	if (loop->nested.period < loop->total.period / 2)
		return calls_out(examiner) ? LIMIT_CALLS : LIMIT_KERNEL;
	if (on_path->locks)
		return LIMIT_LOCKS;
	if (chase->chases && anatomy->chase_share >= WAITING_SHARE)
		return LIMIT_LOADS;
	/* Had the chain held a search back, the samples would be at the chain. */
	bool telling = binds ? anatomy->slowest_decides : anatomy->path_length >= TELLING_LENGTH;
	if (((telling && anatomy->slowest_share >= 0.5) || anatomy->piled_share >= 0.5) &&
	    loop->self.samples >= TELLING_SAMPLES)
		return LIMIT_SLOW_LOAD;
	if (on_path->calls)
		return LIMIT_CALLS;
	if (anatomy->hidden)
		return LIMIT_UNKNOWN;
	if (binds)
		return longest->chases ? LIMIT_LOADS : LIMIT_CHAIN;
	return LIMIT_THROUGHPUT;
}

static struct tally_error *examine(struct examiner *examiner, struct anatomy *anatomy)
{
	const struct routine *routine = examiner->routine;
	for (uint32_t i = 0; i < examiner->cycle->own_count; i++) {
		const struct block *block = routine_member(routine, examiner->cycle, i);
		const struct instruction *first = &routine->body.instructions[block->first];
		for (uint32_t j = 0; j < block->count; j++)
			mix_add(&anatomy->mix, &first[j], j ? &first[j - 1] : NULL);
		anatomy->own_instructions += block->count;
		anatomy->guessed |= block->guessed;
	}
	TRY(find_path(examiner));
	const instruction_path *path = &examiner->path;
	anatomy->path_length = path->count;

	struct mix on_path = { 0 };
	VEC_EACH(at, path) {
		mix_add(&on_path, *at, at > path->items ? at[-1] : NULL);
		anatomy->hidden |= (*at)->traits & TRAIT_OPAQUE || instruction_calls(*at);
	}
	anatomy->issue_cycles = MAX((double)(path->count - on_path.fusible) / MODEL_ISSUE_WIDTH, 1);
	TRY(find_chains(examiner, &anatomy->longest.chain, &anatomy->chase.chain));
	TRY(weigh_loads(examiner, anatomy));
	TRY(spell(examiner, &anatomy->longest));
	TRY(weigh_chases(examiner, anatomy));
	anatomy->limit = judge(examiner, anatomy, &on_path);
	return NULL;
}

static int by_function(const void *left, const void *right, void *all)
{
	struct loop *const *loops = all;
	return ORDER_OF((uintptr_t)loops[*(const size_t *)left]->found_from,
			(uintptr_t)loops[*(const size_t *)right]->found_from);
}

struct tally_error *anatomies_find(struct loops *loops, size_t count, struct anatomy **anatomies)
{
	size_t *order;
	TRY_ALLOC(ARENA_NEW(&loops->arena, *anatomies, count) &&
		  ARENA_NEW(&loops->arena, order, count));
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_function, loops->all.items);

	AUTO(routine_free) struct routine routine = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct loop *loop = loops->all.items[order[i]];
		if (!i || routine.loaded_by != loop->found_from) {
			routine_free(&routine);
			TRY(routine_load(&routine, loops->decoder, &loops->atlas, loop->module,
					 loop->found_from));
		}
		AUTO(arena_free) struct arena scratch = { 0 };
		AUTO(examiner_free)
		struct examiner examiner = { loops, &routine, &scratch, loop,
					     &routine.nest.cycles.items[loop->cycle] };
		TRY(examine(&examiner, &(*anatomies)[order[i]]));
	}
	return NULL;
}
