#include "sample/loops/atlas.h"

/* The samples at a place, and those whose stacks pass through it. */
struct passage {
	struct weight self, through;
};

static int by_site(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	return ORDER_OF((uintptr_t)a->module, (uintptr_t)b->module)
		       ?: ORDER_OF((uintptr_t)a->symbol, (uintptr_t)b->symbol);
}

static struct tally_error *weigh_places(const struct atlas *atlas, const struct sample_sums *sums,
					struct passage *passages)
{
	AUTO_FREE struct weight *below = calloc(sums->stacks.count + 1, sizeof(*below));
	TRY_ALLOC(below);
	for (size_t i = sums->stacks.count; i--;) {
		const struct stack *stack = &sums->stacks.items[i];
		weight_add(&below[i], atlas->of_stack[i]);
		if (stack->caller != NO_INDEX)
			weight_add(&below[stack->caller], below[i]);
		weight_add(&passages[stack->place].self, atlas->of_stack[i]);
		weight_add(&passages[stack->place].through, below[i]);
	}
	return NULL;
}

struct tally_error *atlas_take(struct atlas *atlas, struct arena *arena,
			       const struct sample_sums *sums, uint32_t event)
{
	*atlas = (struct atlas){ 0 };
	AUTO_FREE struct passage *passages = calloc(sums->places.count + 1, sizeof(*passages));
	TRY_ALLOC(passages && ARENA_NEW(arena, atlas->of_stack, sums->stacks.count));
	VEC_EACH(bucket, &sums->buckets)
		if (bucket->event == event)
			weight_add(&atlas->of_stack[bucket->stack],
				   (struct weight){ bucket->samples, bucket->period });
	TRY(weigh_places(atlas, sums, passages));

	AUTO(lookup_free) struct lookup numbers = { 0 }; /* of the functions' sites */
	for (uint32_t i = 0, number; i < sums->places.count; i++) {
		const struct place *place = &sums->places.items[i];
		const struct function *function = &sums->functions.items[place->function];
		if (!passages[i].through.samples)
			continue;
		TRY_ALLOC(lookup_number(&numbers, place->function, 0, &number));
		if (number == atlas->sites.count)
			TRY_ALLOC(VEC_PUSH(arena, &atlas->sites,
					   (struct site){ function->module, function->symbol,
							  place->function }));
		struct site *site = &atlas->sites.items[number];
		TRY_ALLOC(VEC_PUSH(arena, &site->spots,
				   (struct spot){ place->address, i, passages[i].self }));
		weight_add(&site->self, passages[i].self);
		site->reach += passages[i].through.period;
	}
	VEC_SORT(&atlas->sites, by_site);
	return NULL;
}

struct site *atlas_find(const struct atlas *atlas, const struct module *module,
			const struct symbol *symbol)
{
	struct site key = { (struct module *)module, symbol };
	return atlas->sites.count
		       ? bsearch(&key, atlas->sites.items, atlas->sites.count, sizeof(key), by_site)
		       : NULL;
}

static int by_heat(const void *left, const void *right, void *by_reach)
{
	const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;
	return (*(bool *)by_reach ? ORDER_OF(b->reach, a->reach)
				  : ORDER_OF(b->self.period, a->self.period))
		       ?: ORDER_OF(a->spots.items->place, b->spots.items->place);
}

struct site **atlas_rank(const struct atlas *atlas, struct arena *arena, bool by_reach)
{
	struct site **ranked;
	if (!ARENA_NEW(arena, ranked, atlas->sites.count))
		return NULL;
	for (size_t i = 0; i < atlas->sites.count; i++)
		ranked[i] = &atlas->sites.items[i];
	qsort_r(ranked, atlas->sites.count, sizeof(*ranked), by_heat, &by_reach);
	return ranked;
}
