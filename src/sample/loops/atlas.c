#include "sample/loops/atlas.h"

struct entry {
	struct site site;
	struct spot spot;
};

static int by_site(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	return ORDER_OF((uintptr_t)a->module, (uintptr_t)b->module)
		       ?: ORDER_OF((uintptr_t)a->symbol, (uintptr_t)b->symbol);
}

/* For each place: the samples at it, and the periods of the stacks that pass through it. */
static struct tally_error *weigh_places(const struct atlas *atlas, const struct sample_sums *sums,
					struct entry *entries)
{
	AUTO_FREE struct weight *below = calloc(sums->stacks.count + 1, sizeof(*below));
	TRY_ALLOC(below);
	for (size_t i = sums->stacks.count; i--;) {
		const struct stack *stack = &sums->stacks.items[i];
		weight_add(&below[i], atlas->of_stack[i]);
		if (stack->caller != NO_INDEX)
			weight_add(&below[stack->caller], below[i]);
		struct entry *entry = &entries[stack->place];
		weight_add(&entry->spot.self, atlas->of_stack[i]);
		weight_add(&entry->site.self, below[i]);
	}
	return NULL;
}

struct tally_error *atlas_take(struct atlas *atlas, struct arena *arena,
			       const struct sample_sums *sums, uint32_t event)
{
	*atlas = (struct atlas){ 0 };
	AUTO_FREE struct entry *entries = calloc(sums->places.count + 1, sizeof(*entries));
	TRY_ALLOC(entries && ARENA_NEW(arena, atlas->of_stack, sums->stacks.count));
	VEC_EACH(bucket, &sums->buckets)
		if (bucket->event == event)
			weight_add(&atlas->of_stack[bucket->stack],
				   (struct weight){ bucket->samples, bucket->period });
	TRY(weigh_places(atlas, sums, entries));

	size_t count = 0;
	for (uint32_t i = 0; i < sums->places.count; i++) {
		const struct place *place = &sums->places.items[i];
		const struct function *function = &sums->functions.items[place->function];
		if (!entries[i].site.self.samples)
			continue;
		entries[count++] = (struct entry){
			{ function->module, function->symbol, place->function,
			  .reach = entries[i].site.self.period },
			{ place->address, i, entries[i].spot.self },
		};
	}
	qsort(entries, count, sizeof(*entries), by_site);

	struct spot *spots;
	TRY_ALLOC(ARENA_NEW(arena, spots, count));
	for (size_t i = 0; i < count; i++) {
		if (!i || by_site(&entries[i], &entries[i - 1])) {
			TRY_ALLOC(VEC_PUSH(arena, &atlas->sites, entries[i].site));
			VEC_LAST(&atlas->sites)->spots = &spots[i];
		} else {
			VEC_LAST(&atlas->sites)->reach += entries[i].site.reach;
		}
		struct site *site = VEC_LAST(&atlas->sites);
		site->spots[site->spot_count++] = entries[i].spot;
		weight_add(&site->self, entries[i].spot.self);
	}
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
		       ?: ORDER_OF(a->spots->place, b->spots->place);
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
